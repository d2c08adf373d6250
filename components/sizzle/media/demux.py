"""One pass over a file's packets, which its picture and sound readers share."""

import math
from collections import deque
from collections.abc import Callable, Collection
from typing import NamedTuple

import av
from av.container import InputContainer

from sizzle.errors import MediaError
from sizzle.media.container import MAX_DURATION_S
from sizzle.media.probe import Media

MAX_READ_ERRORS = 50
MAX_JUMP_S = 10.0  # In a broadcast stream, a longer jump of the clock is a splice, which players close.
_SPLICED = ("mpegts", "mpeg")
SHORTFALL_S = 1.0


class Timed(NamedTuple):
    packet: av.Packet
    time_s: float  # Its presentation time, or an estimate where the file gives none.


class Demuxer:
    def __init__(
        self,
        container: InputContainer,
        check_storage: Callable[[], None],
        media: Media,
        streams: Collection[int],
        start_s: float = 0.0,
    ) -> None:
        """Queues the packets of `streams`. Pictures start at a keyframe before `start_s`, and sound at `start_s`."""
        self.container, self.media = container, media
        self._check_storage = check_storage
        self._queues: dict[int, deque[Timed]] = {index: deque() for index in streams}
        self._units_s = [float(stream.time_base or 0) for stream in container.streams]
        self._played = {media.video_stream, *(stream.index for stream in container.streams.audio)}
        self._latest_s: dict[int, float] = {}
        self._splices: dict[int, tuple[float, float]] = {}  # Each stream's offset, and where its next packet is due.
        self._errors = 0
        self._any_end_s = 0.0
        self.sound_from_s = start_s if start_s > 0 else -math.inf
        self.clock_s = -math.inf  # The latest time of a packet that has been read.
        self.end_s = 0.0  # Where the pictures and sound so far end.
        self.ended = False
        self.damage = ""  # The first damage found since the caller last cleared this.
        if start_s > 0 and media.is_indexed:
            lead = container.streams[media.lead_stream]
            try:
                container.seek(math.floor((start_s + media.origin_s) / self._units_s[lead.index]), stream=lead)
            except av.FFmpegError:  # The seek failed, so the file is read from its start.
                check_storage()
        self._packets = container.demux()

    def report(self, time_s: float, cause: str) -> None:
        self.damage = self.damage or f"Damaged near {max(time_s, 0):.1f} s: {cause}."

    def seconds(self, stream: int, timestamp: int) -> float:
        return timestamp * self._units_s[stream] - self.media.origin_s

    def take(self, stream: int, give_up_s: float) -> Timed | None:
        """The stream's next packet, or None if it has none before the file's end or `give_up_s`."""
        queue = self._queues[stream]
        while not queue and not self.ended and self.clock_s < give_up_s:
            self._read()
        return queue.popleft() if queue else None

    def reaches(self, time_s: float) -> bool:
        """Whether the pictures or sound go on past `time_s`."""
        while self.end_s <= time_s and not self.ended:
            self._read()
        return self.end_s > time_s

    def shortfall(self) -> str:
        """At the end of the file: what is missing of the length that it states."""
        claimed_s = self.media.claimed_s or 0
        if self.media.states_its_length and self._any_end_s < claimed_s - SHORTFALL_S:
            return f"The file is cut short: it ends at {self.end_s:.1f} s of {claimed_s:.1f} s."
        return ""

    def _read(self) -> None:
        try:
            packet = next(self._packets)
        except (StopIteration, IndexError):  # PyAV raises the latter at the end of a file that gained a stream midway.
            self._check_storage()
            self.ended = True
            return
        except av.FFmpegError as error:
            self._check_storage()
            self.report(self.clock_s, str(error.strerror))
            self._errors += 1
            self.ended = self._errors > MAX_READ_ERRORS
            self._packets = self.container.demux()
            return
        if packet.size and (index := packet.stream_index) < len(self._units_s):
            self._place(index, packet)

    def _place(self, index: int, packet: av.Packet) -> None:
        length_s = max(packet.duration or 0, 0) * self._units_s[index]
        if not length_s and index == self.media.video_stream:
            length_s = 1 / (self.media.frame_rate or 25)
        if self.media.format in _SPLICED and index in self._played:
            self._close_splice(index, packet, length_s)
        timestamp = packet.dts if packet.pts is None else packet.pts
        time_s = self._latest_s.get(index, 0.0) if timestamp is None else self.seconds(index, timestamp)
        if self.media.states_its_length and time_s > (self.media.claimed_s or 0) + 60 and time_s > self.clock_s + 60:
            if index in self._played:
                self.report(self.clock_s, "a timestamp lies far past the end")
            return
        if self.media.states_its_length:
            length_s = min(length_s, max((self.media.claimed_s or 0) - time_s, 1.0))
        self._latest_s[index] = time_s + length_s
        self._any_end_s = max(self._any_end_s, time_s + length_s)
        if index not in self._played:
            return
        if time_s + length_s > MAX_DURATION_S:
            raise MediaError(f"The file runs past {MAX_DURATION_S // 3600} hours, which is the limit.")
        self.clock_s = max(self.clock_s, time_s)
        if not packet.is_discard:
            self.end_s = max(self.end_s, time_s + length_s)
        if index in self._queues and (index == self.media.video_stream or time_s >= self.sound_from_s):
            self._queues[index].append(Timed(packet, time_s))

    def _close_splice(self, index: int, packet: av.Packet, length_s: float) -> None:
        if packet.dts is None:
            return
        stated_s = self.seconds(index, packet.dts)
        offset_s, due_s = self._splices.get(index, (0.0, -math.inf))
        if self._splices:
            # The other streams meet the same splice a little later, and take the same offset to stay in step.
            known = [offset_s, *(other for other, _ in self._splices.values())]
            fitting = (each for each in known if due_s - 1 < stated_s + each < self.clock_s + MAX_JUMP_S)
            offset_s = next(fitting, max(due_s, self.end_s) - stated_s)
        self._splices[index] = (offset_s, stated_s + offset_s + length_s)
        if ticks := round(offset_s / self._units_s[index]):
            packet.dts += ticks
            packet.pts = None if packet.pts is None else packet.pts + ticks
