"""The entry point: parse, run the command, print its outcome, and turn errors into exit codes."""

import atexit
import gc
import importlib
import io
import json
import logging
import signal
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Annotated

from typer import Exit, Option, TyperException

from sizzle.errors import SizzleError, UsageError
from sizzle_pipelines.cli.command import Call, app

# Importing a module declares its commands, and --help lists them in this order.
_MODULES = """demo runs search topics status housekeeping forget report review labels training models benchmark settings
    weights affect"""
for module in _MODULES.split():
    importlib.import_module(f"{__package__}.{module}")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"sizzle {version('sizzle')}")
        raise Exit


@app.callback(epilog="\b\nExample:\n  sizzle run videos --lake lake\n\n`sizzle COMMAND --help` describes a command.")
def sizzle(_: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False) -> None:
    """Find the good moments in video."""


def parse(arguments: Sequence[object] | None = None) -> Call:
    """Exits once it has answered --help or --version."""
    try:
        call = app(arguments and list(map(str, arguments)), prog_name="sizzle", standalone_mode=False)
    except TyperException as error:
        raise UsageError(f"{error.format_message()}\nAdd --help to see what the command takes.") from None
    return call if isinstance(call, Call) else sys.exit(call)


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(50_000)  # Importing the large libraries would set off hundreds of garbage collections.
    atexit.register(gc.freeze)  # Skips the collection at exit, which would take over half a second.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A video's name need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    call, handler = None, logging.StreamHandler()
    for package in ("sizzle", "sizzle_pipelines"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # Unwind, so that Ray is stopped.
    try:
        call = parse(arguments)
        with redirect_stdout(sys.stderr):  # Ray and MLflow print there, and would spoil the JSON.
            outcome = call.run()
    except SizzleError as error:
        print(f"sizzle: {error}", file=sys.stderr)
        if call and call.json:
            print(json.dumps({"error": str(error)}))
        return error.exit_code
    except KeyboardInterrupt:
        print("sizzle: interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT
    print(json.dumps(outcome.data, default=str) if call.json else outcome.text, flush=True)
    if outcome.then:
        outcome.then()
    return outcome.exit_code
