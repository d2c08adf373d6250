"""A search as the command line and the Python API ask for it. It imports none of the pipeline, so it starts quickly."""

import math
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from sizzle.errors import UsageError
from sizzle.lake.lake import Lake
from sizzle.lake.location import canonical_uri
from sizzle.lake.video_rows import select_videos
from sizzle.search import search as component
from sizzle.search.example import Example
from sizzle.search.search import Within
from sizzle_pipelines.settings.layers import load_settings


def search(
    lake: str | Path,
    text: str | None = None,
    top: int = 10,
    *,
    like: str | None = None,
    within: Within | None = None,
    video: str | Sequence[str] = (),
    since: str | datetime | None = None,
    config: str | Path | None = None,
    **settings: Any,
) -> pa.Table:
    """As `sizzle search`, whose `--in` is `within`. Later calls in one process are warm."""
    chosen = load_settings(settings | {"since": since}, config)  # A `since` in a file or variable is meant for runs.
    opened = _connected(canonical_uri(lake), chosen.storage.storage_patience).as_it_is_now()
    video_ids = None
    if video or since:
        video_ids = _video_ids(opened, [video] if video and isinstance(video, str) else video, chosen.sources.since)
    example = None if like is None else _example(opened, like)
    return component.search(opened, text, top, like=example, within=within, video_ids=video_ids)


@lru_cache(8)
def _connected(uri: str, patience_s: float) -> Lake:
    """Connecting to S3 anew would take longer than a search."""
    return Lake(uri, patience_s=patience_s)


def _video_ids(lake: Lake, patterns: Sequence[str], since: datetime | None = None) -> list[str]:
    return [video["video_id"] for video in select_videos(lake, patterns, since)]


def _example(lake: Lake, like: str) -> Example:
    from sizzle.labels.times import Notation

    pattern, _, time = like.rpartition("@")
    if not pattern:
        raise UsageError(f"Give the example as VIDEO@TIME, such as match.mp4@1:05, not {like!r}.")
    try:
        time_s = Notation.of([time.strip()], None).seconds(time.strip(), math.inf)
    except ValueError as error:
        raise UsageError(f"In the example {like!r}, {error}.") from error
    video_id, *others = _video_ids(lake, [pattern])
    if others:
        raise UsageError(f"{1 + len(others)} videos match {pattern!r}. Give the example's whole uri.")
    return Example(video_id, time_s)
