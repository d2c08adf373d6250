"""How new labels meet those that a lake already has, and what differs afterwards."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sizzle.errors import UsageError
from sizzle.labels.schema import VIDEO_COLUMNS, in_order, label_table
from sizzle.labels.splits import Member, assign_splits


@dataclass(frozen=True)
class Change:
    """The labels of one video, annotator and kind, where they differ. Each is (start_s, end_s, score)."""

    video: str
    annotator: str | None
    kind: str
    added: list[tuple[float, float, float | None]]
    removed: list[tuple[float, float, float | None]]


@dataclass(frozen=True)
class Move:
    """A video that was labelled before, and now has another category, split or group."""

    video: str
    column: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Difference:
    changes: list[Change]
    moves: list[Move]
    unchanged: int

    @property
    def added(self) -> int:
        return sum(len(change.added) for change in self.changes)

    @property
    def removed(self) -> int:
        return sum(len(change.removed) for change in self.changes)


def merged(old: pa.Table, new: pa.Table) -> pa.Table:
    """`new` replaces the labels of each video, annotator and kind that it names.

    A category, split or group holds for the whole video, and stays where `new` leaves it blank.
    """
    old_rows, new_rows = old.to_pylist(), new.to_pylist()
    videos: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for row in old_rows + new_rows:
        videos[row["content_id"]] |= {key: row[key] for key in ("name", *VIDEO_COLUMNS, "assigned_split") if row[key]}
    replaced = set(map(_key, new_rows))
    rows = [row for row in old_rows if _key(row) not in replaced] + new_rows
    marked = {row["content_id"] for row in rows if row["kind"] != "reviewed" and row["score"] != 0}
    splits = assign_splits(
        Member(
            content_id,
            video["name"],
            category=video.get("category"),
            group=video.get("group"),
            given=video.get("split"),
            assigned=video.get("assigned_split"),
            has_positives=content_id in marked,
        )
        for content_id, video in videos.items()
    )
    table = label_table(row | videos[row["content_id"]] | {"assigned_split": splits[row["content_id"]]} for row in rows)
    _check_spellings(table)
    return in_order(table)


def difference(before: pa.Table, after: pa.Table) -> Difference:
    before_rows, after_rows = before.to_pylist(), after.to_pylist()
    was, now = _stretches(before_rows), _stretches(after_rows)
    video_was, video_now = ({row["content_id"]: row for row in rows} for rows in (before_rows, after_rows))
    names = {content_id: row["name"] for content_id, row in (video_was | video_now).items()}
    changes = [
        Change(
            names[key[0]],
            *key[1:],
            added=[stretch for stretch in now[key] if stretch not in was[key]],
            removed=[stretch for stretch in was[key] if stretch not in now[key]],
        )
        for key in list(now | was)
        if now[key] != was[key]
    ]
    moves = [
        Move(row["name"], key.removeprefix("assigned_"), video_was[content_id][key], row[key])
        for content_id, row in video_now.items()
        for key in ("category", "assigned_split", "group")
        if content_id in video_was and video_was[content_id][key] != row[key]
    ]
    return Difference(changes, moves, sum(len(now[key].keys() & was[key].keys()) for key in list(now)))


def _check_spellings(labels: pa.Table) -> None:
    """Taken as two, `Sam` and `sam` would have to agree, and a group's videos could land in different splits."""
    for column in ("annotator", "category", "group"):
        spellings: dict[str, str] = {}
        for text in labels[column].unique().drop_null().to_pylist():
            if (other := spellings.setdefault(" ".join(text.casefold().split()), text)) != text:
                raise UsageError(
                    f"No labels were added: the {column} would be spelled both {other!r} and {text!r}. Use one "
                    "spelling, in the file and in the lake's earlier labels."
                )


def _key(row: dict[str, Any]) -> tuple[str, str | None, str]:
    return row["content_id"], row["annotator"], row["kind"]


def _stretches(rows: list[dict[str, Any]]) -> defaultdict[tuple[str, str | None, str], dict[Any, None]]:
    """The labels of each video, annotator and kind, as ordered sets."""
    stretches: defaultdict[tuple[str, str | None, str], dict[Any, None]] = defaultdict(dict)
    for row in rows:
        stretches[_key(row)][row["start_s"], row["end_s"], row["score"]] = None
    return stretches
