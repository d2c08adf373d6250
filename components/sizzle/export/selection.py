"""Which moments an export holds."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from sizzle.errors import UsageError
from sizzle.lake.ids import highlight_id_of
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.lake.video_rows import Highlighted, with_highlights
from sizzle.topics.store import topic_named
from sizzle.variety.top import DISCOUNT, in_turn, top_moments

log = logging.getLogger(__name__)
USUAL_TOP = 10
SHORTEST_CUT_S = 1.0


class Moment(NamedTuple):
    video: Row
    row: Row  # With the columns of `highlights`.

    @property
    def start_s(self) -> float:
        return self.row["start_s"]

    @property
    def end_s(self) -> float:
        return self.row["end_s"]


@dataclass(frozen=True)
class Selection:
    """Highlights in general, unless one of `topic`, `search` and `ids` is given."""

    top: int | None = None
    topic: str | None = None
    search: str | None = None
    ids: Sequence[str] = ()
    length_s: float | None = None  # As many of the best as fill this long.

    def __post_init__(self) -> None:
        if (self.topic is not None) + (self.search is not None) + bool(self.ids) > 1:
            raise UsageError("Give only one of --topic, --search and --id.")
        if self.ids and (self.top is not None or self.length_s is not None):
            raise UsageError("--id names the very moments, so it takes no --top or --length.")
        if self.top is not None and self.top < 1:
            raise UsageError("--top is at least 1.")
        if self.length_s is not None and not 1 <= self.length_s < math.inf:
            raise UsageError("--length is at least 1 second.")

    @property
    def is_one_list(self) -> bool:
        """Whether it ranks the moments of all videos together, rather than taking all of each."""
        return bool(self.top or self.search is not None or self.ids or self.length_s)

    @property
    def title(self) -> str:
        what = f"search {self.search}" if self.search else f"topic {self.topic}" if self.topic else ""
        if self.length_s:
            return f"{what or 'best'} {self.length_s:g}s"
        return what or ("chosen" if self.ids else f"top {self.top}")


def candidates(lake: Lake, videos: Sequence[Row], selection: Selection) -> list[Highlighted]:
    """Each video's moments of the kind that is asked for."""
    if selection.search is not None:
        return _found_by_search(lake, videos, selection)
    if selection.topic is not None:
        name, found = topic_named(lake, selection.topic).name, with_highlights(lake, videos, "topic_highlights")
        of_topic = ((each.video, [row for row in each.highlights if row["topic"] == name]) for each in found)
        return [Highlighted(video, rows) for video, rows in of_topic if rows]
    if not selection.ids:
        return with_highlights(lake, videos)
    owners = {each.partition("-")[0] for each in selection.ids}
    videos = [video for video in videos if video["video_id"] in owners]
    found = [*with_highlights(lake, videos, "topic_highlights"), *with_highlights(lake, videos)]
    known = {row["highlight_id"] for each in found for row in each.highlights}
    if unknown := [each for each in selection.ids if each not in known]:
        raise UsageError(
            f"The chosen videos have no highlight {unknown[0]!r}. --id takes a `highlight_id` of the tables, "
            "and scoring again can change those."
        )
    return found


def _found_by_search(lake: Lake, videos: Sequence[Row], selection: Selection) -> list[Highlighted]:
    """Their `rank` is their place among all results."""
    from sizzle.search.search import MOST_MOMENTS, search

    filling = selection.length_s and min(math.ceil(selection.length_s / SHORTEST_CUT_S), MOST_MOMENTS)
    by_id = {video["video_id"]: video for video in videos}
    moments = search(lake, selection.search, selection.top or int(filling or USUAL_TOP), video_ids=by_id)
    found: dict[str, Highlighted] = {}
    for rank, row in enumerate(moments.to_pylist(), 1):
        video, highlight_id = by_id[row["video_id"]], highlight_id_of(row["video_id"], row["start_s"], row["end_s"])
        row |= {"highlight_id": highlight_id, "rank": rank, "reasons": [], "model": "search", "run_id": video["run_id"]}
        found.setdefault(row["video_id"], Highlighted(video, [])).highlights.append(row)
    return list(found.values())


def ranked(found: Sequence[Highlighted], selection: Selection, is_usable: Callable[[Row], bool]) -> list[Moment]:
    """The one list, in the order in which it plays. Where a video is not usable, the next best takes its place."""
    videos = {each.video["video_id"]: each.video for each in found}
    rows = [row for each in found for row in each.highlights]
    if len(models := sorted({row["model"] for row in rows})) > 1 and not selection.ids:
        log.warning("The scores of %s do not compare. `sizzle score` brings them to one.", " and ".join(models))
    discount = DISCOUNT if selection.search is None else 1  # A search has spread its moments already.
    if selection.ids:
        by_id = {row["highlight_id"]: row for row in rows}
        rows = [by_id[each] for each in dict.fromkeys(selection.ids) if each in by_id]
        rows = [row for row in rows if is_usable(videos[row["video_id"]])]
    elif selection.length_s:
        rows = [row for row in rows if videos[row["video_id"]]["has_video"]] or rows
        turns = in_turn(rows, videos, discount, is_usable)
        rows = _filling(selection.length_s, islice(turns, selection.top))
    else:
        rows = top_moments(rows, videos, selection.top or USUAL_TOP, discount, is_usable)
    return [Moment(videos[row["video_id"]], row) for row in rows]


def _filling(length_s: float, rows: Iterable[Row]) -> list[Row]:
    """The last keeps only its middle. The best video comes first, and each video's cuts are in their order of time."""
    by_video: dict[str, list[Row]] = {}
    for row in rows:
        spare_s = max(row["end_s"] - row["start_s"] - length_s, 0) / 2
        row = row | {"start_s": row["start_s"] + spare_s, "end_s": row["end_s"] - spare_s}
        by_video.setdefault(row["video_id"], []).append(row)
        if (length_s := length_s - (row["end_s"] - row["start_s"])) < SHORTEST_CUT_S:
            break
    return [row for own in by_video.values() for row in sorted(own, key=lambda row: row["start_s"])]
