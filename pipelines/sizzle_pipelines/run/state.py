"""What can become of a video in a run, and the row of `videos` that follows from it. All of this is pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Literal

import pyarrow as pa

from sizzle.ingest.discovery import SourceFile
from sizzle.ingest.rows import file_row
from sizzle.lake import redoing
from sizzle.lake.cleaning import without_content
from sizzle.lake.schemas import USABLE_STATUSES, Row

if TYPE_CHECKING:
    from sizzle.scoring import Moments
    from sizzle.topics.finding import TopicMoments

# Only `bad_file` is the file's own fault. After any other, the next run tries the file again.
Cause = Literal["bad_file", "temporary", "store_outage", "deferred"]


@dataclass(frozen=True)
class Stored:
    """A video whose features are in the lake, and whose rows are to be made again."""

    row: Row
    topics_only: bool = False  # Then its row of `videos`, and all its rows but those of topics, stay as they are.

    @property
    def video_id(self) -> str:
        return self.row["video_id"]


@dataclass(frozen=True)
class WindowDone:
    video_id: str
    index: int
    is_last: bool
    length_s: float


@dataclass(frozen=True)
class Finished:
    """A video with its features stored and, unless the command is `extract`, its rows made."""

    video_id: str
    row: Row  # Of `videos`, before `row_after_success`.
    vitals: list[Row]  # For the features gate.
    tables: dict[str, pa.Table]
    moments: "Moments | None"
    topics: Sequence["TopicMoments"] = ()


@dataclass(frozen=True)
class Setback:
    """It costs one video and no more."""

    video_id: str
    cause: Cause
    message: str

    @property
    def status(self) -> str:
        return "deferred" if self.cause == "deferred" else "failed"


Outcome = Finished | Setback


@dataclass(frozen=True)
class Cost:
    """What one call of a stage took."""

    stage: str
    cpu_s: float
    video_ids: Sequence[str]  # Those that it worked on, which share the cost.
    node: str | None = None


@dataclass(frozen=True)
class Expected:
    """Videos that have been probed, and how much of them is to be decoded."""

    videos: int
    media_s: float


Event = Finished | Setback | WindowDone | Cost | Expected


@dataclass(frozen=True)
class History:
    """What the lake knew of a video before this run, and what the listing says now."""

    previous: Row | None
    file: SourceFile | None = None  # None if only its stored features were used.
    renamed_from: Row | None = None

    @property
    def was_usable(self) -> bool:
        return self.previous is not None and self.previous["status"] in USABLE_STATUSES

    @property
    def is_unchanged(self) -> bool:
        return self.previous is not None and (not self.file or self.file.is_as_in(self.previous))

    @property
    def was_waiting(self) -> bool:
        """Whether it was seen, but could not be read. A row with no size stands in for a lost one."""
        previous = self.previous
        return bool(previous and previous["status"] in ("deferred", "failed") and previous["size_bytes"] is not None)

    def dated(self, run_id: str, now: datetime) -> Row:
        first_seen_at = (self.previous or self.renamed_from or {}).get("first_seen_at", now)
        return {"run_id": run_id, "processed_at": now, "first_seen_at": first_seen_at}


def row_after_success(history: History, row: Row, run_id: str, now: datetime) -> Row:
    """A row that keeps its `run_id` keeps its rows in the other tables, as after `extract` of an unchanged file."""
    # A delivery that had to wait is new on the night that it is read, or `--since 1d` would never show it.
    dates = (replace(history, previous=None) if history.was_waiting else history).dated(run_id, now)
    row = row | dates | {"error": row["defect"]}
    if history.previous and history.was_usable and history.is_unchanged and not row["model"]:
        row |= {name: history.previous[name] for name in ("run_id", "model", "summary_model")}
    return row


def row_after_setback(history: History, setback: Setback, run_id: str, now: datetime) -> Row:
    """Good rows are given up only for a file that has changed into a bad one."""
    previous, is_bad = history.previous, setback.cause == "bad_file"
    if previous and history.was_usable and (history.is_unchanged or not is_bad):
        note = "These rows are from an earlier run." if history.file else "These rows could not be scored again."
        return previous | {"error": f"{previous['defect'] or ''} {note} {setback.message}".strip(), "retry": True}
    assert history.file
    state = {"status": setback.status, "error": setback.message, "retry": not is_bad}
    if previous and history.is_unchanged and previous | state == previous:
        return previous
    return file_row(history.file) | history.dated(run_id, now) | state


def row_before_redo(previous: Row, token: str) -> Row:
    """It makes any later run decode the video. One that failed has no features, so it is simply tried again."""
    if previous["status"] in USABLE_STATUSES:
        return previous | {"features_version": redoing.with_token(redoing.OWED, token)}
    return previous | {"retry": previous["status"] != "deleted" or previous["retry"]}


def row_after_removal(previous: Row, why: str, run_id: str, now: datetime, *, keeps_features: bool = False) -> Row:
    """With `keeps_features`, the columns by which training reads them stay."""
    row = previous | {"model": None, "summary_model": None} if keeps_features else without_content(previous)
    return row | {"status": "deleted", "error": why, "run_id": run_id, "processed_at": now}
