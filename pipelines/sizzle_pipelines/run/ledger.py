"""Turning workers' results into published rows, batch by batch, behind the quality gates."""

import logging
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import pyarrow as pa

from sizzle.labels.store import labelled_content_ids
from sizzle.lake.features import KINDS, feature_folders, remove_features
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import TABLES, USABLE_STATUSES, VIDEOS, Row
from sizzle_pipelines.gates.vitals import FEATURE_VITALS
from sizzle_pipelines.run.leftovers import REELS, clear_staging
from sizzle_pipelines.run.plan import Plan, is_unchanged
from sizzle_pipelines.run.record import RunRecord
from sizzle_pipelines.run.results import Result, Setback
from sizzle_pipelines.run.rows import file_row
from sizzle_pipelines.run.versions import Versions

if TYPE_CHECKING:
    from sizzle_pipelines.gates.checks import GateReport

log = logging.getLogger(__name__)
MAX_BATCH_VIDEOS = 1000
MAX_BATCH_ROWS = 1_000_000
# One of these follows what else is wrong with a video that keeps its rows.
_NOT_READ = "These rows are from an earlier run."
_NOT_SCORED = "These rows could not be scored again."
_FILE_COLUMNS = (
    "video_id",
    "uri",
    "source",
    "name",
    "source_modified_at",
    "size_bytes",
    "source_version",
    "first_seen_at",
)


class Ledger:
    def __init__(self, lake: Lake, publisher: Publisher, versions: Versions, plan: Plan, record: RunRecord) -> None:
        self._lake, self._publisher, self._versions, self._record = lake, publisher, versions, record
        tasks = [*plan.to_read, *(task for task, _ in plan.to_defer)]
        self._unfinished = {task.file.video_id: task for task in tasks}
        self._files = {task.file.video_id: task.file for task in tasks}
        self._previous = {row["video_id"]: row for row in [*plan.to_score, *(task.previous for task in tasks)] if row}
        self._waiting: list[Result] = []
        self._waiting_rows, self._published_at = 0, time.monotonic()
        self._settled: set[str] = set()

    def add(self, result: Result) -> None:
        if result.final and result.video_id not in self._settled:
            self._settled.add(result.video_id)
            self._waiting.append(result)
            self._waiting_rows += sum(map(len, result.tables.values()))
        is_due = time.monotonic() - self._published_at > self._versions.settings.run.publish_every
        if is_due or len(self._waiting) >= MAX_BATCH_VIDEOS or self._waiting_rows >= MAX_BATCH_ROWS:
            self.publish()

    def publish(self) -> None:
        results, self._waiting, self._waiting_rows = self._waiting, [], 0
        if not results:
            return
        with self._record.timing("gates"):
            self._gate(results)
        with self._record.timing("publish"):
            good = [result for result in results if not result.setback]
            renamed = {old["video_id"]: (old, result) for result in good if (old := result.replaces)}
            videos = [self._video(result) for result in results]
            videos += [
                self._tombstone(old, f"Renamed to {self._files[new.video_id].uri}.") for old, new in renamed.values()
            ]
            # The rows go last. If the run dies before them, the next one finds these videos still to do.
            self._publisher.check_hold()
            clear_staging(
                self._lake.store, [each.video_id for each in results if not each.setback or each.setback.cause == "bad"]
            )
            self._remove_files(videos, renamed)
            if changed := [video for video in videos if video != self._previous.get(video["video_id"])]:
                self._publisher.publish(_tables(changed, good))
        self._settled.update(renamed)
        for result, video in zip(results, videos, strict=False):
            if not result.setback or result.setback.cause == "bad":
                self._unfinished.pop(result.video_id, None)
            self._record.count(video["uri"], result.setback, is_partial=video["status"] == "partial")
        self._record.save(self._lake.store)
        self._published_at = time.monotonic()

    def prune(self, rows: Iterable[Row]) -> None:
        """The features of labelled videos stay, and so do the columns that training reads them by."""
        # A renamed file that is still to be done needs the features under its old name.
        spared = self._settled | {each.row["video_id"] for task in self._unfinished.values() for each in task.namesakes}
        if not (rows := [row for row in rows if row["video_id"] not in spared]):
            return
        labelled, videos = labelled_content_ids(self._lake), []
        for row in rows:
            tombstone = self._tombstone(row, "The file is gone.")
            kept = {name: value for name, value in row.items() if tombstone[name] is None and "model" not in name}
            videos.append(tombstone | kept if row["content_id"] in labelled else tombstone)
        self._publisher.check_hold()
        clear_staging(self._lake.store, [row["video_id"] for row in rows])
        self._remove_files(videos, {video["video_id"] for video in videos if not video["visual_space"]})
        self._publisher.publish(_tables(videos, []))
        self._record.pruned += len(videos)

    def _gate(self, results: list[Result]) -> None:
        """Give a setback to each video that fails a gate."""
        if good := [result for result in results if not result.setback]:
            from sizzle_pipelines.gates.checks import check_features

            vitals = pa.Table.from_pylist([row for result in good for row in result.vitals], FEATURE_VITALS)
            self._heed(check_features(vitals), good)
        if good := [result for result in results if not result.setback]:
            from sizzle_pipelines.gates.checks import check_tables

            spreads = {result.video_id: result.cue_spread for result in good if result.cue_spread is not None}
            tables = _tables([self._video(result) for result in good], good)
            self._heed(check_tables(tables, self._versions.spaces.clip_s, spreads), good)

    def _heed(self, report: "GateReport", results: list[Result]) -> None:
        from sizzle_pipelines.gates.checks import GateError

        store, run_id = self._lake.store, self._publisher.run_id
        report.write_docs(store)
        self._record.gates[report.gate] = self._record.gates.get(report.gate, True) and report.passed
        if not report.passed:
            report.write_docs(store, run_id)
        if report.refusals:
            raise GateError(
                f"A batch of {len(results)} videos failed the {report.gate} gate, which expects that "
                f"{'; '.join(report.refusals)}. It was not published. See {store.uri_of(f'data_docs/{run_id}')}."
            )
        for result in results:
            if cause := report.set_aside.get(result.video_id):
                result.setback = Setback("bad", cause)

    def _video(self, result: Result) -> Row:
        """The video's next row. One that keeps its `run_id` keeps its rows in the other tables."""
        file, previous = self._files.get(result.video_id), self._previous.get(result.video_id)
        now = datetime.now(UTC)
        first_seen_at = (previous or result.replaces or {}).get("first_seen_at", now)
        fresh = {"run_id": self._publisher.run_id, "processed_at": now, "first_seen_at": first_seen_at}
        is_same_file = previous is not None and (not file or is_unchanged(file, previous))
        was_good = previous is not None and previous["status"] in USABLE_STATUSES
        if setback := result.setback:
            if previous and was_good and (setback.cause != "bad" or is_same_file):
                note = _NOT_READ if file else _NOT_SCORED
                error = f"{_without(note, previous['error']) or ''} {note} {setback.message}".strip()
                return previous | {"error": error, "retry": True}
            assert file
            status = "deferred" if setback.cause == "deferred" else "failed"
            verdict = {"status": status, "error": setback.message, "retry": setback.cause != "bad"}
            is_news = not previous or not is_same_file or previous | verdict != previous
            return file_row(file) | fresh | verdict if is_news or not previous else previous
        assert result.video
        video = result.video | fresh | {"scoring_version": self._versions.scoring if result.video["model"] else None}
        if file:
            video["features_version"] = self._versions.features(file.sidecar)
        else:
            video["error"] = _without(_NOT_SCORED, video["error"])
        if previous and was_good and is_same_file and not video["model"]:
            video |= {name: previous[name] for name in ("run_id", "model", "summary_model")}
        return video

    def _tombstone(self, video: Row, why: str) -> Row:
        made = {"status": "deleted", "error": why, "run_id": self._publisher.run_id, "processed_at": datetime.now(UTC)}
        return dict.fromkeys(VIDEOS.names) | {name: video[name] for name in _FILE_COLUMNS} | made

    def _remove_files(self, videos: list[Row], gone: Iterable[str]) -> None:
        """Remove the features of videos that have failed or gone, and those of a changed file's earlier content."""
        store, spaces = self._lake.store, self._versions.spaces
        dropped = {
            *gone,
            *(video["video_id"] for video in videos if video["status"] == "failed" and not video["retry"]),
        }
        changed = [
            video["video_id"]
            for video in videos
            if (old := self._previous.get(video["video_id"])) and old["source_version"] != video["source_version"]
        ]
        if dropped or changed:
            folders = set(feature_folders(store))
            remove_features(store, dropped, folders)
            remove_features(store, changed, folders - {f"features/{kind}/{spaces.of(kind)}" for kind in KINDS})
            store.delete(f"{REELS}/{video_id}.mp4" for video_id in dropped)


def _without(note: str, error: str | None) -> str | None:
    return (error or "").partition(note)[0].strip() or None


def _tables(videos: list[Row], results: list[Result]) -> dict[str, pa.Table]:
    parts = {name: [result.tables[name] for result in results if name in result.tables] for name in TABLES}
    tables = {name: pa.concat_tables(each).combine_chunks() for name, each in parts.items() if each}
    return tables | {"videos": pa.Table.from_pylist(videos, VIDEOS)}
