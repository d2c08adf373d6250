"""The pages of the best moments across videos: one for highlights in general, and one for each topic."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.cache import digest
from sizzle.lake.lake import Lake
from sizzle.lake.layout import REPORT
from sizzle.lake.schemas import Row
from sizzle.report.templating import templates
from sizzle.report.tiles import Tile
from sizzle.topics.store import topics_of
from sizzle.variety.top import in_turn

TOP = 20
NIGHTS = 7
CANDIDATE_VIDEOS = 250  # A top N is chosen from the best highlights of at least so many.
_COLUMNS = ["video_id", "rank", "start_s", "end_s", "score", "reasons", "text"]


@dataclass(frozen=True)
class _Period:
    day: date | None  # In UTC, on which a run first saw its videos. None for all days.
    videos: int
    tiles: list[Tile]


def best_path(topic: str | None) -> str:
    return f"{REPORT}/best.html" if topic is None else f"{REPORT}/topic-{digest(topic)}.html"


def best_pages(
    videos: Sequence[Row], highlights: Mapping[str | None, pa.Table], tile_of: Callable[[Row, Row], Tile]
) -> Iterator[tuple[str, bytes]]:
    """Paths and pages. `highlights` are by topic, and `tile_of` takes a video and one of its highlights."""
    scored = {video["video_id"]: video for video in videos if video["model"]}
    days = sorted({video["first_seen_at"].date() for video in scored.values()}, reverse=True)
    by_day: dict[date | None, Mapping[str, Row]] = {
        day: {key: video for key, video in scored.items() if video["first_seen_at"].date() == day}
        for day in days[:NIGHTS]
    }
    if len(days) > 1:
        by_day[None] = scored
    paths = {topic: best_path(topic) for topic in highlights}
    for topic, rows in highlights.items():
        periods = [
            _Period(day, len(own), [tile_of(own[row["video_id"]], row) for row in best_moments(rows, own)])
            for day, own in by_day.items()
        ]
        page = templates().get_template("best.html").render(topic=topic, paths=paths, periods=periods, root=REPORT)
        yield paths[topic], page.encode()


def highlights_by_topic(lake: Lake) -> dict[str | None, pa.Table]:
    """None is highlights in general. A topic that was found nowhere has an empty table."""
    rows = lake.read("topic_highlights", ["topic", *_COLUMNS])
    of_topics = [(topic.name, rows.filter(pc.field("topic") == topic.name)) for topic in topics_of(lake)]
    return dict([(None, lake.read("highlights", _COLUMNS)), *of_topics])


def best_moments(highlights: pa.Table, videos: Mapping[str, Row], top: int = TOP) -> list[Row]:
    """In turn, not by score, so that the first few are already of several videos."""
    own = highlights.filter(pc.field("video_id").isin(pa.array(list(videos), pa.string())) & (pc.field("rank") <= top))
    order = pc.sort_indices(own, [("score", "descending"), ("video_id", "ascending"), ("rank", "ascending")])
    return list(islice(in_turn(own.take(order[: top * CANDIDATE_VIDEOS]).to_pylist(), videos), top))
