"""Removing what a lake no longer needs."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from sizzle.lake.kinds import KINDS
from sizzle.lake.lake import Lake
from sizzle.lake.layout import FEATURES, REELS, STAGING, SUMMARIES, reel_path, summary_path_of
from sizzle.lake.lock import LEASE_S
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import VIDEOS, Row
from sizzle.lake.storage import Entry

_OF_A_PRUNED_VIDEO = [
    "video_id",
    "uri",
    "source",
    "name",
    "status",
    "error",
    "source_modified_at",
    "size_bytes",
    "source_version",
    "first_seen_at",
    "processed_at",
    "run_id",
]


@dataclass(frozen=True)
class Cleaned:
    files: dict[str, int]  # By folder.
    size_bytes: int


def clean(lake: Lake, labelled: Callable[[], set[str]], *, dry_run: bool = False, lease_s: float = LEASE_S) -> Cleaned:
    """Remove superseded features, summaries and reels that no row names, and unfinished work.

    `labelled` gives the `content_id`s that have labels. Other pruned videos lose their features too.
    """
    with nullcontext() if dry_run else Publisher(lake, lease_s) as publisher:
        released = kept_in_vain(lake.read("videos"), labelled)
        leftovers = _leftovers(lake, {row["video_id"] for row in released})
        if publisher:
            if released:
                publisher.publish({"videos": pa.Table.from_pylist(list(map(without_content, released)), VIDEOS)})
            lake.delete(entry.path for entry in leftovers)
    folders = Counter(sorted(entry.path.partition("/")[0] for entry in leftovers))
    return Cleaned(dict(folders), sum(entry.size_bytes for entry in leftovers))


def kept_in_vain(videos: pa.Table, labelled: Callable[[], set[str]]) -> list[Row]:
    """The pruned videos that kept their features, words included, for labels that they no longer have."""
    rows = videos.filter((pc.field("status") == "deleted") & pc.field("content_id").is_valid()).to_pylist()
    content_ids = labelled() if rows else set()
    return [row for row in rows if row["content_id"] not in content_ids]


def without_content(video: Row) -> Row:
    """A pruned video's row with only what a listing tells."""
    return {name: video[name] if name in _OF_A_PRUNED_VIDEO else None for name in VIDEOS.names}


def named_summaries(lake: Lake) -> set[str]:
    """The paths of those that a row names."""
    parts = lake.parts("summary_segments", ["summary_uri"])
    return {summary_path_of(uri) for part in parts for uri in part["summary_uri"].unique().to_pylist()}


def clear_staging(lake: Lake, video_ids: Collection[str]) -> None:
    staged = set(lake.store.folders(STAGING)).intersection(video_ids)
    lake.delete(entry.path for video_id in staged for entry in lake.own_files(f"{STAGING}/{video_id}"))


def _leftovers(lake: Lake, released: Collection[str]) -> list[Entry]:
    """A video that has not yet been brought to the lake's present spaces keeps all its features."""
    videos = lake.read("videos", ["video_id", "visual_space", "audio_space", "model", "retry"])
    videos = videos.filter(~pc.field("video_id").isin(pa.array(list(released), pa.string())))
    entries = [entry for folder in (FEATURES, SUMMARIES, REELS, STAGING) for entry in lake.own_files(folder)]
    held = {entry.path for entry in entries}
    # Reels that are no longer made would show earlier highlights.
    scored = videos.filter(pc.field("model").is_valid())["video_id"].to_pylist()
    needed = set(map(reel_path, scored if lake.record.settings.get("reels") else []))
    behind = set(videos.filter(pc.field("retry"))["video_id"].to_pylist())
    for video in videos.filter(pc.field("visual_space").is_valid()).to_pylist():
        paths = {kind: lake.features.path(kind, video["video_id"]) for kind in KINDS}
        needed.update(paths.values())
        in_spaces = (video["visual_space"], video["audio_space"]) == (lake.spaces.visual, lake.spaces.audio)
        if not in_spaces or paths["words"] not in held:
            behind.add(video["video_id"])
    needed |= named_summaries(lake)
    needed.update(path for path in held if path.rpartition("/")[2].removesuffix(".parquet") in behind)
    return [entry for entry in entries if entry.path not in needed]
