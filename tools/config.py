"""The settings file, which gives every command the same machine, model, journal, limits and
rules."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
import typer

from notesort.controller.rules import Mode
from notesort.controller.settings import SortSettings
from notesort.core import InputError

if TYPE_CHECKING:
    from typing_extensions import TypeForm

ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config", envvar="NOTESORT_CONFIG", metavar="FILE", help="The TOML settings file."
    ),
]
DeviceUrl = Annotated[
    str | None,
    typer.Option(
        "--device",
        metavar="URL",
        help="mock:, usb:VID:PID, serial:PATH, tcp://HOST:PORT or replay:DIR.",
    ),
]
ModelFile = Annotated[
    Path | None,
    typer.Option(
        "--model",
        metavar="FILE",
        help="The model. By default, the demo model of the specimen currency.",
    ),
]
JournalFile = Annotated[
    Path | None, typer.Option("--journal", metavar="FILE", help="The journal, a SQLite file.")
]
CalibrationFile = Annotated[
    Path | None,
    typer.Option(
        "--calibration", metavar="FILE", help="By default, the one stored for the module."
    ),
]
SocketFile = Annotated[
    Path | None, typer.Option("--socket", metavar="FILE", help="The sorter's control socket.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON lines and nothing else.")]
Rate = Annotated[
    float | None,
    typer.Option(
        "--rate", metavar="PER_MIN", help="Notes a minute. By default, the module's usual rate."
    ),
]

Shape = TypeVar("Shape")


class PanelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8080
    token: str = ""
    pin: str = ""
    names: tuple[str, ...] = ()
    """Other host names that the panel is reached by."""
    teach_folder: str | None = None


class Config(SortSettings, frozen=True, forbid_unknown_fields=True, kw_only=True):
    device: str | None = None
    model: str | None = None
    calibration: str | None = None
    journal: str | None = None
    socket: str | None = None
    labels: tuple[str, ...] = ()
    """The tables that the model was trained from, which teaching at the panel adds to."""
    panel: PanelSettings = msgspec.field(default_factory=PanelSettings)

    @property
    def sorting(self) -> SortSettings:
        return SortSettings(
            **{name: getattr(self, name) for name in SortSettings.__struct_fields__}
        )


def read_toml(path: Path, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Can't read the {what} {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from error


def checked(fields: object, shape: "TypeForm[Shape]", origin: object, strict: bool = True) -> Shape:
    try:
        converted: Shape = msgspec.convert(fields, shape, strict=strict)
        return converted
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {str(error).replace('$.', '')}.") from error


def load_config(path: Path | None, **options: object) -> Config:
    """The file's settings, whose paths are relative to it, under the options that were given."""
    fields = read_toml(path, "settings file") if path else {}
    if path:
        for name, mode in checked(
            fields.get("modes", {}), dict[str, Any], f"{path}, modes"
        ).items():
            checked(
                mode, Mode, f"{path}, modes.{name}"
            )  # The whole file's check wouldn't name the mode.
        checked(fields, Config, path)
        for table, name in [
            (fields, "model"),
            (fields, "calibration"),
            (fields, "journal"),
            (fields, "socket"),
            (fields.get("panel", {}), "teach_folder"),
        ]:
            if name in table:
                table[name] = _beside(path, table[name])
        fields["labels"] = [_beside(path, table) for table in fields.get("labels", ())]
    given = {
        name: str(value) if isinstance(value, Path | Decimal) else value
        for name, value in options.items()
        if value is not None
    }
    return checked(fields | given, Config, "Bad option")


def _beside(settings_file: Path, path: str) -> str:
    return str(settings_file.parent / Path(path).expanduser())


def pairs(texts: list[str] | None, option: str, example: str) -> dict[str, str]:
    """Options like NAME=VALUE, which may be repeated or joined by commas."""
    parts = [
        part.partition("=")
        for text in texts or ()
        for part in re.split(r",\s*(?=[A-Za-z_]+=)", text)
    ]
    if bad := [name for name, equals, _ in parts if not equals]:
        raise InputError(f"{option} {bad[0]!r} must look like {example}.")
    return {name.strip(): value.strip() for name, _, value in parts}
