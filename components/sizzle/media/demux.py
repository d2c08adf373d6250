"""One pass over a file's packets, which its picture and sound readers share.

A file may hold several containers in a row, and a container's streams may be replaced. So packets are queued by
track, which is a stream's index in the first container, and each is for the decoder of its own `packet.stream`.
"""

import gc
import math
from collections import deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

import av
from av.container import InputContainer
from av.packet import PacketSideData
from av.stream import Stream

from sizzle.errors import MediaError
from sizzle.media.container import MAX_DURATION_S, open_part
from sizzle.media.joins.part import Part
from sizzle.media.joins.splices import MAX_JUMP_S, MAX_STEP_BACK_S, Splices
from sizzle.media.losses import Losses
from sizzle.media.probe import INDEXED, Media, format_of, moving_pictures, stated_times_s
from sizzle.media.succession import LATE_S, Newcomers, counterparts

MAX_READ_ERRORS = 50
MAX_OVERRUN_S = 60.0  # Past the end that a container states.
CONTAINERS_PER_COLLECTION = 16
_BROADCAST = ("mpegts", "mpeg")


class Timed(NamedTuple):
    packet: av.Packet
    time_s: float  # Its presentation time, or an estimate where the file gives none.


class Demuxer:
    def __init__(
        self, container: InputContainer, part: Part, media: Media, streams: Collection[int], start_s: float = 0.0
    ) -> None:
        """Queues the packets of `streams`. Pictures start at a keyframe before `start_s`, and sound at `start_s`."""
        self.container, self.first_part, self.media, self._start_s = container, part, media, start_s
        self._queues: dict[int, deque[Timed]] = {index: deque() for index in streams}
        played = [*([media.lead_stream] if media.has_video else []), *media.audio_streams]
        self._streams: dict[int, Stream] = {index: container.streams[index] for index in played}  # By track.
        self._latest_s: dict[int, float] = {}  # Where each track's last packet ends.
        self._splices, self._errors, self._entered = Splices(), 0, 0
        self.sound_from_s = start_s if start_s > 0 else -math.inf
        self.clock_s = -math.inf  # The latest time of a packet that has been read.
        self.end_s = 0.0  # Where the pictures and sound so far end.
        self.ended = False
        self.damage = ""  # The first loss found since the caller last cleared this.
        self.offset_s = 0.0  # What is added to the timestamps of the container that is being read.
        self._enter(container, part, {index: index for index in played}, 0.0)

    def report(self, time_s: float, cause: str) -> None:
        self.damage = self.damage or f"Content is lost near {max(time_s, 0):.1f} s: {cause}."

    def seconds(self, stream: Stream, timestamp: int) -> float:
        """For a timestamp of a packet that was taken, or of its frame."""
        return timestamp * float(stream.time_base or 0) - self.media.origin_s

    def take(self, stream: int, give_up_s: float) -> Timed | None:
        """The track's next packet, or None if it has none before the file's end or `give_up_s`."""
        queue = self._queues[stream]
        while not queue and not self.ended and self.clock_s < give_up_s:
            self._read()
        return queue.popleft() if queue else None

    def reaches(self, time_s: float) -> bool:
        """Whether the pictures or sound go on past `time_s`."""
        while self.end_s <= time_s and not self.ended:
            self._read()
        return self.end_s > time_s

    def later_parts(self) -> Iterator[tuple[Part, float]]:
        """Reads to the end. Gives the bytes of each further container, and its timestamp at the video's start."""
        part = self._part
        while not self.ended:
            self._read()
            if self._part is not part:
                yield (part := self._part).again(), self.media.origin_s - self.offset_s

    def _enter(self, container: InputContainer, part: Part, tracks: dict[int, int], from_s: float) -> None:
        """`tracks` gives the track of each stream that is played. The container starts at `from_s` in the video."""
        self._reading, self._part, self._tracks, self._from_s = container, part, tracks, from_s
        self._format = format_of(container)
        self._units_s = [float(stream.time_base or 0) for stream in container.streams]
        self._sounds = {stream.index for stream in container.streams.audio}
        spare = [each for each in (*moving_pictures(container), *container.streams.audio) if each.index not in tracks]
        self._newcomers = Newcomers(spare, from_s)
        self._losses = Losses(container, part, from_s)
        self._headers: dict[int, PacketSideData] = {}
        self._keyframe_s = -math.inf
        if self._start_s > from_s and self._format in INDEXED and tracks:
            self._seek(container.streams[min(tracks, key=lambda index: tracks[index] != self.media.lead_stream)])
        self._packets = container.demux()

    def _seek(self, lead: Stream) -> None:
        try:
            packets = self._reading.demux()
            while self._newcomers.held and (packet := next(packets)).size:  # Which spare streams run from the start?
                if (time_s := self._time_s(packet, self._from_s)) > self._from_s + LATE_S:
                    break
                if packet.stream_index in self._newcomers.held:
                    self._newcomers.hold(packet, time_s, time_s)
            wanted_s = min(self._start_s, self._losses.stated_end_s, MAX_DURATION_S) + self.media.origin_s
            self._reading.seek(math.floor((wanted_s - self.offset_s) / self._units_s[lead.index]), stream=lead)
        except av.FFmpegError:  # The container is then read from its start.
            self._part.check()

    def _time_s(self, packet: av.Packet, otherwise_s: float) -> float:
        if (timestamp := packet.dts if packet.pts is None else packet.pts) is None:
            return otherwise_s
        return timestamp * self._units_s[packet.stream_index] - self.media.origin_s + self.offset_s

    def _read(self) -> None:
        position = self._part.tell()
        try:
            packet = next(self._packets)
        except (StopIteration, IndexError):  # PyAV raises the latter at the end of a file that gained a stream midway.
            self._part.check()
            return self._go_on()
        except av.FFmpegError as error:
            self._part.check()
            # FFmpeg pauses in a long search for the next packet. What that passes over is for `Losses` to judge.
            if not (isinstance(error, BlockingIOError) and self._part.tell() > position):
                self.report(self.clock_s, f"the file cannot be read there ({error.strerror})")
                self._errors += 1
            self._packets = self._reading.demux() if self._errors <= MAX_READ_ERRORS else iter(())
            return
        if not packet.size:
            return
        index = packet.stream_index
        if index in self._newcomers.held:
            time_s = self._time_s(packet, self.clock_s)
            # In a broadcast, a new stream may bring a clock of its own.
            if self._newcomers.hold(packet, time_s, self.clock_s if self._format in _BROADCAST else time_s):
                return self._judge(index)
        if not self._newcomers.held.get(index):
            self._place(packet)

    def _judge(self, index: int) -> None:
        """Let a stream that started late take over a track that has ended."""
        stream = self._reading.streams[index]
        alike = (track for track, its in self._streams.items() if its.type == stream.type)
        track, packets = self._newcomers.judge(index, {track: self._latest_s.get(track, 0.0) for track in alike})
        if track is not None:
            for replaced in [old for old, its in self._tracks.items() if its == track]:
                self._newcomers.held[replaced] = []  # It may come back.
                del self._tracks[replaced]
            self._tracks[index], self._streams[track] = track, stream
        for packet in packets:
            self._place(packet)

    def _go_on(self) -> None:
        """At a container's end: into the next, if there is one."""
        for index in list(self._newcomers.held):
            self._judge(index)
        played = {index: self._streams[track].type for index, track in self._tracks.items()}
        lost = next(self._losses.at_end(self.end_s, played), "")
        self.damage = lost or self.damage  # An early end explains the errors just before it.
        part, self.ended = self._part.following(), True
        while part and self.ended:
            try:
                self._join(open_part(part), part)
                self.ended, self._errors = False, 0
            except MediaError as error:
                self.report(self.end_s, f"another file is joined on there, and was left out. {str(error)[:-1]}")
                part = part.following()
        self._entered += 1
        if not self._entered % CONTAINERS_PER_COLLECTION:
            gc.collect()  # A container lives as long as its packets do, and then as a cycle that holds its decoders.

    def _join(self, container: InputContainer, part: Part) -> None:
        found = counterparts(list(self._streams.values()), container)
        tracks = {found[place].index: track for place, track in enumerate(self._streams) if place in found}
        for kind, its in (("video", moving_pictures(container)), ("audio", container.streams.audio)):
            if its and not any(each.index in tracks for each in its):
                is_wanted = any(each.type == kind for each in self._streams.values())
                cause = "there is no decoder for its codec" if is_wanted else "the file starts without one"
                self.report(self.end_s, f"the {kind} track that starts there was left out, since {cause}")
        is_one_broadcast = self._format in _BROADCAST and format_of(container) == self._format
        for index, track in tracks.items():
            old, new = self._streams[track], container.streams[index]
            if not (is_one_broadcast and (old.id, old.codec_context.name) == (new.id, new.codec_context.name)):
                self._streams[track] = new  # Otherwise it may go on between keyframes, in the same decoder.
        if not is_one_broadcast:
            from_s = stated_times_s(container)[0] - self.media.origin_s + self.offset_s
            if not (self._from_s < from_s and abs(from_s - self.end_s) < MAX_STEP_BACK_S):  # Its clock starts afresh.
                self.offset_s += self.end_s - from_s
            self._splices = Splices()
        self._enter(container, part, tracks, self.end_s)

    def _place(self, packet: av.Packet) -> None:
        index, losses = packet.stream_index, self._losses
        track = self._tracks.get(index)
        is_picture = track is not None and track == self.media.video_stream
        is_timed = track is not None or index in self._sounds  # Sound that is not played still makes the video longer.
        length_s = max(packet.duration or 0, 0) * self._units_s[index]
        if not length_s and is_picture:
            length_s = 1 / (self.media.frame_rate or 25)
        key = ~index if track is None else track
        time_s, offset_s = self._time_s(packet, self._latest_s.get(key, self._from_s)), self.offset_s
        is_spliced = False
        if self._format in MAX_JUMP_S and is_timed and packet.dts is not None:
            decoded_s = packet.dts * self._units_s[index] - self.media.origin_s + offset_s
            latest_s = self.clock_s + MAX_JUMP_S[self._format]
            spliced_s, is_spliced = self._splices.offset_s(key, decoded_s, time_s, length_s, latest_s, self.end_s)
            time_s, offset_s = time_s + spliced_s, offset_s + spliced_s
        if time_s > max(losses.stated_end_s, self.clock_s) + MAX_OVERRUN_S:
            if is_timed:
                self.report(self.clock_s, "a timestamp lies far past the end")
            return
        length_s = min(length_s, max(losses.stated_end_s - time_s, 1.0))
        self._latest_s[key] = time_s + length_s
        if lost := losses.see(packet, time_s, length_s, is_spliced=is_spliced):
            self.report(self.end_s, lost)
        if not is_timed:
            return
        if time_s + length_s > MAX_DURATION_S:
            raise MediaError(f"The file runs past {MAX_DURATION_S // 3600} hours, which is the limit.")
        if track == self.media.lead_stream and packet.is_keyframe:
            if time_s < self._keyframe_s - 2 * MAX_STEP_BACK_S:
                self.report(self._keyframe_s, f"its clock goes back to {time_s:.1f} s, so two stretches overlap")
            self._keyframe_s = time_s
        if time_s == self.clock_s and len(self._units_s) == 1 and not is_picture:
            self.end_s += length_s  # Packets that share a stamp follow each other, and nothing else marks their end.
        self.clock_s = max(self.clock_s, time_s)
        if not packet.is_discard:
            self.end_s = max(self.end_s, time_s + length_s)
        if track in self._queues:
            self._carry_header(packet)
            if is_picture or time_s >= self.sound_from_s:
                self._queue(track, packet, time_s, round(offset_s / self._units_s[index]) if offset_s else 0)

    def _carry_header(self, packet: av.Packet) -> None:
        """MP4 and FLV announce a new size or rate on one packet, and decoding may start at any keyframe after it."""
        if self._format in ("mov", "flv") and packet.is_keyframe:
            if packet.has_sidedata("new_extradata"):
                self._headers[packet.stream_index] = packet.get_sidedata("new_extradata")
            elif header := self._headers.get(packet.stream_index):
                packet.set_sidedata(header)

    def _queue(self, track: int, packet: av.Packet, time_s: float, ticks: int) -> None:
        if ticks:
            packet.pts, packet.dts = (None if each is None else each + ticks for each in (packet.pts, packet.dts))
        if self._entered:
            packet.stream = self._streams[track]
        self._queues[track].append(Timed(packet, time_s))
