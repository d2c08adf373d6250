"""`sizzle run`, `extract` and `score`."""

from typing import TYPE_CHECKING, Annotated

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


def outcome_of(record: "RunRecord") -> Outcome:
    from sizzle_pipelines.run.record import COUNTS

    if record.planned is not None:
        rows = [(action, uri) for action, uris in record.planned.items() for uri in uris]
        text = f"{columns(['would', 'video'], rows)}\n" if rows else ""
        text += f"{record.skipped} up to date. Nothing was changed."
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
