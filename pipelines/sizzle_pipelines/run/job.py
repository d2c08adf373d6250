"""The three commands of the main job. The CLI, Dagster and the Python API all call these."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa

from sizzle.errors import SizzleError, StorageError, UsageError
from sizzle.lake.features import FeatureStore, kinds_of
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.storage import canonical_uri
from sizzle_pipelines.run.ledger import Ledger
from sizzle_pipelines.run.plan import Plan, plan_run, plan_scoring
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.run.results import Result, Setback
from sizzle_pipelines.run.sources import list_sources
from sizzle_pipelines.run.versions import Versions, wanted_versions
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.settings.remembered import remember_settings

log = logging.getLogger(__name__)
TOO_MANY_FAILED = 3


def run(sources: Sequence[str | Path], lake: Lake, settings: Settings) -> RunRecord:
    """Extract, score, summarize and publish what is new or changed."""
    return _job("run", sources, lake, settings)


def extract(sources: Sequence[str | Path], lake: Lake, settings: Settings) -> RunRecord:
    """Store the features of what is new or changed."""
    return _job("extract", sources, lake, settings)


def score(lake: Lake, settings: Settings) -> RunRecord:
    """Bring every video's rows up to the present models and settings, from its stored features."""
    return _job("score", (), lake, settings)


def _job(command: str, sources: Sequence[str | Path], lake: Lake, settings: Settings) -> RunRecord:
    if lake.record.imported:
        raise UsageError(f"{lake.uri} holds the imported set {lake.record.imported}. Give videos a lake of their own.")
    if not sources and command != "score":
        raise UsageError("Name at least one source: a file, a folder or an s3:// prefix.")
    record = RunRecord(None, command, [canonical_uri(source) for source in sources], settings.values())
    if not lake.exists or settings.sources.dry_run:  # A mistake in the first command then leaves nothing behind.
        versions, plan = _plan(lake, settings, record)
        if settings.sources.dry_run:
            return _rehearsed(record, plan)
    is_planned = not lake.exists
    with Publisher(lake, settings.run.lease) as publisher:
        record.run_id = publisher.run_id
        try:
            record.save(lake.store)
            if not is_planned or len(lake.read("videos", ["video_id"])):
                versions, plan = _plan(lake, settings, record)
            _carry_out(lake, publisher, versions, plan, record)
            record.status, record.exit_code = "done", TOO_MANY_FAILED if record.failed > settings.run.max_failed else 0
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


def _plan(lake: Lake, settings: Settings, record: RunRecord) -> tuple[Versions, Plan]:
    with record.timing("plan"):
        versions = wanted_versions(lake, settings, record.command)
        if record.command == "score":
            plan = plan_scoring(lake.read("videos"), versions)
        else:
            listing = list_sources(record.sources, lake.uri, settings)
            videos = lake.read("videos")
            incomplete = (
                _incomplete(FeatureStore(lake.store, versions.spaces), videos) if settings.sources.retry_failed else ()
            )
            plan = plan_run(listing, videos, versions, scoring=record.command == "run", incomplete=incomplete)
            record.passed_over = dict(listing.passed_over + Counter({"left out by the settings": plan.filtered}))
    if record.command != "extract":
        record.models = {"highlights": versions.model_name, "saliency": versions.summary_model_name}
    record.skipped = plan.skipped
    record.remaining = len(plan.to_read) + len(plan.to_score) + len(plan.to_defer) + plan.behind
    return versions, plan


def _incomplete(features: FeatureStore, videos: pa.Table) -> set[str]:
    """The videos whose feature files are not all there. Finding them takes a long listing, so it is done on request."""
    held = {entry.path for entry in features.store.list("features")}
    return {
        video["video_id"]
        for video in videos.select(["video_id", "has_video", "has_audio"]).drop_null().to_pylist()
        for kind in kinds_of(has_video=video["has_video"], has_audio=video["has_audio"])
        if features.path(kind, video["video_id"]) not in held
    }


def _rehearsed(record: RunRecord, plan: Plan) -> RunRecord:
    record.planned = {
        "process": [task.file.uri for task in plan.to_read],
        "score": [video["uri"] for video in plan.to_score],
        "defer": [task.file.uri for task, _ in plan.to_defer],
        "prune": [video["uri"] for video in plan.to_prune],
    }
    record.status, record.exit_code = "done", 0
    return record


def _carry_out(lake: Lake, publisher: Publisher, versions: Versions, plan: Plan, record: RunRecord) -> None:
    ledger, work = Ledger(lake, publisher, versions, plan, record), None
    if plan.to_read or plan.to_score:
        from sizzle_pipelines.run.work import Work

        log.info("%d videos to process, %d up to date.", len(plan.to_read) + len(plan.to_score), plan.skipped)
        with record.timing("prepare"):
            work = Work(lake, versions, plan, record)
    # Settings are remembered only now that their weights are known to be there.
    remember_settings(lake, versions.settings, versions.spaces)
    for task, why in plan.to_defer:
        ledger.add(Result(task.file.video_id, setback=Setback("deferred", why)))
    if work:
        work.do(ledger)
    ledger.publish()
    ledger.prune(plan.to_prune)
