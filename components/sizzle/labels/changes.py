"""How new labels meet those that a lake already has, and what differs afterwards."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sizzle.errors import UsageError
from sizzle.labels.schema import JUDGE, VIDEO_COLUMNS, folded, in_order, label_table
from sizzle.labels.splits import Member, assign_splits

Key = tuple[str, str | None, str | None, str]  # Content, topic, annotator and kind.


@dataclass(frozen=True)
class Change:
    """The labels of one video, topic, annotator and kind, where they differ. Each is (start_s, end_s, score)."""

    video: str
    annotator: str | None
    kind: str
    added: list[tuple[float, float, float | None]]
    removed: list[tuple[float, float, float | None]]
    topic: str | None = None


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
    """`new` replaces the labels of each video, topic, annotator and kind that it names.

    A judgement replaces only those of much the same stretch. A category, split or group holds for the whole video,
    and stays where `new` leaves it blank.
    """
    old_rows, new_rows = old.to_pylist(), new.to_pylist()
    videos: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for row in old_rows + new_rows:
        videos[row["content_id"]] |= {key: row[key] for key in ("name", *VIDEO_COLUMNS) if row[key]}
    assigned = {(row["topic"], row["content_id"]): row["assigned_split"] for row in old_rows}
    replacing = defaultdict(list)
    for row in new_rows:
        replacing[_key(row)].append(row)

    def is_replaced(row: dict[str, Any]) -> bool:
        if row["annotator"] != JUDGE:
            return _key(row) in replacing
        return any(_are_much_the_same(row, new) for new in replacing.get(_key(row | {"kind": "reviewed"}), ()))

    rows = [row for row in old_rows if not is_replaced(row)] + new_rows
    by_topic = defaultdict(list)
    for row in rows:
        earlier = row["assigned_split"] or assigned.get((row["topic"], row["content_id"]))
        by_topic[row["topic"]].append(row | videos[row["content_id"]] | {"assigned_split": earlier})
    table = label_table(row for own in by_topic.values() for row in _with_splits(own))
    _check_spellings(table)
    return in_order(table)


def _are_much_the_same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether two stretches share over half of what they cover together."""
    starts_s, ends_s = ((one[key], other[key]) for key in ("start_s", "end_s"))
    return 2 * (min(ends_s) - max(starts_s)) > max(ends_s) - min(starts_s)


def _with_splits(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The rows of one topic. Each topic's videos are dealt out apart, so that a few of them fill every split."""
    marks = [row for row in rows if row["kind"] != "reviewed" and row["score"] != 0]
    watched = {_place(row) for row in rows if row["kind"] == "reviewed"}
    marked = {row["content_id"] for row in marks if _place(row) not in watched}  # A judgement ranks nothing.
    splits = assign_splits(
        Member(
            content_id,
            video["name"],
            category=video["category"],
            group=video["group"],
            given=video["split"],
            assigned=video["assigned_split"],
            has_positives=content_id in marked,
        )
        for content_id, video in {row["content_id"]: row for row in rows}.items()
    )
    return [row | {"assigned_split": splits[row["content_id"]]} for row in rows]


def difference(before: pa.Table, after: pa.Table) -> Difference:
    before_rows, after_rows = before.to_pylist(), after.to_pylist()
    was, now = _stretches(before_rows), _stretches(after_rows)
    video_was, video_now = ({_key(row)[:2]: row for row in rows} for rows in (before_rows, after_rows))
    names = {row["content_id"]: row["name"] for row in before_rows + after_rows}
    changes = [
        Change(
            names[key[0]],
            *key[2:],
            topic=key[1],
            added=[stretch for stretch in now[key] if stretch not in was[key]],
            removed=[stretch for stretch in was[key] if stretch not in now[key]],
        )
        for key in list(now | was)
        if now[key] != was[key]
    ]
    moves = dict.fromkeys(
        Move(row["name"], key.removeprefix("assigned_"), video_was[video][key], row[key])
        for video, row in video_now.items()
        for key in ("category", "assigned_split", "group")
        if video in video_was and video_was[video][key] != row[key]
    )
    return Difference(changes, list(moves), sum(len(now[key].keys() & was[key].keys()) for key in list(now)))


def _check_spellings(labels: pa.Table) -> None:
    """Taken as two, `Sam` and `sam` would have to agree, and a group's videos could land in different splits."""
    for column in ("annotator", "category", "group"):
        spellings: dict[str, str] = {}
        for text in labels[column].unique().drop_null().to_pylist():
            if (other := spellings.setdefault(folded(text), text)) != text:
                raise UsageError(
                    f"No labels were added: the {column} would be spelled both {other!r} and {text!r}. Use one "
                    "spelling, in the file and in the lake's earlier labels."
                )


def _place(row: dict[str, Any]) -> tuple[Any, ...]:
    return row["content_id"], row["annotator"], row["start_s"], row["end_s"]


def _key(row: dict[str, Any]) -> Key:
    return row["content_id"], row["topic"], row["annotator"], row["kind"]


def _stretches(rows: list[dict[str, Any]]) -> defaultdict[Key, dict[Any, None]]:
    """The labels of each video, topic, annotator and kind, as ordered sets."""
    stretches: defaultdict[Key, dict[Any, None]] = defaultdict(dict)
    for row in rows:
        stretches[_key(row)][row["start_s"], row["end_s"], row["score"]] = None
    return stretches
