"""The job, from top to bottom: discover, plan, probe, decode, encode, assemble, score, gate, publish, index.

An executor runs the steps from probe to score, in this process or on Ray.
"""

import itertools
import logging
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from sizzle.ingest.discovery import ToRead, list_sources
from sizzle.ingest.legacy_content import LegacyContent
from sizzle.ingest.links import one_id_each
from sizzle.labels.store import mend_labels
from sizzle.lake.features import FeatureStore
from sizzle.lake.lake import Lake
from sizzle.lake.mending import with_damaged_features, with_lost_media
from sizzle.lake.publishing import Publisher
from sizzle.search.stamp import index_is_current
from sizzle.timeline import Grid
from sizzle.topics.rows import drop_removed_topics
from sizzle_pipelines.run.kept_out import ForgottenFiles
from sizzle_pipelines.run.moves import follow_sources
from sizzle_pipelines.run.plan import KnownVideos, Plan, plan_reading, plan_scoring, plan_topics
from sizzle_pipelines.run.progress import with_progress
from sizzle_pipelines.run.publish import Batches
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.run.state import Event, Expected, Finished, Setback, Stored, WindowDone
from sizzle_pipelines.run.versions import wanted_versions
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.settings.remembered import remember_settings

if TYPE_CHECKING:  # A run with nothing new imports no decoder.
    from sizzle.ingest.probing import Probed
    from sizzle_pipelines.run.executor import Executor

log = logging.getLogger(__name__)
ROUND_VIDEOS_PER_WORKER = 500
PASSES = 3


def discover_and_plan(lake: Lake, settings: Settings, record: RunRecord, publisher: Publisher | None = None) -> Plan:
    """With a `publisher`, videos that have moved get their new places at once."""
    mend, scores = settings.sources.retry_failed, record.command != "extract"
    with record.timing("plan"):
        plan, current = Plan(wanted_versions(lake, settings, record.command), KnownVideos(lake.read("videos"))), None
        if record.command != "score":
            listing = list_sources(record.sources, lake.uri, settings.words, settings.storage.storage_patience)
            listing.files = one_id_each(listing.files, plan.known.brief)
            legacy, forgotten = LegacyContent(lake, mend=mend), ForgottenFiles(lake, plan)
            forgotten.drop_known(listing)
            follow_sources(lake, publisher, plan, listing, legacy, record)
            if not settings.sources.dry_run:
                if mend:
                    mend_labels(lake)
                legacy.learn(listing.files, plan.known.brief.values(), record.is_out_of_time)
            suspects = plan.known.in_spaces(plan.versions.spaces).to_pylist() if mend else []
            current = plan_reading(
                plan, listing, legacy, with_damaged_features(FeatureStore(lake.store, plan.versions.spaces), suspects)
            )
            forgotten.drop_renamed(publisher, record)
            plan.skipped = len(current)
            left_out = {"left out by the settings": plan.filtered, "forgotten videos": len(plan.kept_out)}
            record.passed_over = dict(listing.passed_over + Counter(left_out))
        if scores:
            looks = mend or record.command == "score"  # It takes a long listing, which a nightly run is spared.
            plan_scoring(
                plan, current, with_lost_media(lake, reels=settings.reel.reels, look_inside=mend) if looks else ()
            )
            plan_topics(plan, lake, current)
            record.models = plan.versions.model_names
    record.skipped = plan.skipped
    record.remaining = len(plan.to_read) + len(plan.to_score) + len(plan.to_defer) + plan.behind
    return plan


def process_and_publish(lake: Lake, publisher: Publisher, plan: Plan, record: RunRecord) -> None:
    settings, batches = plan.versions.settings, Batches(lake, publisher, plan, record)
    if videos := list[ToRead | Stored]([*plan.to_read, *plan.to_score]):
        from sizzle_pipelines.run import workers

        log.info("%d videos to process, %d up to date.", len(videos), plan.skipped)
        with record.timing("prepare"):
            decodes, scores = bool(plan.to_read), record.command != "extract"
            stages = workers.stages_for(lake.store, plan.versions, publisher.run_id, decodes=decodes, scores=scores)
    # Settings are remembered only now that their weights are known to be there.
    remember_settings(lake, settings, plan.versions.spaces)
    batches.note_redos()
    for _, setback in plan.to_defer:
        batches.add(setback)
    if videos:
        with (
            workers.open_executor(stages, plan, record) as executor,
            closing(process(executor, videos, settings.run.span_s)) as events,
            record.timing("extract and score" if plan.to_read else "score"),
        ):
            batches.take(with_progress(events, len(videos)))
    batches.gate_and_publish()
    batches.prune()
    drop_removed_topics(lake, publisher)
    if not index_is_current(lake):
        from sizzle.search.updating import update_index

        publisher.check_hold()
        with record.timing("index"):
            update_index(lake)


def process(executor: "Executor", videos: Sequence[ToRead | Stored], span_s: float) -> Generator[Event, None, None]:
    """Each video ends in one `Finished` or `Setback`, unless time runs out first."""
    queue = iter(videos)
    while open_videos := {
        each.video_id: each for each in itertools.islice(queue, ROUND_VIDEOS_PER_WORKER * executor.workers)
    }:
        # A worker that dies takes its last reports with it. Their video comes round again, and is found nearly done.
        for _ in range(PASSES):
            for event in _one_pass(executor, list(open_videos.values()), span_s):
                if not isinstance(event, Finished | Setback) or open_videos.pop(event.video_id, None) is not None:
                    yield event
            if executor.is_out_of_time():
                return
            if not open_videos:
                break
        for video_id in open_videos:
            yield Setback(video_id, "temporary", f"Its work was lost {PASSES} times, as when workers or nodes die.")


def _one_pass(executor: "Executor", videos: Sequence[ToRead | Stored], span_s: float) -> Iterator[Event]:
    from sizzle.ingest.probing import Probed
    from sizzle.ingest.spans import spans_of
    from sizzle_pipelines.run.stages import Stages

    def in_time(items: Iterable[ToRead | Probed | Stored]) -> Iterator[ToRead | Probed | Stored]:
        return itertools.takewhile(lambda _: not executor.is_out_of_time(), items)

    results = list(executor.map(Stages.probe, in_time(each for each in videos if isinstance(each, ToRead))))
    probed = {each.video_id: each for each in results if isinstance(each, Probed)}
    yield from (each for each in results if not isinstance(each, Probed))

    in_order = [probed[each.video_id] for each in videos if each.video_id in probed]
    to_decode = {each.video_id: each for each in in_order if each.missing and not each.staged.is_complete}
    if to_decode:
        yield Expected(len(probed), sum(each.media.claimed_s or 0 for each in to_decode.values()))
        spans = spans_of(
            list(to_decode.values()), Grid(executor.stages.method.features.clip_s), span_s, executor.workers
        )
        windows = executor.extract(to_decode, spans)
        yield from executor.map(Stages.finish, _with_complete_videos(windows, to_decode), beside_extraction=True)

    with_features = [each for each in in_order if each.video_id not in to_decode]
    yield from executor.map(
        Stages.finish, in_time([*with_features, *(each for each in videos if isinstance(each, Stored))])
    )


def _with_complete_videos(events: Iterable[Event], videos: Mapping[str, "Probed"]) -> Iterator["Event | Probed"]:
    """Passes `events` on, and adds each video when the last of its windows is done."""
    done = {video_id: video.staged for video_id, video in videos.items()}
    for event in events:
        yield event
        if isinstance(event, Setback):
            done.pop(event.video_id, None)
        elif isinstance(event, WindowDone) and event.video_id in done:
            done[event.video_id] = done[event.video_id].including(event.index, is_last=event.is_last)
            if done[event.video_id].is_complete:
                del done[event.video_id]
                yield videos[event.video_id]
