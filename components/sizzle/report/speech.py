"""All that is said in a lake, for the index to search. A page opened from disk may load scripts but no other data."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sizzle.cache import digest
from sizzle.lake.lake import Lake, bucket_of
from sizzle.lake.layout import REPORT
from sizzle.lake.schemas import Row
from sizzle.lake.video_rows import batches_of_rows
from sizzle.report.phrases import phrases_of


def speech_scripts(videos: Iterable[Row], look: str) -> dict[str, list[Row]]:
    """The videos of each script, by its path. That is a hash of their rows, so most nights leave old months alone."""
    groups = defaultdict[tuple[str, int], list[Row]](list)
    for video in videos:
        groups[f"{video['first_seen_at']:%Y-%m}", bucket_of(video["video_id"])].append(video)
    return {f"{REPORT}/speech/{digest(group, look)}.js": group for group in groups.values()}


def speech_script(lake: Lake, videos: Sequence[Row]) -> bytes:
    """It calls `addSpeech` of index.js with the start and text of each video's phrases."""
    said = {
        rows.video["video_id"]: [(round(phrase.start_s, 2), phrase.text) for phrase in phrases_of(rows.words)]
        for batch in batches_of_rows(lake, videos)
        for rows in batch
    }
    return f"addSpeech({json.dumps(said, separators=(',', ':'))});\n".encode()
