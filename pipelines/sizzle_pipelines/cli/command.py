"""Declaring a command. Its function gives its own arguments, and its docstring the help; settings give the flags."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from sizzle.options import Options
from sizzle_pipelines.settings.groups import FIELDS, Settings, keys_of
from sizzle_pipelines.settings.layers import open_with_settings

if TYPE_CHECKING:
    from sizzle.lake.lake import Lake

Flags = tuple[type[Options] | str, ...]  # Settings that get a flag: whole groups, and single keys.
app = Typer(add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})


@dataclass(frozen=True)
class Outcome:
    """What a command prints on standard output: `data` with --json, else `text`."""

    data: dict[str, Any]
    text: str
    exit_code: int = 0
    then: Callable[[], object] | None = None  # Called once that is printed, as by a server that has given its address.


@dataclass(frozen=True)
class Call:
    """A parsed command line."""

    function: Callable[..., Outcome]
    arguments: dict[str, Any]  # The function's own.
    flags: dict[str, Any]  # The settings that were given.
    config: Path | None
    json: bool
    lake: str = ""

    def run(self) -> Outcome:
        if self.lake:
            from sizzle.without_pandas import let_arrow_do_without_pandas

            let_arrow_do_without_pandas()
        return self.function(self, **self.arguments)

    def open(self, *, create: bool = False, **flags: Any) -> tuple["Lake", Settings]:
        """The lake that the command names, and the settings in force. A killed `forget` is finished first."""
        from sizzle_pipelines.forgetting.unfinished import try_to_finish_forgetting

        lake, settings = open_with_settings(self.lake, self.flags | flags, self.config, create=create)
        if not settings.sources.dry_run:
            try_to_finish_forgetting(lake, settings.run.lease)
        return lake, settings


def group(name: str, summary: str) -> Typer:
    """A command that has commands of its own, as `labels` does."""
    app.add_typer(commands := Typer(), name=name, help=summary, short_help=summary)
    return commands


def command(
    example: str, *settings: type[Options] | str, under: Typer = app, lake: bool | str = True
) -> Callable[[Callable[..., Outcome]], Callable[..., Outcome]]:
    """Make a command of `function(call, its own arguments...)`, named as the function is, less any final underscore.

    `settings` are the groups and keys that get a flag. `lake` is whether it takes --lake, or that flag's default.
    """
    keys = [key for each in settings for key in ([each] if isinstance(each, str) else keys_of(each))]
    flags = [_flag(key) for key in keys if typing.get_origin(FIELDS[key].annotation) is not dict]
    common = [
        _option("lake", str, "The folder or s3:// prefix that holds all Sizzle writes.", ... if lake is True else lake),
        _option("config", Path | None, "A TOML file of settings.", metavar="FILE"),
        _option("json", bool, "Print one JSON object.", False, "--json"),
    ][0 if lake else 1 :]

    def register(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
        own = list(inspect.signature(function).parameters.values())[1:]

        def parsed(**values: Any) -> Call:
            arguments = {each.name: values.pop(each.name) for each in own}
            given = {each.name: value for each in flags if (value := values.pop(each.name)) is not None}
            return Call(function, arguments, given, **values)

        vars(parsed)["__signature__"] = inspect.Signature([*own, *common, *flags])  # Typer reads the flags from it.
        name, summary = function.__name__.rstrip("_"), inspect.getdoc(function)
        under.command(name, help=summary, short_help=summary, epilog=f"\b\nExample:\n  {example}")(parsed)
        return function

    return register


def _flag(key: str) -> inspect.Parameter:
    """A setting's flag. It passes its text on as typed, for the setting to check."""
    field = FIELDS[key]
    origin, text = typing.get_origin(field.annotation), field.description or ""
    default = ", ".join(map(str, field.default)) if origin is tuple and field.default else field.default
    metavar = "SECONDS" if key.endswith("_s") else key.rsplit("_", 1)[-1].upper()
    if origin is typing.Literal:
        metavar = "|".join(typing.get_args(field.annotation))
    if field.annotation is bool:
        return _option(key, bool | None, f"{text} Default: on." if default else text)
    kind = list[str] | None if origin is tuple else str | None
    return _option(key, kind, f"{text} Default: {default}." if default else text, metavar=metavar)


def _option(name: str, kind: Any, text: str, default: Any = None, *spellings: str, **more: Any) -> inspect.Parameter:
    annotation = Annotated[kind, Option(*spellings, help=text, **more)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
