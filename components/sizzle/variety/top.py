"""The top N moments of many videos. Exports, search and the report all choose by this rule."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice

from sizzle.lake.schemas import Row

DISCOUNT = 0.7  # A moment's score counts this much less for each better moment of its video.
VIDEO_COLUMNS = ("video_id", "uri", "content_id", "footage_id", "has_audio", "height", "size_bytes")  # Those read here.


def footage_of(video: Row) -> str:
    """What a video shares with its copies. Rows from before `footage_id` tell only of exact copies."""
    return video.get("footage_id") or video["content_id"] or video["video_id"]


def copies_by_footage(videos: Iterable[Row]) -> dict[str, list[Row]]:
    """The best of each comes first: one with sound, then the tallest picture, then the largest file."""

    def flaws(video: Row) -> tuple:
        lacks = not video["has_audio"], -(video["height"] or 0), -(video["size_bytes"] or 0)
        return *lacks, len(video["uri"]), video["uri"]  # An exact copy tends to have the longer name.

    copies: dict[str, list[Row]] = {}
    for video in sorted(videos, key=flaws):
        copies.setdefault(footage_of(video), []).append(video)
    return copies


def in_turn(
    moments: Sequence[Row],
    videos: Mapping[str, Row],
    discount: float = DISCOUNT,
    is_usable: Callable[[Row], bool] = lambda _: True,
) -> Iterator[Row]:
    """`moments` in the order in which they enter a top N. Of copies, only the best usable one gives any.

    Each has a `video_id`, which is a key of `videos`, and a `score` of 0 or more. `is_usable` is asked of a video at
    most once, and only when its turn comes.
    """
    copies = copies_by_footage(videos[video_id] for video_id in {moment["video_id"] for moment in moments})

    @cache
    def best_copy(footage: str) -> Row | None:
        return next(filter(is_usable, copies[footage]), None)

    better, turns = Counter[str](), []
    for moment in _best_first(moments):
        turns.append((moment["score"] * discount ** better[moment["video_id"]], moment))
        better[moment["video_id"]] += 1
    for _, moment in sorted(turns, key=lambda turn: -turn[0]):
        if (best := best_copy(footage_of(videos[moment["video_id"]]))) and best["video_id"] == moment["video_id"]:
            yield moment


def top_moments(
    moments: Sequence[Row],
    videos: Mapping[str, Row],
    count: int,
    discount: float = DISCOUNT,
    is_usable: Callable[[Row], bool] = lambda _: True,
) -> list[Row]:
    """The first `count` of `in_turn`, best first."""
    return _best_first(islice(in_turn(moments, videos, discount, is_usable), count))


def _best_first(moments: Iterable[Row]) -> list[Row]:
    return sorted(moments, key=lambda moment: -moment["score"])
