"""`python -m sizzle_pipelines.orchestration`: Dagster's daemon and web UI for one lake."""

import argparse
import importlib.util
import socket
import sys
import zoneinfo
from collections.abc import Sequence
from pathlib import Path

from sizzle.errors import SizzleError, UsageError
from sizzle.lake.location import canonical_uri
from sizzle_pipelines.orchestration.deployment import NEVER, Deployment


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"python -m {__package__}",
        description="Run Sizzle every night and retrain every week, with Dagster's daemon and web UI.",
        epilog="example: %(prog)s videos --lake lake --nightly '30 1 * * *' --timezone Europe/Paris",
        allow_abbrev=False,
    )
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="A file, a folder or an s3:// prefix.")
    parser.add_argument("--lake", required=True, help="The folder or s3:// prefix that holds all Sizzle writes.")
    parser.add_argument("--config", type=Path, metavar="FILE", help="A TOML file of settings, read by each run.")
    for flag, kind, metavar, default, text in [
        ("--nightly", str, "CRON", Deployment.nightly, f"When to process new videos, or `{NEVER}`."),
        ("--weekly", str, "CRON", Deployment.weekly, f"When to retrain, or `{NEVER}`."),
        ("--timezone", str, "ZONE", Deployment.timezone, "The time zone of both."),
        ("--retries", int, "N", Deployment.retries, "How often a step that failed is tried again."),
        ("--retry-delay-s", float, "SECONDS", Deployment.retry_delay_s, "The wait before the first retry."),
        ("--home", Path, "DIR", ".dagster", "Where Dagster keeps its history."),
        ("--host", str, "HOST", "127.0.0.1", "The web UI's address. The UI has no login."),
        ("--port", int, "PORT", 3000, "The web UI's port."),
    ]:
        parser.add_argument(flag, type=kind, metavar=metavar, default=default, help=f"{text} Default: {default}.")
    return parser


def _checked_deployment(args: argparse.Namespace) -> Deployment:
    """Mistakes are reported now, and not at two in the morning."""
    if not all(map(importlib.util.find_spec, ("dagster", "dagster_webserver"))):
        raise UsageError("Dagster is not installed. In Sizzle's folder, run: pip install '.[dagster]'")
    import dagster as dg

    from sizzle_pipelines.orchestration.definitions import build_definitions

    if args.timezone not in zoneinfo.available_timezones():
        raise UsageError(f"There is no time zone {args.timezone!r}. Write it as UTC or Europe/Paris.")
    deployment = Deployment(
        sources=list(map(canonical_uri, args.sources)),
        lake=canonical_uri(args.lake),
        config=args.config and str(args.config.expanduser().absolute()),
        **{name: getattr(args, name) for name in ("nightly", "weekly", "timezone", "retries", "retry_delay_s")},
    )
    for source in deployment.sources:
        if not source.startswith("s3://") and not Path(source).exists():
            raise UsageError(f"The source {source} does not exist.")
    try:
        build_definitions(deployment)
    except dg.DagsterInvalidDefinitionError as error:
        raise UsageError(str(error)) from error
    try:
        socket.create_server((args.host, args.port)).close()
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on {args.host}:{args.port} ({error}). Choose another --port.") from error
    deployment.open(create=deployment.nightly != NEVER)
    return deployment


def main(arguments: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(arguments)
    try:
        deployment = _checked_deployment(args)
        from sizzle_pipelines.orchestration.launcher import serve

        serve(deployment, args.home.expanduser().absolute(), args.host, args.port)
    except SizzleError as error:
        print(f"sizzle: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:  # The way to stop it.
        pass
    return 0


if __name__ == "__main__":
    sys.exit(main())
