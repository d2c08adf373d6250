"""Removing what a lake no longer needs."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import pyarrow.compute as pc

from sizzle.lake.kinds import KINDS
from sizzle.lake.lake import Lake
from sizzle.lake.layout import FEATURES, REELS, STAGING, SUMMARIES, reel_path, summary_path_of
from sizzle.lake.lock import LEASE_S
from sizzle.lake.publishing import Publisher
from sizzle.lake.storage import Entry


@dataclass(frozen=True)
class Cleaned:
    files: dict[str, int]  # By folder.
    size_bytes: int


def clean(lake: Lake, *, dry_run: bool = False, lease_s: float = LEASE_S) -> Cleaned:
    """Remove superseded features, summaries and reels that no row names, and unfinished work."""
    if dry_run:
        leftovers = _leftovers(lake)
    else:
        with Publisher(lake, lease_s):
            leftovers = _leftovers(lake)
            lake.delete(entry.path for entry in leftovers)
    folders = Counter(sorted(entry.path.partition("/")[0] for entry in leftovers))
    return Cleaned(dict(folders), sum(entry.size_bytes for entry in leftovers))


def clear_staging(lake: Lake, video_ids: Collection[str]) -> None:
    staged = set(lake.store.folders(STAGING)).intersection(video_ids)
    lake.delete(entry.path for video_id in staged for entry in lake.own_files(f"{STAGING}/{video_id}"))


def _leftovers(lake: Lake) -> list[Entry]:
    """A video that has not yet been brought to the lake's present spaces keeps all its features."""
    videos = lake.read("videos", ["video_id", "visual_space", "audio_space", "model", "retry"])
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
    for part in lake.parts("summary_segments", ["summary_uri"]):
        needed.update(map(summary_path_of, part["summary_uri"].unique().to_pylist()))
    needed.update(path for path in held if path.rpartition("/")[2].removesuffix(".parquet") in behind)
    return [entry for entry in entries if entry.path not in needed]
