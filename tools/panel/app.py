"""The page and its JSON API."""

import io
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from notesort.controller import orders, regrading, report, review
from notesort.controller.records import Text
from notesort.controller.totals import Selection
from notesort.core import InputError, NotesortError
from notesort.core.files import to_json
from notesort.tools.config import PanelSettings, checked
from notesort.tools.documents import reports, to_html
from notesort.tools.panel.guard import Guard, Supervisor
from notesort.tools.panel.metrics import exposition
from notesort.tools.panel.remote import Remote
from notesort.tools.panel.teaching import Teaching

OPERATOR_ORDERS = (
    orders.Start,
    orders.Stop,
    orders.ClearJam,
    orders.Empty,
    orders.SetMode,
    orders.OpenDeposit,
)
SUPERVISOR_ORDERS = (orders.SetLimits, orders.KeyIn, orders.Recount)
"""The other orders name files on the sorter's computer, so no page may send them."""
NOTES_TUNED_ON = 5000
ROWS_SHOWN = 24


class _TeachStep(msgspec.Struct, forbid_unknown_fields=True):
    who: Text = ""
    labels: dict[str, Text | int | float] = {}
    notes: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 12


class _Api:
    """Each method takes the request and its body, and runs on a worker thread."""

    def __init__(self, remote: Remote, teaching: Teaching, supervisor: Supervisor) -> None:
        self._remote, self._teaching, self._supervisor = remote, teaching, supervisor

    def _supervised(self, request: Request) -> None:
        self._supervisor.check(request, self._remote.status()["machine"]["simulated"])

    def status(self, request: Request, body: bytes) -> object:
        status = self._remote.status()
        return status | {"needs_pin": self._supervisor.is_needed(status["machine"]["simulated"])}

    def order(self, request: Request, body: bytes) -> object:
        order = msgspec.json.decode(body, type=orders.Order)
        if isinstance(order, SUPERVISOR_ORDERS):
            self._supervised(request)
        elif not isinstance(order, OPERATOR_ORDERS):
            raise HTTPException(403, "That command is only for `notesort control`.")
        return self._remote.send(order)

    def items(self, request: Request, body: bytes) -> object:
        with self._remote.journal() as journal:
            return review.latest(journal, ROWS_SHOWN)

    def picture(self, request: Request, body: bytes) -> object:
        with self._remote.journal() as journal:
            picture = review.picture(journal, min(request.path_params["id"], 1 << 62))
            jpeg = io.BytesIO()
        if picture is None:
            raise HTTPException(404, "The journal has no picture of that item.")
        picture.save(jpeg, "JPEG", quality=85)
        return Response(jpeg.getvalue(), media_type="image/jpeg")

    def deposits(self, request: Request, body: bytes) -> object:
        with self._remote.journal() as journal:
            return report.deposits(journal, Selection(), ROWS_SHOWN)[::-1]

    def deposit_report(self, request: Request, body: bytes) -> object:
        batch = min(request.path_params["batch"], 1 << 62)
        with self._remote.journal() as journal:
            found = report.report(journal, Selection(batch), [("value",), ("grade",), ("reason",)])
        if not found["deposits"]:
            raise HTTPException(404, "The journal has no such batch.")
        return HTMLResponse(
            to_html(f"Batch {batch}", reports.remarks(found), reports.tables(found))
        )

    def soil(self, request: Request, body: bytes) -> object:
        limits = checked(dict(request.query_params), dict[str, float], "Bad limit", strict=False)
        present = self._remote.limits().changed(limits)
        with self._remote.journal() as journal:
            what_if = regrading.what_if(journal, Selection(), lambda _: present, NOTES_TUNED_ON)
            return what_if | regrading.soil_histogram(journal, NOTES_TUNED_ON)

    def teach_state(self, request: Request, body: bytes) -> object:
        return self._teaching.state()

    def teach(self, request: Request, body: bytes) -> object:
        self._supervised(request)
        step, teaching = msgspec.json.decode(body, type=_TeachStep), self._teaching
        labels = {name: str(label) for name, label in step.labels.items()}
        actions: dict[str, Callable[[str], None]] = {
            "record": partial(teaching.record, labels, step.notes),
            "discard": teaching.discard,
            "train": teaching.train,
            "use": teaching.use,
            "revert": teaching.revert,
        }
        if request.path_params["step"] not in actions:
            raise HTTPException(404, f"The steps are {', '.join(actions)}.")
        actions[request.path_params["step"]](step.who)
        return teaching.state()

    def metrics(self, request: Request, body: bytes) -> object:
        return Response(exposition(self._remote), media_type=CONTENT_TYPE_LATEST)


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, media_type="application/json")


def _endpoint(
    method: Callable[[Request, bytes], object],
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        answer = await run_in_threadpool(method, request, await request.body())
        return answer if isinstance(answer, Response) else _json(answer)

    return endpoint


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    return _json(
        {"error": str(error)}, 400 if isinstance(error, InputError | msgspec.DecodeError) else 503
    )


def make_app(remote: Remote, teaching: Teaching, settings: PanelSettings) -> Starlette:
    api = _Api(remote, teaching, Supervisor(settings.pin))
    routes = [
        ("GET", "/api/status", api.status),
        ("POST", "/api/orders", api.order),
        ("GET", "/api/items", api.items),
        ("GET", "/api/items/{id:int}/picture", api.picture),
        ("GET", "/api/deposits", api.deposits),
        ("GET", "/api/deposits/{batch:int}/report", api.deposit_report),
        ("GET", "/api/soil", api.soil),
        ("GET", "/api/teach", api.teach_state),
        ("POST", "/api/teach/{step}", api.teach),
        ("GET", "/metrics", api.metrics),
    ]
    page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    failures: dict[Any, Any] = dict.fromkeys(
        (HTTPException, NotesortError, msgspec.DecodeError), _failure
    )
    served = [Route(path, _endpoint(method), methods=[verb]) for verb, path, method in routes]
    guard = Middleware(Guard, settings)
    return Starlette(routes=[*served, page], middleware=[guard], exception_handlers=failures)
