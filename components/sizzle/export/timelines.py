"""A video's highlights as a timeline for editors, in the source's own timecode."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from sizzle.errors import MediaError
from sizzle.lake.schemas import Row

_RATES = (*(whole * 1000 / 1001 for whole in (24, 30, 48, 60)), 24, 25, 30, 48, 50, 60)  # Those that timecode has.
_OTHER_RATE = 30
_TIMECODE = re.compile(r"(\d\d:\d\d:\d\d)([:;.])(\d{2,3})")


@dataclass(frozen=True)
class _Timecode:
    rate: float
    drops_frames: bool = False
    first_frame: int = 0

    @classmethod
    def of(cls, video: Row) -> "_Timecode":
        own_rate = video["frame_rate"] or _OTHER_RATE
        rate, multiple = _timecode_rate(own_rate)
        if not (text := video["start_timecode"]):
            return cls(rate)
        try:
            if not (parts := _TIMECODE.fullmatch(text.strip())):
                raise ValueError(text)
            drops_frames = parts[2] != ":" and rate != round(rate) and round(rate) % 30 == 0
            label = f"{parts[1]}{';' if drops_frames else ':'}{int(int(parts[3]) * multiple):02}"
            return cls(rate, drops_frames, round(otio.opentime.from_timecode(label, rate).value))
        except ValueError as error:
            raise MediaError(f"Its first timecode, {text!r}, is not one of {own_rate:.5g} frames a second.") from error

    def frames(self, start_s: float, end_s: float) -> tuple[int, int]:
        """The first and how many."""
        first = round(start_s * self.rate)
        return self.first_frame + first, max(round(end_s * self.rate) - first, 1)


def _timecode_rate(own_rate: float) -> tuple[float, float]:
    """The rate to count in, and how many of its frames there are to one of the source's: 1, where timecode allows."""
    for multiple in (1, 2, 1 / 2, 3, 1 / 4):
        nearest = min(_RATES, key=lambda rate: abs(rate - own_rate * multiple))
        if abs(nearest / (own_rate * multiple) - 1) < 0.005:
            return nearest, multiple
    return _OTHER_RATE, _OTHER_RATE / own_rate


def _timeline(video: Row, highlights: Sequence[Row], rate: float, kinds: Sequence[str]) -> otio.schema.Timeline:
    """Frames are counted by the source's timecode, and labelled with `rate`."""
    timecode, name, uri = _Timecode.of(video), PurePosixPath(video["name"]).name, video["uri"]
    url = quote(uri, safe=":/") if uri.startswith("s3://") else Path(uri).as_uri()

    def between(start_s: float, end_s: float) -> TimeRange:
        first, count = timecode.frames(start_s, end_s)
        return TimeRange(RationalTime(first, rate), RationalTime(count, rate))

    timeline = otio.schema.Timeline(f"{name} highlights", global_start_time=RationalTime(0, rate))
    for kind in kinds:
        timeline.tracks.append(track := otio.schema.Track(f"{kind[0]}1", kind=kind))
        for each in highlights:
            media = otio.schema.ExternalReference(url, between(0, max(video["duration_s"], each["end_s"])))
            facts = {key: each[key] for key in ("highlight_id", "rank", "score", "reasons", "text")}
            track.append(otio.schema.Clip(name, media, between(each["start_s"], each["end_s"]), {"sizzle": facts}))
    return timeline


def otio_text(video: Row, highlights: Sequence[Row]) -> str:
    kinds = [kind for kind in ("Video", "Audio") if video[f"has_{kind.lower()}"]]
    return otio.adapters.write_to_string(_timeline(video, highlights, _Timecode.of(video).rate, kinds), "otio_json")


def edl_text(video: Row, highlights: Sequence[Row]) -> str:
    """CMX 3600. The adapter writes neither sound channels nor the frame-count mode, so both are added to its text."""
    timecode = _Timecode.of(video)
    # At 29.97 it always drops frames. Non-drop labels are those of the whole rate above.
    rate = timecode.rate if timecode.drops_frames else round(timecode.rate)
    timeline = _timeline(video, highlights, rate, ["Video"])
    timeline.name = _one_line(timeline.name)
    for clip, each in zip(timeline.find_clips(), highlights, strict=True):
        comment = _one_line(f"HIGHLIGHT {each['rank']}, SCORE {each['score']:.2f}  {each['text']}").strip()
        clip.name, clip.metadata["cmx_3600"] = _one_line(clip.name), {"reel": "AX", "comments": [comment]}
    title, _, events = otio.adapters.write_to_string(timeline, "cmx_3600", rate=rate).partition("\n")
    channels = "/".join(["AA"] * video["has_audio"] + ["V"] * video["has_video"])
    events = re.sub(r"^(\d+ +AX +)V {4}", rf"\g<1>{channels:5}", events, flags=re.MULTILINE)
    return f"{title}\nFCM: {'DROP' if timecode.drops_frames else 'NON-DROP'} FRAME\n{events}"


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
