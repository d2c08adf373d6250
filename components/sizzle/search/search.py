"""A search: hits in pictures and speech are joined, spread over videos, and cut as highlights are."""

import logging
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa

from sizzle.errors import UsageError
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.moments.edges import cut_moment
from sizzle.search.example import Example, Shown
from sizzle.search.hits import LONGEST_S, Hit, Matches
from sizzle.search.index import Index
from sizzle.search.opening import open_index
from sizzle.search.pictures import match_description, match_example, text_side_of
from sizzle.search.speech import match_speech
from sizzle.variety.top import footage_of, in_turn

log = logging.getLogger(__name__)
Within = Literal["pictures", "speech"]
MOST_CHARACTERS = 1000
MOST_MOMENTS = 10_000
DISCOUNT = 0.9  # For each better moment of the same video. It is mild, since relevance comes first.
TOUCHING_S = 0.5  # Moments with less between them are one,
JOINS_AT = 0.7  # if the lesser has this share of the better one's score. Otherwise it is left out.
LONGEST_MOMENT_S = 30.0
MOMENTS = pa.schema(
    {
        **dict.fromkeys(("video_id", "name", "uri"), pa.string()),
        **dict.fromkeys(("start_s", "end_s", "score"), pa.float64()),
        "text": pa.string(),
    }
)


def search(
    lake: Lake,
    text: str | None = None,
    top: int = 10,
    *,
    like: Example | None = None,
    within: Within | None = None,
    video_ids: Collection[str] | None = None,
) -> pa.Table:
    """The `top` moments that suit `text` or are `like` an example, best first. By default, of all videos."""
    text = _checked(text, top, like, within)
    if lake.record.spaces is None:
        return MOMENTS.empty_table()
    index = open_index(lake)
    shown = Shown.of(lake, index, like) if like else None
    matches = [_match_example(lake, index, shown, within)] if shown else _match_text(lake, index, text, within)
    if not (is_chosen := index.entries_among(video_ids)).all():
        for each in matches:
            each.values[~is_chosen.repeat(each.items.counts)] = -np.inf
    depth = 8 * top + 40
    while True:  # Long runs and copies can use up many of the best clips.
        found = [each.hits(depth) for each in matches]
        moments = _moments(index, _joined([hit for hits, _ in found for hit in hits]), top, shown)
        if len(moments) == top or all(is_complete for _, is_complete in found):
            return pa.Table.from_pylist(sorted(moments, key=lambda moment: -moment["score"]), MOMENTS)
        depth *= 6


def _checked(text: str | None, top: int, like: Example | None, within: Within | None) -> str:
    text = " ".join((text or "").encode(errors="replace").decode().split())
    if bool(text) == bool(like):
        raise UsageError("Search either for a text or for more like an example (--like VIDEO@TIME).")
    if len(text) > MOST_CHARACTERS:
        raise UsageError(f"The text has {len(text):,} characters. A search takes up to {MOST_CHARACTERS:,}.")
    if not 1 <= top <= MOST_MOMENTS:
        raise UsageError(f"A search gives from 1 to {MOST_MOMENTS:,} moments, not {top}.")
    if within not in (None, "pictures", "speech"):
        raise UsageError(f"A search is in pictures or in speech, not in {within!r}.")
    return text


def _match_text(lake: Lake, index: Index, text: str, within: Within | None) -> list[Matches]:
    """The two kinds are matched side by side."""
    matching = []
    with ThreadPoolExecutor(2) as pool:
        if within != "speech" and len(index.pictures):
            if text_side := text_side_of(lake):
                text_side.prepare()  # The first time is long, and only this thread can be interrupted.
                matching.append(pool.submit(match_description, index, text, text_side, lake.spaces.clip_s))
            else:
                within = "speech"
                log.warning(
                    "This lake's visual encoder (%s) cannot search pictures by a description, so only the speech is "
                    "searched. `sizzle run --visual-encoder siglip2` changes that.",
                    lake.record.settings.get("visual_encoder", "imported features"),
                )
        if within != "pictures" and len(index.sentences):
            matching.append(pool.submit(match_speech, index, text))
    return [each.result() for each in matching]


def _match_example(lake: Lake, index: Index, shown: Shown, within: Within | None) -> Matches:
    """By its picture, unless it has none or speech is asked for."""
    if within != "speech" and shown.picture is not None:
        return match_example(index, shown.picture, lake.spaces.clip_s)
    if within != "pictures" and shown.said:
        return match_speech(index, shown.said.replace('"', "")[:MOST_CHARACTERS])
    raise UsageError(f"The example has no {within or 'pictures and no speech'} at {shown.time_s:g} s.")


def _joined(hits: list[Hit]) -> list[Hit]:
    """Where a picture's hit and a sentence's overlap, the better stands for both, and gains by the other."""
    by_entry = defaultdict[int, list[Hit]](list)
    backed = set()
    for hit in sorted(hits, key=lambda hit: -hit.score):
        kept = by_entry[hit.entry]
        for place, better in enumerate(kept):
            if hit.start_s < better.end_s and better.start_s < hit.end_s:
                if (hit.entry, place) not in backed:
                    backed.add((hit.entry, place))
                    kept[place] = replace(better, score=1 - (1 - better.score) * (1 - hit.score))
                break
        else:
            kept.append(hit)
    return [hit for kept in by_entry.values() for hit in kept]


def _moments(index: Index, hits: list[Hit], top: int, shown: Shown | None) -> list[Row]:
    entries = list({hit.entry for hit in hits})
    rows = index.videos.take(index.video_of_entry[entries]).to_pylist()
    videos = dict(zip(entries, rows, strict=True))
    candidates = [{"video_id": videos[hit.entry]["video_id"], "score": hit.score, "hit": hit} for hit in hits]
    by_entry, count = defaultdict[int, list[Row]](list), 0
    for candidate in in_turn(candidates, {video["video_id"]: video for video in rows}, DISCOUNT):
        hit = candidate["hit"]
        outline, video = index.outline(hit.entry), videos[hit.entry]
        start_s, end_s = cut_moment(outline, hit.start_s, hit.end_s, longest_s=LONGEST_S, peak_s=hit.peak_s)
        if shown and shown.footage == footage_of(video) and start_s <= shown.time_s <= end_s:
            continue  # The example itself.
        count += _add(by_entry[hit.entry], video | {"start_s": start_s, "end_s": end_s, "score": hit.score})
        if count == top:
            break
    return [
        moment | {"text": index.said(entry, moment["start_s"], moment["end_s"])}
        for entry, moments in by_entry.items()
        for moment in moments
    ]


def _add(moments: list[Row], new: Row) -> bool:
    """Put a video's next best moment among its others. Returns whether it is one of its own."""
    beside = [
        each for each in moments if max(each["start_s"] - new["end_s"], new["start_s"] - each["end_s"]) < TOUCHING_S
    ]
    if not beside:
        moments.append(new)
    elif len(beside) == 1 and new["score"] >= JOINS_AT * (better := beside[0])["score"]:
        start_s, end_s = min(better["start_s"], new["start_s"]), max(better["end_s"], new["end_s"])
        if end_s - start_s <= LONGEST_MOMENT_S:
            better.update(start_s=start_s, end_s=end_s)
    return not beside
