from pathlib import Path
from typing import Annotated, Any

import typer

from notesort.controller.balance import Balance
from notesort.controller.control import send_order, usual_socket
from notesort.controller.orders import Order
from notesort.controller.totals import Summary
from notesort.core import InputError
from notesort.core.files import to_json
from notesort.tools.config import checked, load_config
from notesort.tools.documents.reports import balance_remark, summary_table
from notesort.tools.options import AsJson, ConfigFile, SocketFile, pairs
from notesort.tools.terminal import plain, print_table

POSITIONAL = {
    "status": (),
    "start": (),
    "stop": (),
    "quit": (),
    "clear": (),
    "empty": ("pocket",),
    "mode": ("mode",),
    "limits": (),
    "deposit": ("reference",),
    "model": ("path",),
    "record": ("folder",),
    "key-in": ("currency", "value"),
    "recount": ("pocket", "notes"),
}
_OWN_NAMES = {
    "limits": ("limits", ["only"]),
    "deposit": ("declared", ["batch"]),
    "record": ("labels", ["notes"]),
    "recount": ("value", []),
}
"""For orders that take any names: the field that gathers them, and those that stay outside it."""


def run(
    command: Annotated[str, typer.Argument(metavar="COMMAND")] = "status",
    words: Annotated[list[str] | None, typer.Argument(metavar="[ARGUMENT]...")] = None,
    who: Annotated[str, typer.Option(help="Who gives the command, for the journal.")] = "",
    why: Annotated[str | None, typer.Option(help="The reason for a key-in or a recount.")] = None,
    socket: SocketFile = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Send a command to a running `notesort sort --wait`, and show its status.

    \b
    status | start | stop | quit
    clear                         the jam has been cleared
    empty POCKET                  the pocket has been emptied
    mode MODE [value=20] [strap=100] [strap_value=2000]
    limits soil=0.08 ... [only=USD]
    deposit [REFERENCE | batch=3] [USD=1200]...   close this one and open another
    model FILE
    record [DIR] [currency=USD value=20]... [notes=12]   no folder stops it
    key-in CURRENCY VALUE [count=2] --who NAME --why REASON
    recount POCKET NOTES [USD=1200]... --who NAME --why REASON
    """
    if command not in POSITIONAL:
        raise InputError(f"There is no command {command!r}, only {', '.join(POSITIONAL)}.")
    names, words = POSITIONAL[command], words or []
    leading = next(
        (index for index, word in enumerate(words) if "=" in word or index == len(names)),
        len(words),
    )
    fields: dict[str, Any] = dict(zip(names, words[:leading], strict=False))
    named = pairs(words[leading:], "The argument", "NAME=VALUE")
    if command in _OWN_NAMES:
        field, outside = _OWN_NAMES[command]
        fields[field] = {name: named.pop(name) for name in list(named) if name not in outside}
    for name in {"path", "folder"} & fields.keys():  # The sorter has its own working folder.
        fields[name] = str(Path(fields[name]).absolute())
    fields |= named | {"command": command, "who": who} | ({} if why is None else {"why": why})
    order = checked(fields, Order, f"Bad {command} command", strict=False)
    status = send_order(Path(load_config(config, socket=socket).socket or usual_socket()), order)
    if as_json:
        print(to_json(status))
        return
    title = (
        f"{status['state'].capitalize()}: "
        f"mode {status['mode']['mode']}, batch {status['batch']} {status['deposit']['reference']}"
    ).strip()
    print(plain(title))
    print_table(*summary_table(checked(status["summary"], Summary, "The sorter's status")))
    if remark := balance_remark(checked(status["balance"], Balance, "The sorter's status")):
        print(remark)
    for fault in status["faults"]:
        print(plain(fault["text"]))
