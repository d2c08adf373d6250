"""The entry point: parse, run a handler, print its outcome, and turn errors into exit codes."""

import argparse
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

from sizzle.errors import SizzleError

MODULES = (
    "runs",
    "housekeeping",
    "settings",
    "labels",
    "imports",
    "training",
    "benchmark",
    "report",
    "weights",
    "affect",
)


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"sizzle {version('sizzle')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sizzle",
        description="Find the good moments in video.",
        epilog="example:\n  sizzle run videos --lake lake\n\n`sizzle COMMAND --help` describes a command.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="Print the version.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in MODULES:
        importlib.import_module(f"{__package__}.{name}").register(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(50_000)  # Importing the large libraries would set off hundreds of collections.
    atexit.register(gc.freeze)  # And the last one, at exit, would take over half a second.
    args = build_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A video's name need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    for package in ("sizzle", "sizzle_pipelines"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # Unwind, so that Ray is stopped.
    try:
        with redirect_stdout(sys.stderr):  # Ray prints there when it loses a node.
            outcome = args.handler(args)
    except SizzleError as error:
        print(f"sizzle: {error}", file=sys.stderr)
        if args.json:
            print(json.dumps({"error": str(error)}))
        return error.exit_code
    except KeyboardInterrupt:
        print("sizzle: interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT
    print(json.dumps(outcome.data, default=str) if args.json else outcome.text)
    return outcome.exit_code
