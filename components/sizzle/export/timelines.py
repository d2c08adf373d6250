"""Moments as a timeline for editors, each in its source's own timecode."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from sizzle.export.selection import Moment
from sizzle.lake.schemas import Row, audio_tracks_of
from sizzle.timecode import Timecode


def _clip(moment: Moment, rate: float) -> otio.schema.Clip:
    """Frames are counted by the source's timecode, and labelled with `rate`."""
    video, row, timecode = moment.video, moment.row, Timecode.of(moment.video)
    url = quote(video["uri"], safe=":/") if video["uri"].startswith("s3://") else Path(video["uri"]).as_uri()

    def between(start_s: float, end_s: float) -> TimeRange:
        first, count = timecode.frames(start_s, end_s)
        return TimeRange(RationalTime(first, rate), RationalTime(count, rate))

    media = otio.schema.ExternalReference(url, between(0, max(video["duration_s"], moment.end_s)))
    facts = {key: row[key] for key in ("highlight_id", "rank", "score", "reasons", "text")}
    name = PurePosixPath(video["name"]).name
    return otio.schema.Clip(name, media, between(moment.start_s, moment.end_s), {"sizzle": facts})


def _timeline(title: str, rate: float, tracks: Mapping[str, Sequence[otio.core.Item]]) -> otio.schema.Timeline:
    """`tracks` are named as V1, A1 and A2."""
    kinds = {"V": "Video", "A": "Audio"}
    held = [otio.schema.Track(name, list(items), kind=kinds[name[0]]) for name, items in tracks.items()]
    return otio.schema.Timeline(title, held, RationalTime(0, rate))


def _layers(video: Row) -> dict[str, int | None]:
    """The timeline's tracks that a video fills, each with the number of its own audio track where that is known."""
    numbers = audio_tracks_of(video) or [None] * video["has_audio"]
    return dict.fromkeys(["V1"] * video["has_video"]) | {f"A{place}": n for place, n in enumerate(numbers, 1)}


def otio_text(title: str, moments: Sequence[Moment]) -> str:
    """With an audio track for each that is heard. A moment that has nothing for a track leaves a gap there."""

    def item(moment: Moment, name: str) -> otio.core.Item:
        clip, layers = _clip(moment, Timecode.of(moment.video).rate), _layers(moment.video)
        if number := layers.get(name):
            clip.metadata["sizzle"]["audio_track"] = number
        return clip if name in layers else otio.schema.Gap(duration=clip.duration())

    names = sorted(dict.fromkeys(name for each in moments for name in _layers(each.video)), key=lambda n: n != "V1")
    tracks = {name: [item(each, name) for each in moments] for name in names}
    return otio.adapters.write_to_string(_timeline(title, Timecode.of(moments[0].video).rate, tracks), "otio_json")


def counting_of(video: Row) -> str:
    """How its timecode counts, as `25fps` or `29.97df`. One EDL can hold only one such way."""
    timecode = Timecode.of(video)
    return f"{round(timecode.rate, 3):g}{'df' if timecode.drops_frames else 'fps'}"


def edl_text(title: str, moments: Sequence[Moment]) -> str:
    """CMX 3600. The adapter writes neither sound channels nor the frame-count mode, so both are added to its text."""
    timecode = Timecode.of(moments[0].video)
    rate = timecode.label_rate
    clips = [_clip(each, rate) for each in moments]
    for clip, (_, row) in zip(clips, moments, strict=True):
        comment = _one_line(f"HIGHLIGHT {row['rank']}, SCORE {row['score']:.2f}  {row['text']}").strip()
        clip.name, clip.metadata["cmx_3600"] = _one_line(clip.name), {"reel": "AX", "comments": [comment]}
    timeline = _timeline(_one_line(title), rate, {"V1": clips})
    heading, _, events = otio.adapters.write_to_string(timeline, "cmx_3600", rate=rate).partition("\n")
    channels = ("/".join(["AA"] * video["has_audio"] + ["V"] * video["has_video"]) for video, _ in moments)
    events = re.sub(r"^(\d+ +AX +)V {4}", lambda event: f"{event[1]}{next(channels):5}", events, flags=re.MULTILINE)
    return f"{heading}\nFCM: {'DROP' if timecode.drops_frames else 'NON-DROP'} FRAME\n{events}"


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
