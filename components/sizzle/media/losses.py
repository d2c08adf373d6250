"""Noticing content that FFmpeg passes over in a container without an error."""

import math
import re
from collections.abc import Iterator, Mapping

import av
from av.container import InputContainer

from sizzle.media.container import MAX_DURATION_S, stream_descriptions
from sizzle.media.joins.headers import kind_of
from sizzle.media.joins.part import Part
from sizzle.media.probe import STATE_THEIR_LENGTH, format_of, stated_times_s

SHORTFALL_S = 1.0
SHORTFALL_SHARE = 0.02  # Of the bytes that a header states. An index may take as much.
MIN_HOLE_BYTES, MIN_HOLE_S = 1 << 13, 1.0
MIN_UNREAD_BYTES, MIN_UNREAD_SHARE = 1 << 15, 0.1
_GAIN_STREAMS = ("mpegts", "mpeg", "flv")


class Losses:
    """Of one container, which starts at `start_s` in the video."""

    def __init__(self, container: InputContainer, part: Part, start_s: float) -> None:
        self._container, self._part, self._format = container, part, format_of(container)
        claimed_s = stated_times_s(container)[1] or math.inf
        is_stated = self._format in STATE_THEIR_LENGTH and claimed_s <= MAX_DURATION_S
        self.stated_end_s = start_s + claimed_s if is_stated else math.inf
        self._end_s = -math.inf  # Of all its streams, subtitles too.
        self._reached: dict[int, int] = {}  # The byte at which each stream's last packet ends.
        self._silences: dict[int, int] = {}  # The most bytes that have passed with no packet of each.
        self._furthest = self._last_start = 0

    def see(self, packet: av.Packet, time_s: float, length_s: float, *, is_spliced: bool) -> str:
        """What was lost just before this packet. `is_spliced` says that a jump of its clock has been closed."""
        lost, position = "", packet.pos
        if position is not None:
            if (is_spliced or time_s - self._end_s > MIN_HOLE_S) and self._is_hole(self._furthest, position):
                lost = f"nothing could be read from about {position - self._furthest:,} bytes, and time is skipped"
            index = packet.stream_index
            self._silences[index] = max(self._silences.get(index, 0), position - self._reached.get(index, 0))
            self._reached[index] = end = position + packet.size * 9 // 8  # With the container's share.
            self._furthest, self._last_start = max(self._furthest, end), position
        self._end_s = max(self._end_s, time_s + length_s)
        return lost

    def _is_hole(self, start: int, end: int) -> bool:
        """An MP4 is read by its index, in any order, and a broadcast is padded with packets that hold nothing."""
        if not start or end - start < MIN_HOLE_BYTES or self._format == "mov":
            return False
        return self._format not in ("mpegts", "mpeg") or not kind_of(self._part.bytes_at((start + end) // 2, 4096))

    def at_end(self, end_s: float, played: Mapping[int, str]) -> Iterator[str]:
        """What else is missing, when its last packet has been read. `played` gives those streams' types by index."""
        part = self._part
        unread = part.close_at(self._last_start) - (self._furthest - self._last_start) if self._furthest else 0
        is_cut = (part.stated_length or 0) > part.length
        if self._end_s < self.stated_end_s - SHORTFALL_S < math.inf:
            if is_cut:
                yield f"The file is cut short: it ends at {end_s:.1f} s of {self.stated_end_s:.1f} s."
            else:
                yield f"Nothing could be read from {end_s:.1f} s to {self.stated_end_s:.1f} s, the end that it states."
        if part.kind in ("riff", "aiff", "mp3") and (part.stated_length or 0) * (1 - SHORTFALL_SHARE) > part.length:
            yield f"The file is cut short at {end_s:.1f} s, after {part.length:,} of {part.stated_length:,} bytes."
        for kind in self._gained():
            alike = (index for index, its in played.items() if its == kind)
            silences = (max(self._silences.get(each, 0), part.length - self._reached.get(each, 0)) for each in alike)
            if min(silences, default=part.length) > max(MIN_UNREAD_BYTES, SHORTFALL_SHARE * part.length):
                yield f"A further {kind} stream starts midway with no header or table to announce it, and was not read."
        if unread > max(MIN_UNREAD_BYTES, MIN_UNREAD_SHARE * part.length):
            yield f"Nothing could be read from the {unread:,} bytes that follow {end_s:.1f} s."

    def _gained(self) -> set[str]:
        """The types of the streams that FFmpeg found after it opened the container. PyAV drops their packets."""
        if self._format not in _GAIN_STREAMS:
            return set()
        added = stream_descriptions(self._container)[len(self._container.streams) :]
        return {found[1].lower() for text in added if (found := re.match(r"\S*: (Video|Audio)", text))}
