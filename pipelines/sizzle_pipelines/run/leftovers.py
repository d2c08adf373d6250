"""Removing what a lake no longer needs."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import pyarrow.compute as pc

from sizzle.lake.features import KINDS
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.storage import Entry, Store

STAGING = "staging"
SUMMARIES = "summaries"
REELS = "reels"


def _delete(store: Store, entries: Iterable[Entry]) -> None:
    """The deepest go first, so that a local store also removes the folders that this empties."""
    store.delete(sorted((entry.path for entry in entries), key=lambda path: -path.count("/")))


def clear_staging(store: Store, video_ids: Collection[str]) -> None:
    staged = set(store.folders(STAGING)).intersection(video_ids)
    _delete(store, (entry for video_id in staged for entry in store.list(f"{STAGING}/{video_id}")))


@dataclass(frozen=True)
class Cleaned:
    files: dict[str, int]  # By folder.
    size_bytes: int


def clean(lake: Lake, *, dry_run: bool = False, lease_s: float = 60) -> Cleaned:
    """Remove superseded features, summaries and reels that no row names, and unfinished work."""
    if dry_run:
        return _summed(_leftovers(lake))
    with Publisher(lake, lease_s):
        leftovers = _leftovers(lake)
        _delete(lake.store, leftovers)
    return _summed(leftovers)


def _summed(entries: list[Entry]) -> Cleaned:
    folders = [entry.path.partition("/")[0] for entry in entries]
    return Cleaned({folder: folders.count(folder) for folder in sorted({*folders})}, sum(e.size_bytes for e in entries))


def _leftovers(lake: Lake) -> list[Entry]:
    """A video that has not yet been brought to the lake's present spaces keeps all its features."""
    videos = lake.read("videos", ["video_id", "visual_space", "audio_space", "model"])
    entries = [entry for folder in ("features", SUMMARIES, REELS, STAGING) for entry in lake.store.list(folder)]
    held = {entry.path for entry in entries}
    # Reels that are no longer made would show earlier highlights.
    with_reels = videos.drop_null()["video_id"].to_pylist() if lake.record.settings.get("reels") else []
    needed = {f"{REELS}/{video_id}.mp4" for video_id in with_reels}
    behind = set()
    for video in videos.filter(pc.field("visual_space").is_valid()).to_pylist():
        paths = {kind: lake.features.path(kind, video["video_id"]) for kind in KINDS}
        needed.update(paths.values())
        in_spaces = (video["visual_space"], video["audio_space"]) == (lake.spaces.visual, lake.spaces.audio)
        if not in_spaces or paths["words"] not in held:
            behind.add(f"{video['video_id']}.parquet")
    for part in lake.parts("summary_segments", ["summary_uri"]):
        # The lake may have moved since these were written.
        needed.update(SUMMARIES + uri.rpartition(SUMMARIES)[2] for uri in part["summary_uri"].unique().to_pylist())
    return [entry for entry in entries if entry.path not in needed and entry.path.rpartition("/")[2] not in behind]
