"""The timecode at which a file starts, and the rate at which it counts."""

import math
import re
import struct
from collections.abc import Iterator
from fractions import Fraction

from av.container import InputContainer

from sizzle.media.joins.headers import Read, boxes
from sizzle.media.probe import Media
from sizzle.timecode import OTHER_RATE, Timecode, standard_rate

MAX_SEARCHED_BYTES = 1 << 26
MAX_CHUNKS = 100
DAY_S = 86_400
_TIMECODE_TRACK = re.compile(rb"tmcd\0{7}[^\0].{8}(.{8})", re.DOTALL)  # Its time scale, and the length of a frame.
_IXML = re.compile(rb"<TIMECODE_RATE>\s*([1-9]\d{0,5}(?:/[1-9]\d{0,3}|\.\d+)?)\s*<")


def stated_timecode(container: InputContainer, media: Media, read: Read) -> tuple[str | None, float | None]:
    """Its first label, and its nominal frame rate. `read` gives the container's bytes."""
    tags = [{key.lower(): value for key, value in each.metadata.items()} for each in (container, *container.streams)]
    label = next((each["timecode"] for each in tags if each.get("timecode")), None)
    rate = _track_rate(read) if label and media.format == "mov" else None
    if media.has_video:
        return label, rate or _nominal_rate(media.frame_rate, container.streams[media.lead_stream].guessed_rate)
    samples = tags[0].get("time_reference", "")
    if label or not re.fullmatch(r"0*[1-9][0-9]{0,18}", samples):
        return label, rate
    return _of_broadcast_wave(Fraction(int(samples), container.streams.audio[0].rate or 48_000), read)


def _track_rate(read: Read) -> float | None:
    """Of a MOV's timecode track, which PyAV does not give."""
    start, end = next(((start, end) for name, start, end in boxes(read) if name == b"moov"), (0, 0))
    if not (found := _TIMECODE_TRACK.search(read(start, min(end - start, MAX_SEARCHED_BYTES)))):
        return None
    scale, length = struct.unpack(">II", found[1])
    return standard_rate(scale / length) if length else None


def _nominal_rate(average: float | None, usual: Fraction | None) -> float | None:
    """`usual` is the rate of most frames, but that of fields where pictures are interlaced."""
    nominal, steady = standard_rate(float(usual or 0)), standard_rate(average or 0)
    if nominal and steady and not math.isclose(nominal, steady, rel_tol=0.01):
        return steady
    return nominal or steady or average


def _of_broadcast_wave(start_s: Fraction, read: Read) -> tuple[str, float | None]:
    """It states its start in samples since midnight. A field recorder also notes the camera's rate, in iXML."""
    notes = b"".join(read(start, min(size, 1 << 20)) for name, start, size in _chunks(read) if name == b"iXML")
    rate = standard_rate(float(Fraction(found[1].decode()))) if (found := _IXML.search(notes)) else None
    drops_frames = bool(re.search(rb"<TIMECODE_FLAG>\s*DF", notes)) and round(rate or 1) % 30 == 0
    timecode = Timecode(rate or OTHER_RATE, drops_frames)
    return timecode.label(math.floor(start_s * timecode.rate + 0.01) % (DAY_S * round(timecode.rate))), rate


def _chunks(read: Read) -> Iterator[tuple[bytes, int, int]]:
    """The name, start and size of a WAV's chunks. RF64 has the size of its samples in its first chunk."""
    start = 12
    for _ in range(MAX_CHUNKS):
        if len(head := read(start, 8)) < 8:
            return
        name, size = struct.unpack("<4sI", head)
        size = int.from_bytes(read(28, 8), "little") if size == 0xFFFF_FFFF else size
        yield name, start + 8, size
        start += 8 + size + size % 2
