"""Each video's published rows, gathered from the tables."""

import difflib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sizzle.errors import UsageError
from sizzle.lake.lake import Lake, bucket_of
from sizzle.lake.schemas import TABLES, Row

BATCH_VIDEOS = 500  # Their clips and words are in memory together.
_COLUMNS = {
    "clips": ["start_s", "end_s", "score", "sentinel_attention"],
    "highlights": ["start_s", "end_s", "rank", "score", "reasons", "text"],
    "summary_segments": ["start_s", "end_s", "rate", "summary_uri"],
    "words": ["start_s", "end_s", "written", "origin", "pos_weight"],
}


@dataclass(frozen=True)
class VideoRows:
    """Each in order of time."""

    video: Row
    clips: pa.Table
    highlights: list[Row]
    segments: list[Row]
    words: pa.Table
    is_whole: bool  # False if a run was replacing the rows as they were read.


@dataclass(frozen=True)
class Highlighted:
    video: Row
    highlights: list[Row]  # In order of time.

    @property
    def is_whole(self) -> bool:
        return all(each["run_id"] == self.video["run_id"] for each in self.highlights)


def listed_videos(lake: Lake) -> list[Row]:
    """All but the pruned, by name."""
    videos = lake.read("videos").filter(pc.field("status") != "deleted")
    return videos.sort_by([("name", "ascending"), ("uri", "ascending")]).to_pylist()


def select_videos(
    lake: Lake, patterns: Sequence[str] = (), since: datetime | None = None, modified_since: datetime | None = None
) -> list[Row]:
    """Each pattern is a name or URI, or else has wildcards. Without any, every video is taken.

    `since` goes by when a video came to the lake, since a file that is delivered today may bear any date.
    """
    videos = listed_videos(lake)
    chosen = set()
    for pattern in patterns:
        found = [each for each in videos if pattern in (each["name"], each["uri"])]
        found = found or [each for each in videos if any(fnmatchcase(each[key], pattern) for key in ("name", "uri"))]
        if not found:
            nearest = difflib.get_close_matches(pattern, [each["name"] for each in videos], n=1, cutoff=0)
            raise UsageError(f"No video matches {pattern!r}." + "".join(f" The nearest is {n!r}." for n in nearest))
        chosen |= {each["video_id"] for each in found}
    return [
        each
        for each in videos
        if (not patterns or each["video_id"] in chosen)
        and (not since or each["first_seen_at"] >= since)
        and (not modified_since or (each["source_modified_at"] or each["first_seen_at"]) >= modified_since)
    ]


def with_highlights(lake: Lake, videos: Sequence[Row], table: str = "highlights") -> list[Highlighted]:
    """Those of `videos` that have any in `table`, which may also be `topic_highlights`."""
    tables = _by_video(lake, table, TABLES[table].names, videos) if videos else []
    return [Highlighted(video, rows.to_pylist()) for video, rows in zip(videos, tables, strict=True) if len(rows)]


def batches_of_rows(lake: Lake, videos: Iterable[Row]) -> Iterator[list[VideoRows]]:
    """A batch is of videos that share their files in the tables."""

    def bucket(video: Row) -> int:
        return bucket_of(video["video_id"])

    for _, group in itertools.groupby(sorted(videos, key=bucket), bucket):
        while batch := list(itertools.islice(group, BATCH_VIDEOS)):
            tables = (_by_video(lake, name, ["video_id", "run_id", *kept], batch) for name, kept in _COLUMNS.items())
            yield [_joined(*each) for each in zip(batch, *tables, strict=True)]


def _by_video(lake: Lake, table: str, columns: Sequence[str], videos: Sequence[Row]) -> list[pa.Table]:
    ids = [video["video_id"] for video in videos]
    rows = lake.read(table, columns, ids)
    owners = pc.index_in(rows["video_id"], pa.array(ids)).to_numpy()
    rows = rows.take(np.lexsort((rows["start_s"].to_numpy(), owners)))
    edges = np.append(0, np.bincount(owners, minlength=len(ids)).cumsum())
    return [rows.slice(first, stop - first) for first, stop in itertools.pairwise(edges)]


def _joined(video: Row, clips: pa.Table, highlights: pa.Table, segments: pa.Table, words: pa.Table) -> VideoRows:
    runs = {rows["run_id"][0].as_py() for rows in (clips, highlights, segments, words) if len(rows)}
    is_whole = runs <= {video["run_id"]} and bool(len(clips) or not video["model"])
    if not is_whole:
        clips, highlights, segments, words = (rows.slice(0, 0) for rows in (clips, highlights, segments, words))
    return VideoRows(video, clips, highlights.to_pylist(), segments.to_pylist(), words, is_whole)
