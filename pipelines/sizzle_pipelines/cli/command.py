"""How a command is declared: its handler, its example, and the flags that derive from its settings."""

import argparse
import typing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sizzle.options import Options
from sizzle_pipelines.settings.groups import FIELDS, Settings
from sizzle_pipelines.settings.layers import open_with_settings

if TYPE_CHECKING:
    from sizzle.lake.lake import Lake

    Commands = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = argparse._SubParsersAction


@dataclass(frozen=True)
class Outcome:
    """What a command prints on standard output: `data` with --json, else `text`."""

    data: dict[str, Any]
    text: str
    exit_code: int = 0


def add_command(
    commands: Commands,
    name: str,
    handler: Callable[[argparse.Namespace], Outcome],
    *,
    summary: str,
    example: str,
    options: Sequence[type[Options]] = (),
    lake: bool = True,
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name,
        help=summary,
        description=summary,
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(handler=handler)
    if lake:
        parser.add_argument("--lake", required=True, help="The folder or s3:// prefix that holds all Sizzle writes.")
    parser.add_argument("--config", type=Path, metavar="FILE", help="A TOML file of settings.")
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    for group in options:
        _add_flags(parser, group)
    return parser


def _add_flags(parser: argparse.ArgumentParser, options: type[Options]) -> None:
    for key, field in options.model_fields.items():
        origin = typing.get_origin(field.annotation)
        if origin is dict:  # Tables are for the settings file.
            continue
        shape: dict[str, Any] = {"metavar": key.rsplit("_", 1)[-1].upper() if not key.endswith("_s") else "SECONDS"}
        if field.annotation is bool:
            shape = {"action": argparse.BooleanOptionalAction}
        elif origin is tuple:
            shape["action"] = "append"
        elif origin is typing.Literal:
            shape["metavar"] = "{" + ",".join(map(str, typing.get_args(field.annotation))) + "}"
        default = ", ".join(map(str, field.default)) if origin is tuple and field.default else field.default
        text = f"{field.description} Default: {default}." if default and len(str(default)) < 40 else field.description
        flag = "--" + key.replace("_", "-")
        parser.add_argument(flag, default=argparse.SUPPRESS, help=(text or "").replace("%", "%%"), **shape)


def open_lake(args: argparse.Namespace, *, create: bool = False) -> tuple["Lake", Settings]:
    """The lake that the command names, and its settings: flags, then variables, the file, the lake and defaults."""
    return open_with_settings(args.lake, flags_of(args), args.config, create=create)


def flags_of(args: argparse.Namespace) -> dict[str, Any]:
    return {key: value for key, value in vars(args).items() if key in FIELDS}


def columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A plain-text table. Control characters in users' text are shown as spaces."""
    lines = [["".join(c if c.isprintable() else " " for c in str(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
