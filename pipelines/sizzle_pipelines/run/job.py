"""The three commands of the main job. The CLI, Dagster and the Python API all call these."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from sizzle.errors import SizzleError, StorageError, UsageError
from sizzle.lake.lake import Lake
from sizzle.lake.location import canonical_uri
from sizzle.lake.publishing import Publisher
from sizzle_pipelines.forgetting.unfinished import finish_forgetting
from sizzle_pipelines.run.delivery import check_delivery, deliver
from sizzle_pipelines.run.moves import follow_lake
from sizzle_pipelines.run.pipeline import discover_and_plan, process_and_publish
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.settings.groups import Settings

TOO_MANY_FAILED = 3


def run(sources: Sequence[str | Path], lake: Lake, settings: Settings) -> RunRecord:
    """Extract, score, summarize and publish what is new or changed."""
    return _recorded("run", sources, lake, settings)


def extract(sources: Sequence[str | Path], lake: Lake, settings: Settings) -> RunRecord:
    """Store the features of what is new or changed."""
    return _recorded("extract", sources, lake, settings)


def score(lake: Lake, settings: Settings) -> RunRecord:
    """Bring every video's rows up to the present models and settings, from its stored features."""
    return _recorded("score", (), lake, settings)


def _recorded(command: str, sources: Sequence[str | Path], lake: Lake, settings: Settings) -> RunRecord:
    """Hold the lake, run the pipeline, and leave a record of how it ended."""
    if lake.record.imported:
        raise UsageError(f"{lake.uri} holds the imported set {lake.record.imported}. Give videos a lake of their own.")
    if not sources and command != "score":
        raise UsageError("Name at least one source: a file, a folder or an s3:// prefix.")
    record = RunRecord(None, command, [canonical_uri(source) for source in sources], settings.values())
    delivers = command != "extract"
    if delivers:
        check_delivery(lake, settings)
    # A new lake is planned for before it is made, so that a mistake in the first command leaves nothing behind.
    plan = discover_and_plan(lake, settings, record) if not lake.exists or settings.sources.dry_run else None
    if plan and settings.sources.dry_run:
        from sizzle_pipelines.run.forecast import forecast

        record.forecast = {action: asdict(work) for action, work in forecast(lake, plan).items()}
        record.planned, record.status, record.exit_code = plan.as_uris(), "done", 0
        return record
    with Publisher(lake, settings.run.lease, mend=settings.sources.retry_failed) as publisher:
        record.run_id = publisher.run_id
        try:
            record.save(lake.store)
            finish_forgetting(lake, publisher)
            follow_lake(lake, publisher)
            if not plan or len(lake.read("videos", ["video_id"])):  # Another run may have come first.
                plan = discover_and_plan(lake, settings, record, publisher)
            process_and_publish(lake, publisher, plan, record)
            if delivers:
                deliver(lake, settings, record)
            record.status, has_failed = "done", record.failed > settings.run.max_failed or record.not_exported
            record.exit_code = TOO_MANY_FAILED if has_failed else 0
        except Exception as error:
            record.status, record.error = "failed", str(error) if isinstance(error, SizzleError) else repr(error)
            record.exit_code = getattr(error, "exit_code", 1)
            raise
        except BaseException:
            record.status = "interrupted"
            raise
        finally:
            record.ended_at = datetime.now(UTC)
            with suppress(*[StorageError] * (record.status != "done")):  # The first error is the one to report.
                record.save(lake.store)
    return record
