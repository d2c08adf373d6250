"""One reel of the best highlights of many videos."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sizzle.lake.schemas import Row
from sizzle.lake.video_rows import Highlighted
from sizzle.render.reel import FULL, Shape, open_reel
from sizzle.render.sources import SourceError, Sources

SHORTEST_CUT_S = 1.0


@dataclass(frozen=True)
class Part:
    """What one video gives to the reel."""

    video: Row
    shape: Shape
    cuts_s: list[tuple[float, float]]


def choose_parts(
    videos: Sequence[Highlighted], length_s: float, sources: Sources
) -> tuple[list[Part], Mapping[str, str]]:
    """The parts, with the best video first, and why each video that would have been among them is not, by URI.

    Highlights are taken best first, and the last keeps only its middle. Copies of a file count once. Files of sound
    alone are left out, unless there are no others.
    """
    videos = [each for each in videos if each.video["has_video"]] or videos
    ranked = sorted(((row, each.video) for each in videos for row in each.highlights), key=lambda p: -p[0]["score"])
    parts: dict[str, Part] = {}  # By content.
    failed: dict[str, str] = {}
    left_s = length_s
    for highlight, video in ranked:
        if parts and left_s < SHORTEST_CUT_S:
            break
        if video["content_id"] not in parts and video["uri"] not in failed:
            try:
                with sources.footage(video) as footage:
                    parts[video["content_id"]] = Part(video, Shape.of(footage, FULL), [])
            except SourceError as error:
                failed[video["uri"]] = str(error)
        if (part := parts.get(video["content_id"])) and part.video is video:
            spare_s = max(highlight["end_s"] - highlight["start_s"] - left_s, 0) / 2
            part.cuts_s.append(cut := (highlight["start_s"] + spare_s, highlight["end_s"] - spare_s))
            left_s -= cut[1] - cut[0]
    return list(parts.values()), failed


def write_parts(path: Path, parts: Sequence[Part], sources: Sources) -> None:
    """The reel has the size and rate that fill most of it. Each video's cuts are in their order of time."""
    lengths_s = defaultdict[Shape, float](float)
    for part in parts:
        lengths_s[replace(part.shape, has_sound=False)] += sum(end_s - start_s for start_s, end_s in part.cuts_s)
    shape = replace(max(lengths_s, key=lengths_s.__getitem__), has_sound=any(part.shape.has_sound for part in parts))
    with open_reel(path, shape, FULL) as reel:
        for part in parts:
            with sources.footage(part.video) as footage:
                for start_s, end_s in sorted(part.cuts_s):
                    reel.add(footage, start_s, end_s)
