"""The sound of a stretch of a video: its audio tracks decoded, mixed and placed on the clock."""

import functools
import itertools
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import av
import numpy as np
import soxr
from av.stream import Stream
from numpy.typing import NDArray

from sizzle.media.channels import Samples, downmixed
from sizzle.media.container import open_part
from sizzle.media.demux import Demuxer, Timed
from sizzle.media.limiter import within_full_scale
from sizzle.media.sound_clock import MAX_LATE_S, MAX_SLIP_S, Anchor, Run, Stamps
from sizzle.timeline import SAMPLE_RATE_HZ

SETTLE_S = 0.5  # Decoded before a stretch and dropped, since a decoder's first samples are wrong.
LOOK_BACK_S, LOOK_AHEAD_S = 2.5, MAX_LATE_S + 2  # What is decoded around a stretch whose timestamps are uneven.
RUN_UP_S = LOOK_BACK_S + SETTLE_S  # A demuxer must give the sound from this long before a stretch.
HEAD_S = 30.0  # Of a track, from which its anchor is found.
MAX_SKEW_S = 30.0  # How far behind its pictures a file may store its sound.
MAX_RATE_HZ = 768_000
MAX_HIDDEN_S = 1.0  # If overlaps hide more of a stretch, that is damage.
MAX_OVERSHOOT = 1.25  # Lossy codecs overshoot the peaks of a loud master by up to this, which no player turns down.
MAX_FILLER_BYTES = 7  # A packet this small that does not decode is padding or a header, and held no sound.
# A flush does not reset these decoders: their noise generators go on, and only a new Opus decoder drops its lead-in.
_STATEFUL_CODECS = ("aac", "ac3", "eac3", "opus")


@dataclass
class _Frames:
    """Consecutive frames of one shape."""

    shape: tuple[int, str, str]
    channels: list[str]
    parts: list[NDArray] = field(default_factory=list)  # Each (channels, samples).
    times_s: list[float] = field(default_factory=list)

    @property
    def rate_hz(self) -> int:
        return self.shape[0]

    @functools.cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.array([part.shape[1] for part in self.parts])

    @functools.cached_property
    def stamps(self) -> Stamps:
        return Stamps(np.array(self.times_s), self.counts / self.rate_hz)


class SoundReader:
    """The mix of a video's tracks."""

    def __init__(self, demuxer: Demuxer) -> None:
        self.tracks = [Track(demuxer, index) for index in demuxer.media.audio_streams]
        # MXF holds left and right as two mono tracks.
        streams = [each for each in demuxer.container.streams.audio if each.index in demuxer.media.audio_streams]
        self._is_pair = demuxer.media.format == "mxf" and [each.layout.nb_channels for each in streams] == [1, 1]

    def read(self, start_s: float, end_s: float, *, stereo: bool = False) -> Samples:
        """(samples,) or (samples, 2) at 44.1 kHz, silent where the file has no sound. `start_s` must not go back.

        Each stretch is decoded afresh, so its samples do not depend on what was read before.
        """
        sounds = (track.read(start_s, end_s, stereo=stereo) for track in self.tracks)
        if self._is_pair:
            left, right = channels = np.array([sound[:, 0] for sound in sounds])
            # Two microphones, unlike the sides of one mix, are both heard in the middle.
            is_wide = stereo and np.vdot(left, right) > 0.3 * np.linalg.norm(left) * np.linalg.norm(right)
            mixed = downmixed(channels, ("FL", "FR"), SAMPLE_RATE_HZ, stereo=bool(is_wide))
            mixed = mixed if is_wide else np.repeat(mixed, 1 + stereo, axis=1)
        else:
            mixed = functools.reduce(np.add, sounds) if self.tracks else _silence(start_s, end_s, stereo)
        mixed = within_full_scale(mixed, MAX_OVERSHOOT if len(self.tracks) == 1 else 1)
        return mixed if stereo else mixed[:, 0]


class Track:
    def __init__(self, demuxer: Demuxer, index: int) -> None:
        self._demuxer, self._index = demuxer, index
        self._packets = deque[Timed]()
        self._given_up_s = -math.inf

    @property
    def is_empty(self) -> bool:
        """As far as it has been read."""
        return not self._packets

    def read(self, start_s: float, end_s: float, *, stereo: bool = False) -> Samples:
        """(samples, 1 or 2)"""
        track, first = _silence(start_s, end_s, stereo), round(start_s * SAMPLE_RATE_HZ)
        for frames, runs in self._placed(start_s, end_s):
            samples = _as_floats(np.concatenate(frames.parts, axis=1))
            samples = downmixed(samples, frames.channels, frames.rate_hz, stereo=stereo)
            edges = np.append(0, frames.counts.cumsum())
            for run in runs:
                own, rate_hz = samples[edges[run.first] : edges[run.stop]], frames.rate_hz / run.stretch
                if not own.any():
                    continue
                if rate_hz != SAMPLE_RATE_HZ:
                    own = soxr.resample(own, rate_hz, SAMPLE_RATE_HZ)
                offset = round(run.start_s * SAMPLE_RATE_HZ) - first
                inside = own[max(-offset, 0) : max(len(track) - offset, 0)]
                track[max(offset, 0) :][: len(inside)] = inside
        return track

    def _placed(self, start_s: float, end_s: float) -> list[tuple[_Frames, list[Run]]]:
        while len(self._packets) > 1 and self._packets[1].time_s < start_s - RUN_UP_S:
            self._packets.popleft()
        near = self._between(start_s, end_s, SETTLE_S, SETTLE_S)
        decoded = list(self._decoded(near))
        if all(frames.stamps.are_even for frames in decoded):
            reached_s = decoded[-1].times_s[-1] + decoded[-1].stamps.lengths_s[-1] if decoded else -math.inf
            # Sound that stops short may be on its way in a burst.
            if reached_s >= end_s or len(self._between(start_s, end_s, SETTLE_S, LOOK_AHEAD_S)) == len(near):
                return [(frames, [frames.stamps.as_one_run()]) for frames in decoded]
        around = self._between(start_s, end_s, LOOK_BACK_S, LOOK_AHEAD_S)
        return [(frames, self._runs(frames.stamps, start_s, end_s)) for frames in self._decoded(around)]

    def _runs(self, stamps: Stamps, start_s: float, end_s: float) -> list[Run]:
        runs = [stamps.anchored(run, self._anchor) if run.is_jittery else run for run in stamps.runs()]
        hidden_s = 0.0
        for run, following in itertools.pairwise(runs):
            if start_s <= following.start_s < end_s:
                run_end_s = run.start_s + run.stretch * stamps.lengths_s[run.first : run.stop].sum()
                hidden_s += max(run_end_s - following.start_s, 0)
                if hidden_s > MAX_HIDDEN_S:
                    self._demuxer.report(following.start_s, "some sound has the same timestamps as other sound")
        return runs

    @functools.cached_property
    def _anchor(self) -> Anchor:
        part = self._demuxer.first_part.again()
        with open_part(part) as container:
            head = Track(Demuxer(container, part, self._demuxer.media, [self._index]), self._index)
            packets = head._between(-math.inf, HEAD_S, 0, 0)
            frames = next(head._decoded(packets), None)
        part.check()
        return frames.stamps.anchor([each.time_s for each in packets]) if frames else Anchor()

    def _between(self, start_s: float, end_s: float, before_s: float, after_s: float) -> list[Timed]:
        """The packets of a stretch and of some time around it, in the file's order."""
        packets, demuxer = self._packets, self._demuxer
        while len(packets) < 2 or packets[-2].time_s <= end_s + after_s:
            if not (timed := demuxer.take(self._index, end_s + SETTLE_S + MAX_SKEW_S)):
                self._given_up_s = end_s + SETTLE_S
                break
            if timed.time_s < self._given_up_s - MAX_SKEW_S / 2:
                demuxer.report(timed.time_s, f"its sound is stored over {MAX_SKEW_S:g} s behind its pictures")
            if len(packets) > 1 and abs(packets[-1].time_s - timed.time_s) > 1 > abs(timed.time_s - packets[-2].time_s):
                packets[-1] = packets[-1]._replace(time_s=(packets[-2].time_s + timed.time_s) / 2)  # One wild stamp.
            packets.append(timed)
        held, first = list(packets), 0
        while first + 1 < len(held) and held[first].time_s < start_s - before_s and held[first + 1].time_s <= start_s:
            first += 1
        return list(itertools.takewhile(lambda each: each.time_s <= end_s + after_s, held[first:]))

    def _decoded(self, packets: list[Timed]) -> Iterator[_Frames]:
        frames = None
        for stream, own in itertools.groupby(_without_repeats(packets), lambda timed: timed.packet.stream):
            decoder, settled_s = _fresh_decoder(stream), math.inf
            for packet, time_s in own:
                settled_s = min(settled_s, time_s + SETTLE_S)  # A recording may start or stop inside a packet.
                try:
                    decoded = decoder.decode(packet)
                except av.FFmpegError as error:
                    if packet.size > MAX_FILLER_BYTES and settled_s <= time_s < self._demuxer.end_s - SETTLE_S:
                        self._demuxer.report(time_s, f"some sound cannot be decoded ({error.strerror})")
                    continue
                for frame in decoded:
                    if not 0 < frame.sample_rate <= MAX_RATE_HZ or not frame.samples:
                        continue
                    shape = (frame.sample_rate, frame.format.name, frame.layout.name)
                    if not frames or shape != frames.shape:
                        if frames:
                            yield frames
                        frames = _Frames(shape, [channel.name for channel in frame.layout.channels])
                    frames.parts.append(_samples(frame, len(frames.channels)))
                    frames.times_s.append(time_s)
                    settled_s = min(settled_s, time_s)
                    time_s += frame.samples / frame.sample_rate  # Only the first frame of a packet has a stamp.
        if frames:
            yield frames


def _silence(start_s: float, end_s: float, stereo: bool) -> Samples:
    return np.zeros((round(end_s * SAMPLE_RATE_HZ) - round(start_s * SAMPLE_RATE_HZ), 1 + stereo), np.float32)


def _fresh_decoder(stream: Stream) -> Any:
    decoder = stream.codec_context
    if decoder.name in _STATEFUL_CODECS:
        decoder = av.CodecContext.create(decoder.name, "r")
        decoder.extradata = stream.codec_context.extradata
    elif decoder.is_open:
        decoder.flush_buffers()
    return decoder


def _without_repeats(packets: list[Timed]) -> Iterator[Timed]:
    """A packet that was stored twice is played once. A longer row of equal packets is silence."""
    for position, timed in enumerate(packets):
        if position and timed.time_s - packets[position - 1].time_s < MAX_SLIP_S / 10:
            data = bytes(timed.packet)
            equal = [bytes(each.packet) == data for each in packets[max(position - 2, 0) : position + 2]]
            if sum(equal) == 2 and bytes(packets[position - 1].packet) == data:
                continue
        yield timed


def _samples(frame: av.AudioFrame, channels: int) -> NDArray:
    if frame.format.is_planar and channels >= 8:  # PyAV cannot count the planes of such a frame.
        frame = av.AudioResampler(format=frame.format.packed).resample(frame)[0]
    samples = frame.to_ndarray()
    return samples if frame.format.is_planar else samples.reshape(-1, channels).T


def _as_floats(samples: NDArray) -> Samples:
    """From any sample format, with full scale at 1."""
    kind, full_scale = samples.dtype.kind, 2.0 ** (8 * samples.dtype.itemsize - 1)
    samples = np.asarray(samples, np.float32)
    if kind != "f":
        return samples / full_scale - (kind == "u")
    if not -16 <= samples.min() <= samples.max() <= 16:
        np.nan_to_num(samples, copy=False).clip(-16, 16, out=samples)
    return samples
