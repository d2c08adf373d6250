"""`sizzle status`."""

from collections import Counter
from dataclasses import asdict
from itertools import chain, islice
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError
from typer import Option

from sizzle.errors import UsageError
from sizzle_pipelines.cli.command import Call, Outcome, command
from sizzle_pipelines.cli.tables import cell, first_rows, paragraphs, table
from sizzle_pipelines.settings.run import ScoreSettings, Seconds, StorageSettings

RUNS_SHOWN = 5
MAX_AGE = "36h"  # One missed night, however long a night's run takes.


@command("sizzle status --lake lake --check --max-age 26h", "max_failed", ScoreSettings, StorageSettings)
def status(
    call: Call,
    check: Annotated[
        bool,
        Option("--check", help="Exit with 5 if the job is down, 3 if videos are failing, and 6 if the tables lag."),
    ] = False,
    max_age: Annotated[
        str | None, Option(metavar="AGE", help=f"How long ago the last run may have ended. Default: {MAX_AGE}.")
    ] = None,
) -> Outcome:
    """Show counts, champions, recent runs, and which videos failed or are stale."""
    import pyarrow.compute as pc

    from sizzle_pipelines.health.alerts import find_alerts
    from sizzle_pipelines.health.runs import past_runs
    from sizzle_pipelines.health.staleness import COLUMNS, staleness

    if not check and (max_age or "max_failed" in call.flags):
        raise UsageError("--max-age and --max-failed are limits for --check. Add that.")
    try:
        max_age_s = TypeAdapter(Seconds).validate_python(max_age or MAX_AGE)
    except ValidationError:
        raise UsageError(f"Write --max-age as 90m, 26h or 8d, not {max_age!r}.") from None
    lake, settings = call.open()
    earlier_runs = past_runs(lake.store)
    runs = list(islice(earlier_runs, RUNS_SHOWN))
    videos = lake.read("videos", [*COLUMNS, "error", "duration_s", "processed_at", "retry", "run_id"])
    is_present = pc.not_equal(videos["status"], "deleted")
    troubled = videos.filter(pc.and_(is_present, videos["error"].is_valid())).sort_by([("processed_at", "descending")])
    standing = staleness(lake, settings, videos)
    data = {
        "lake": lake.uri,
        "videos": _counts(videos["status"]),
        "media_s": pc.sum(videos["duration_s"].filter(is_present)).as_py() or 0,
        "models": _counts(videos["model"].filter(is_present)),
        "spaces": lake.record.spaces and asdict(lake.record.spaces),
        "champions": standing.champions,
        "topics": sorted(lake.record.topics),
        "behind": standing.behind,
        "registry_error": standing.error,
        "runs": [run.record | {"outcome": run.outcome} for run in runs],
        "problems": troubled.select(["uri", "status", "error"]).to_pylist(),
        "stale": standing.stale,
    }
    if not check:
        return Outcome(data, _described(data))
    failed = troubled.filter(pc.equal(troubled["status"], "failed")).select(["retry", "run_id", "processed_at"])
    alerts = find_alerts(chain(runs, earlier_runs), failed.to_pylist(), standing, settings, max_age_s)
    data |= {"healthy": not alerts, "alerts": [asdict(alert) | {"exit_code": alert.exit_code} for alert in alerts]}
    text = "\n".join(f"{alert.check}: {cell(alert.message)}" for alert in alerts)
    return Outcome(data, text or "Healthy.", alerts[0].exit_code if alerts else 0)


def _counts(column: Any) -> Counter[str]:
    return Counter({each["values"]: each["counts"] for each in column.drop_null().value_counts().to_pylist()})


def _described(data: dict[str, Any]) -> str:
    from sizzle.timeline import clock
    from sizzle_pipelines.run.record import COUNTS

    counted = {key: ", ".join(f"{count} {name}" for name, count in data[key].items()) for key in ("videos", "models")}
    champions = [
        {"for": family, "champion": champion, "videos behind": data["behind"][family]}
        for family, champion in data["champions"].items()
    ]
    return paragraphs(
        f"Videos: {counted['videos'] or 'none'}; {clock(data['media_s'])} of media; {len(data['stale'])} stale.\n"
        f"Scored by: {counted['models'] or 'nothing yet'}.\n"
        f"Topics: {cell(data['topics']) or 'none'}.",
        f"The champions are not known. {cell(data['registry_error'])}" if data["registry_error"] else table(champions),
        table(data["runs"], "run_id", "command", "outcome", *COUNTS[:5], "error"),
        first_rows(["video", "status", "why"], (row.values() for row in data["problems"])),
        first_rows(["stale video", "why"], (row.values() for row in data["stale"])),
    )
