"""Publishing what became of videos, batch by batch, behind the quality gates."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import OutageError
from sizzle.ingest.vitals import FEATURE_VITALS
from sizzle.labels.store import labelled_content_ids
from sizzle.lake import redoing
from sizzle.lake.cleaning import clear_staging, kept_in_vain, without_content
from sizzle.lake.features import FeatureStore
from sizzle.lake.kinds import KINDS
from sizzle.lake.lake import Lake
from sizzle.lake.layout import FEATURES, reel_path
from sizzle.lake.publishing import Publisher, shard_of
from sizzle.lake.schemas import RENAMED_TO, TABLES, TOPIC_TABLES, VIDEOS, Row
from sizzle_pipelines.run.plan import KnownVideos, Plan
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.run.state import (
    Cost,
    Event,
    Finished,
    History,
    Outcome,
    Setback,
    WindowDone,
    row_after_removal,
    row_after_setback,
    row_after_success,
    row_before_redo,
)

if TYPE_CHECKING:
    from sizzle.lake.copies.footages import Footages
    from sizzle_pipelines.gates.checks import GateReport

MAX_OUTAGES = 3
MAX_BATCH_VIDEOS = 1000
MAX_BATCH_ROWS = 1_000_000


class Batches:
    def __init__(self, lake: Lake, publisher: Publisher, plan: Plan, record: RunRecord) -> None:
        self._lake, self._publisher, self._plan, self._record = lake, publisher, plan, record
        self._tasks = {task.video_id: task for task in [*plan.to_read, *(task for task, _ in plan.to_defer)]}
        self._topics_only = {video.video_id for video in plan.to_score if video.topics_only}
        self._settled: set[str] = set()  # Videos that are done with until their file changes, or were renamed.
        self._waiting: list[Outcome] = []
        self._waiting_rows, self._published_at = 0, time.monotonic()

    def note_redos(self) -> None:
        """Before any feature is replaced, so that the next run finishes what this one does not."""
        known = ((self._plan.known.whole(task.video_id), task.redo) for task in self._tasks.values() if task.redo)
        if rows := [owed for row, token in known if row and (owed := row_before_redo(row, token)) != row]:
            self._publisher.publish(_tables(rows, []))
            self._plan.known = KnownVideos(self._lake.read("videos"))

    def take(self, events: Iterable[Event]) -> None:
        """Publish now and then as the outcomes come, and at their end."""
        outages = 0
        for event in events:
            if isinstance(event, Outcome):
                self.add(event)
            elif isinstance(event, Cost | WindowDone):
                self._record.add_work(event)
            outages = (
                0
                if isinstance(event, WindowDone)
                else outages + (isinstance(event, Setback) and event.cause == "store_outage")
            )
            if self._is_due or outages == MAX_OUTAGES:
                self.gate_and_publish()
            if isinstance(event, Setback) and outages == MAX_OUTAGES:  # Each further video would wait as long in vain.
                raise OutageError(event.message)
        self.gate_and_publish()

    def add(self, outcome: Outcome) -> None:
        self._waiting.append(outcome)
        self._waiting_rows += sum(map(len, outcome.tables.values())) if isinstance(outcome, Finished) else 0

    @property
    def _is_due(self) -> bool:
        is_time = time.monotonic() - self._published_at > self._plan.versions.settings.run.publish_every
        return is_time or len(self._waiting) >= MAX_BATCH_VIDEOS or self._waiting_rows >= MAX_BATCH_ROWS

    def gate_and_publish(self) -> None:
        outcomes, self._waiting, self._waiting_rows = self._waiting, [], 0
        if outcomes:
            with self._record.timing("gates"):
                whole = self._gate([each for each in outcomes if each.video_id not in self._topics_only])
                of_topics = self._gate_topics([each for each in outcomes if each.video_id in self._topics_only])
            with self._record.timing("publish"):
                self._publish(whole)
                self._publish_topics(of_topics)
            self._record.save(self._lake.store)
            self._published_at = time.monotonic()

    def prune(self) -> None:
        """The features of labelled videos stay. So does a video that an unfinished file may be under a new name."""
        unfinished = (task for task in self._tasks.values() if task.video_id not in self._settled)
        spared = self._settled.union(*(task.same_size_videos for task in unfinished))
        if gone := [
            row for each in self._plan.to_prune if each not in spared and (row := self._plan.known.whole(each))
        ]:
            labelled = labelled_content_ids(self._lake)
            rows = [
                row_after_removal(row, "The file is gone.", *self._now, keeps_features=row["content_id"] in labelled)
                for row in gone
            ]
            self._commit(rows, [], [row["video_id"] for row in rows])
            self._record.pruned += len(rows)
        if self._plan.versions.settings.sources.prune:
            unlabelled = kept_in_vain(self._plan.known.table, partial(labelled_content_ids, self._lake))
            if rows := [without_content(row) for row in unlabelled if row["video_id"] not in self._tasks]:
                self._commit(rows, [], [])

    @property
    def _now(self) -> tuple[str, datetime]:
        return self._publisher.run_id, datetime.now(UTC)

    @cached_property
    def _footages(self) -> "Footages":
        from sizzle.lake.copies.footages import COLUMNS, Footages, stored_signals

        known = self._plan.known.table.filter(pc.field("status") != "deleted").select(COLUMNS)
        features = FeatureStore(self._lake.store, self._plan.versions.spaces)
        return Footages(known.to_pylist(), partial(stored_signals, features))

    def _gate(self, outcomes: list[Outcome]) -> list[Outcome]:
        """A video that fails a gate has a setback."""
        if finished := _finished(outcomes):
            from sizzle_pipelines.gates.checks import check_features, check_tables

            vitals = pa.Table.from_pylist([row for each in finished for row in each.vitals], FEATURE_VITALS)
            outcomes = self._after(check_features(vitals), outcomes)
        if finished := _finished(outcomes):
            spreads = {each.video_id: each.moments.cue_spread for each in finished if each.moments}
            tables = _tables(list(map(self._row, finished)), finished)
            outcomes = self._after(check_tables(tables, self._plan.versions.spaces.clip_s, spreads), outcomes)
        return outcomes

    def _gate_topics(self, outcomes: list[Outcome]) -> list[Outcome]:
        if finished := _finished(outcomes):
            from sizzle_pipelines.gates.checks import check_tables

            tables = _tables([each.row for each in finished], finished)
            outcomes = self._after(check_tables(tables, self._plan.versions.spaces.clip_s, {}), outcomes)
        return outcomes

    def _after(self, report: "GateReport", outcomes: list[Outcome]) -> list[Outcome]:
        self._record.gates[report.gate] = self._record.gates.get(report.gate, True) and report.passed
        report.enforce(self._lake.store, self._publisher.run_id)
        causes = report.set_aside
        return [
            Setback(each.video_id, "bad_file", causes[each.video_id]) if each.video_id in causes else each
            for each in outcomes
        ]

    def _publish(self, outcomes: list[Outcome]) -> None:
        rows = list(map(self._row, outcomes))
        for outcome, row in zip(outcomes, rows, strict=True):
            if isinstance(outcome, Finished):
                row["footage_id"] = self._footages.identify(row)
        renamed = {
            old["video_id"]: row_after_removal(old, f"{RENAMED_TO}{each.row['uri']}.", *self._now)
            for each in _finished(outcomes)
            if (old := self._history(each).renamed_from)
        }
        settled = [each.video_id for each in outcomes if isinstance(each, Finished) or each.cause == "bad_file"]
        self._commit([*rows, *renamed.values()], _finished(outcomes), settled)
        self._settled.update(settled, renamed)
        for outcome, row in zip(outcomes, rows, strict=True):
            self._record.count(row, outcome if isinstance(outcome, Setback) else None)

    def _publish_topics(self, outcomes: list[Outcome]) -> None:
        """Only the topic tables change. A setback leaves the earlier rows, so the next run tries again."""
        if finished := _finished(outcomes):
            none = {name: TABLES[name].empty_table() for name in TOPIC_TABLES}
            self._publisher.amend(none | _tables([each.row for each in finished], finished))
        for outcome in outcomes:
            # A video that was found under a new name meanwhile has lost its features, which is no failure.
            setback = outcome if isinstance(outcome, Setback) and outcome.video_id not in self._settled else None
            self._record.count(self._plan.known.brief[outcome.video_id], setback)

    def _history(self, outcome: Outcome) -> History:
        known, task = self._plan.known, self._tasks.get(outcome.video_id)
        history = History(known.whole(outcome.video_id), task.file if task else None)
        if task and isinstance(outcome, Finished) and not (history.was_usable and history.is_unchanged):
            for video_id, content_id in task.same_size_videos.items():
                if content_id == outcome.row["content_id"] and video_id in self._plan.vanished:
                    return History(history.previous, task.file, known.whole(video_id))
        return history

    def _row(self, outcome: Outcome) -> Row:
        history, versions = self._history(outcome), self._plan.versions
        if isinstance(outcome, Setback):
            return row_after_setback(history, outcome, *self._now)
        row = outcome.row | {"scoring_version": versions.scoring if outcome.moments else None}
        if history.file:
            token = self._tasks[outcome.video_id].redo or (history.previous and redoing.token_of(history.previous))
            row["features_version"] = redoing.with_token(versions.features(history.file.sidecars), token or "")
        return row_after_success(history, row, *self._now)

    def _commit(self, rows: list[Row], finished: list[Finished], settled: list[str]) -> None:
        """The rows go last. If the run dies before them, the next one finds these videos still to do."""
        self._publisher.check_hold()
        clear_staging(self._lake, settled)
        self._remove_unwanted_files(rows)
        if changed := [row for row in rows if row != self._plan.known.whole(row["video_id"])]:
            self._remove_from_other_shards(changed)
            self._publisher.publish(_tables(changed, finished))

    def _remove_from_other_shards(self, rows: list[Row]) -> None:
        """A video that waited past the end of a month. It had no rows but the one that said so."""
        earlier = ((row, self._plan.known.whole(row["video_id"])) for row in rows)
        if video_ids := [row["video_id"] for row, old in earlier if old and shard_of(old) != shard_of(row)]:
            self._publisher.remove(video_ids)

    def _remove_unwanted_files(self, rows: list[Row]) -> None:
        """The features of videos that have failed for good or gone, and a changed or redone file's earlier ones."""
        known, store = self._plan.known.brief, self._lake.store
        dropped = [row["video_id"] for row in rows if not row["visual_space"] and not row["retry"]]
        changed = [
            row["video_id"] for row in rows if row["content_id"] != known.get(row["video_id"], row)["content_id"]
        ]
        redone = [row for row in rows if (task := self._tasks.get(row["video_id"])) and task.redo and not row["retry"]]
        changed += [row["video_id"] for row in redone]
        for kind in KINDS if dropped or changed else ():
            for space in list(store.folders(f"{FEATURES}/{kind}")):
                unwanted = dropped if space == self._plan.versions.spaces.of(kind) else dropped + changed
                self._lake.delete(f"{FEATURES}/{kind}/{space}/{video_id}.parquet" for video_id in unwanted)
        self._lake.delete(map(reel_path, dropped))


def _finished(outcomes: Iterable[Outcome]) -> list[Finished]:
    return [outcome for outcome in outcomes if isinstance(outcome, Finished)]


def _tables(videos: list[Row], finished: list[Finished]) -> dict[str, pa.Table]:
    parts = {name: [each.tables[name] for each in finished if name in each.tables] for name in TABLES}
    tables = {name: pa.concat_tables(each).combine_chunks() for name, each in parts.items() if each}
    return tables | {"videos": pa.Table.from_pylist(videos, VIDEOS)}
