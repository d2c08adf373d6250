"""`sizzle run`, `extract` and `score`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from sizzle.encoders.settings import SpeedSettings
from sizzle_pipelines.cli.command import Call, Flags, Outcome, command
from sizzle_pipelines.cli.tables import columns, first_rows, paragraphs
from sizzle_pipelines.settings.delivery import DeliverySettings
from sizzle_pipelines.settings.groups import EXTRACTION, SCORING
from sizzle_pipelines.settings.run import ClusterSettings, RunSettings, ScoreSettings, SourceSettings, StorageSettings

if TYPE_CHECKING:
    from sizzle_pipelines.run.record import RunRecord

READING: Flags = (*EXTRACTION, SpeedSettings, SourceSettings)
RUNNING: Flags = (RunSettings, ClusterSettings, StorageSettings)
EVERYTHING: Flags = (*READING, ScoreSettings, *SCORING, DeliverySettings, *RUNNING)
Sources = Annotated[list[str], Argument(help="Files, folders (searched recursively) or s3:// prefixes.")]


@command("sizzle run s3://footage/2027 --lake s3://analytics/sizzle --max-runtime 6h", *EVERYTHING)
def run(call: Call, sources: Sources) -> Outcome:
    """Extract, score, summarize and publish new and changed videos."""
    from sizzle_pipelines.run import job

    return outcome_of(job.run(sources, *call.open(create=True)))


@command("sizzle extract videos --lake lake --audio-encoder whisper", *READING, *RUNNING)
def extract(call: Call, sources: Sources) -> Outcome:
    """Store the features of new and changed videos."""
    from sizzle_pipelines.run import job

    return outcome_of(job.extract(sources, *call.open(create=True)))


@command("sizzle score --lake lake --model 3", ScoreSettings, *SCORING, DeliverySettings, *RUNNING)
def score(call: Call) -> Outcome:
    """Score, summarize and publish from stored features."""
    from sizzle_pipelines.run import job

    return outcome_of(job.score(*call.open()))


def _would_do(planned: dict[str, list[str]], forecast: dict[str, dict[str, Any]]) -> str:
    actions = {action: work["uris"] for action, work in forecast.items()} | planned
    del actions["process"]  # These are decoded or reused.
    rows = [(action, uri) for action, uris in actions.items() for uri in uris]
    totals = [
        f"Would {action} {len(work['uris'])} videos: {'about ' * work['is_estimate']}{work['media_s'] / 3600:.2f} "
        "hours of media.\n"
        for action, work in forecast.items()
        if work["uris"]
    ]
    return f"{columns(['would', 'video'], rows)}\n\n{''.join(totals)}" if rows else ""


def outcome_of(record: "RunRecord") -> Outcome:
    from sizzle_pipelines.run.record import COUNTS

    if record.planned is not None:
        text = f"{_would_do(record.planned, record.forecast or {})}{record.skipped} up to date. Nothing was changed."
    else:
        counts = (f"{getattr(record, name)} {name}" for name in COUNTS if getattr(record, name) or name == "processed")
        text = f"Run {record.run_id}: {', '.join(counts)}."
    if record.passed_over:
        text += f"\nPassed over: {', '.join(f'{kind} ({count})' for kind, count in record.passed_over.items())}."
    if record.exports:
        text += f"\nExported {len(record.exports)} files to {record.exports[0].rpartition('/')[0]}"
    if record.report:
        text += f"\nThe report is at {record.report}"
    text = paragraphs(text, first_rows(["not exported", "why"], record.not_exported.items()))
    return Outcome(record.as_json(), text, record.exit_code or 0)
