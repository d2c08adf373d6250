"""The sound of a stretch of a video: its audio tracks decoded, mixed and placed on the clock."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import BinaryIO

import av
import numpy as np
import soxr
from av.audio.stream import AudioStream
from numpy.typing import NDArray

from sizzle.media.container import open_container
from sizzle.media.demux import Demuxer, Timed
from sizzle.media.probe import probe
from sizzle.timeline import SAMPLE_RATE_HZ

SETTLE_S = 0.5  # Decoded before a stretch and dropped, since a decoder's first samples are wrong.
MAX_SLIP_S = 0.025  # A timestamp further than this from the end of the frame before marks a gap.
MAX_SKEW_S = 30.0  # How far behind its pictures a file may store its sound.
MAX_RATE_HZ = 768_000
# A flush does not reset these decoders: their noise generators go on, and only a new Opus decoder drops its lead-in.
_STATEFUL_CODECS = ("aac", "ac3", "eac3", "opus")
_HALF_POWER = math.sqrt(0.5)


@dataclass
class _Run:
    """Frames of one shape that follow each other without a gap."""

    shape: tuple[int, str, str]
    channels: list[str]
    parts: list[NDArray] = field(default_factory=list)  # Each (channels, samples).
    starts_s: list[float] = field(default_factory=list)  # Where the run starts, by each frame's timestamp.
    length_s: float = 0.0


class SoundReader:
    def __init__(self, demuxer: Demuxer) -> None:
        self._demuxer = demuxer
        streams = [each for each in demuxer.container.streams.audio if each.index in demuxer.media.audio_streams]
        self._tracks = [(stream, deque[Timed]()) for stream in streams]
        self._given_up_s = {stream.index: -math.inf for stream in streams}

    def read(self, start_s: float, end_s: float, *, stereo: bool = False) -> NDArray[np.float32]:
        """(samples,) or (samples, 2) at 44.1 kHz, silent where the file has no sound. `start_s` must not go back.

        Each stretch is decoded afresh, so its samples do not depend on what was read before.
        """
        first, stop = round(start_s * SAMPLE_RATE_HZ), round(end_s * SAMPLE_RATE_HZ)
        mixed = np.zeros((stop - first, 2 if stereo else 1), np.float32)
        for stream, packets in self._tracks:
            self._gather(stream, packets, start_s - SETTLE_S, end_s + SETTLE_S)
            track = np.zeros_like(mixed) if len(self._tracks) > 1 else mixed
            for run in self._runs(stream, [each for each in packets if each.time_s <= end_s + SETTLE_S]):
                samples = _downmixed(np.concatenate(run.parts, axis=1), run.channels, stereo)
                if run.shape[0] != SAMPLE_RATE_HZ:
                    samples = soxr.resample(samples, run.shape[0], SAMPLE_RATE_HZ)
                offset = round(float(np.median(run.starts_s)) * SAMPLE_RATE_HZ) - first
                inside = samples[max(-offset, 0) : max(len(track) - offset, 0)]
                track[max(offset, 0) :][: len(inside)] = inside
            if track is not mixed:
                mixed += track
        return mixed if stereo else mixed[:, 0]

    def _gather(self, stream: AudioStream, packets: deque[Timed], start_s: float, end_s: float) -> None:
        while True:
            while len(packets) > 1 and packets[1].time_s <= start_s + SETTLE_S and packets[0].time_s < start_s:
                packets.popleft()
            if packets and packets[-1].time_s > end_s:
                return
            if not (timed := self._demuxer.take(stream.index, end_s + MAX_SKEW_S)):
                self._given_up_s[stream.index] = end_s
                return
            if timed.time_s < self._given_up_s[stream.index] - MAX_SKEW_S / 2:
                self._demuxer.report(timed.time_s, f"its sound is stored over {MAX_SKEW_S:g} s behind its pictures")
            packets.append(timed)

    def _runs(self, stream: AudioStream, packets: list[Timed]) -> Iterator[_Run]:
        decoder = stream.codec_context
        if decoder.name in _STATEFUL_CODECS:
            decoder = av.CodecContext.create(decoder.name, "r")  # type: ignore[assignment]
            decoder.extradata = stream.codec_context.extradata
        elif decoder.is_open:
            decoder.flush_buffers()
        run = None
        for packet, time_s in packets:
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError as error:
                if run and self._demuxer.end_s - time_s > SETTLE_S:  # A recording may start or stop inside a packet.
                    self._demuxer.report(time_s, f"some sound cannot be decoded ({error.strerror})")
                continue
            for position, frame in enumerate(frames):
                if not 0 < frame.sample_rate <= MAX_RATE_HZ or not frame.samples:
                    continue
                shape = (frame.sample_rate, frame.format.name, frame.layout.name)
                start_s = time_s - run.length_s if run else time_s
                if run and shape == run.shape and position:  # Only the first frame of a packet has its time.
                    start_s = run.starts_s[-1]
                elif not run or shape != run.shape or abs(start_s - run.starts_s[:3][-1]) > MAX_SLIP_S:
                    if run:
                        yield run
                    run, start_s = _Run(shape, [channel.name for channel in frame.layout.channels]), time_s
                run.parts.append(_samples(frame, len(run.channels)))
                run.starts_s.append(start_s)
                run.length_s += frame.samples / frame.sample_rate
        if run:
            yield run


@contextmanager
def open_sound(
    file: BinaryIO, audio_tracks: Sequence[int] = (), on_read: Callable[[], object] = lambda: None
) -> Iterator[SoundReader]:
    """A file's sound alone, from its start."""
    with open_container(file) as (container, _):
        media = probe(container, audio_tracks)
    with open_container(file, on_read) as (container, part):
        yield SoundReader(Demuxer(container, part, media, media.audio_streams))


def _samples(frame: av.AudioFrame, channels: int) -> NDArray:
    if frame.format.is_planar and channels >= 8:  # PyAV cannot count the planes of such a frame.
        frame = av.AudioResampler(format=frame.format.packed).resample(frame)[0]
    samples = frame.to_ndarray()
    return samples if frame.format.is_planar else samples.reshape(-1, channels).T


def _gains(channel: str, channels: int) -> tuple[float, float]:
    """How much of a channel goes left and right."""
    if channels == 1:
        return 1.0, 1.0
    if channel.startswith("LFE"):
        return 0.0, 0.0
    gain = 1.0 if channel in ("FL", "FR") else _HALF_POWER
    side = channel.removesuffix("C")[-1:]
    return (gain, 0.0) if side == "L" else (0.0, gain) if side == "R" else (gain, gain)


def _downmixed(samples: NDArray, channels: list[str], stereo: bool) -> NDArray[np.float32]:
    """(samples, 1 or 2) from (channels, samples) in any sample format."""
    kind, full_scale = samples.dtype.kind, 2.0 ** (8 * samples.dtype.itemsize - 1)
    samples = np.asarray(samples, np.float32)
    if kind == "f":
        samples = np.nan_to_num(samples, copy=False).clip(-16, 16, out=samples)
    else:
        samples = samples / full_scale - (kind == "u")
    gains = np.array([_gains(channel, len(channels)) for channel in channels], np.float32)
    if len(channels) == 2 and len({*channels}) == 1:  # Two channels with no names are left and right.
        gains = np.eye(2, dtype=np.float32)
    mixed = samples.T @ (gains if stereo else gains.mean(axis=1, keepdims=True))
    energies = np.einsum("cs,cs->c", samples, samples)
    if np.vdot(mixed, mixed) < 0.01 * energies.max():  # Channels in opposite phase cancel.
        return np.repeat(samples[energies.argmax()][:, None], mixed.shape[1], axis=1)
    return mixed
