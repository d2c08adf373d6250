"""Decoding a span of a video, once, into the windows that extractors take."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from sizzle.media.bars import Bars, find_bars
from sizzle.media.container import open_container
from sizzle.media.demux import Demuxer
from sizzle.media.frames import Effort, FrameReader, OpenHardware
from sizzle.media.picture import Pixels, Viewer
from sizzle.media.probe import Media
from sizzle.media.sampling import SampleTimes, Sampling
from sizzle.media.shots.watcher import Changes, Watcher
from sizzle.media.sound import Sound
from sizzle.media.tracks import RUN_UP_S, SoundReader
from sizzle.timeline import LEAD_S, SAMPLE_RATE_HZ, SLIVER_S, TAIL_S, Grid


@dataclass(frozen=True)
class Pictures:
    distinct: Pixels  # (pictures, size, size, 3)
    shown: NDArray[np.intp]  # (clips, frames_per_clip): which picture is on screen at each sampled time.


@dataclass(frozen=True)
class Window:
    index: int
    edges_s: NDArray[np.float64]  # Of its clips.
    is_last: bool
    pictures: Pictures | None
    sound: Sound | None  # With LEAD_S before the window and TAIL_S after it.
    damage: str
    changes: Changes | None = None

    @property
    def start_s(self) -> float:
        return float(self.edges_s[0])

    @property
    def end_s(self) -> float:
        return float(self.edges_s[-1])


@dataclass(frozen=True)
class Span:
    """Windows `first` to `stop`. The span that holds the end of the video has no `stop`, as a header may be wrong."""

    first: int = 0
    stop: int | None = None


def decode_windows(
    file: BinaryIO,
    media: Media,
    grid: Grid,
    span: Span,
    *,
    sampling: Sampling | None,
    with_sound: bool,
    with_shots: bool = False,
    effort: Effort = "exact",
    on_read: Callable[[], object] = lambda: None,
    hardware: OpenHardware | None = None,
) -> Iterator[Window]:
    """The windows of `span` that the video turns out to have. Pictures are decoded for `sampling` or shots alone."""
    with_shots = with_shots and media.has_video and effort != "keyframes"
    sampling = sampling if media.has_video else None
    streams = [*([media.lead_stream] if sampling or with_shots else []), *(media.audio_streams if with_sound else [])]
    with open_container(file, on_read) as (container, part):
        demuxer = Demuxer(container, part, media, streams, span.first * grid.window_s - LEAD_S - RUN_UP_S)
        watcher = Watcher(demuxer, grid, span.first) if with_shots else None
        first_s = watcher.first_s if watcher else span.first * grid.window_s
        sampler = _Sampler(demuxer, grid, sampling, first_s, effort, hardware) if sampling else None
        if watcher:
            frames = sampler.frames if sampler else FrameReader(demuxer, watcher.next_wanted, effort)
            frames.show_to(watcher)
            if effort == "fast" and not sampler:
                frames.thin_out(lambda _: math.inf)
        sounds = SoundReader(demuxer) if with_sound and media.has_audio else None
        for index in itertools.count(span.first) if span.stop is None else range(span.first, span.stop):
            edges_s = grid.window_edges_s(index)
            pictures = sampler.pictures(index) if sampler else None
            if watcher:
                frames.at(edges_s[-1])
            if index and not demuxer.reaches(edges_s[0] + SLIVER_S):
                return
            sound = None
            if sounds:
                samples = sounds.read(edges_s[0] - LEAD_S, edges_s[-1] + TAIL_S)
                sound = Sound(samples, SAMPLE_RATE_HZ, round((edges_s[0] - LEAD_S) * SAMPLE_RATE_HZ))
            is_last = not demuxer.reaches(edges_s[-1] + SLIVER_S)
            damage, demuxer.damage = demuxer.damage, ""
            if is_last:
                edges_s = grid.clip_edges_s(round(demuxer.end_s, 6))[index * grid.clips_per_window :]
            if pictures:
                shown = pictures.shown[: len(edges_s) - 1]
                pictures = Pictures(pictures.distinct[: shown.max() + 1], shown)
            changes = watcher.changes(index, is_last=is_last) if watcher else None
            yield Window(index, edges_s, is_last, pictures, sound, damage, changes)
            if is_last:
                return


class _Sampler:
    def __init__(
        self,
        demuxer: Demuxer,
        grid: Grid,
        sampling: Sampling,
        first_s: float,
        effort: Effort,
        hardware: OpenHardware | None,
    ) -> None:
        self._sampling = sampling
        self._times = times = SampleTimes(sampling, grid.clip_s, first_s)
        self._per_window = grid.clips_per_window * sampling.frames_per_clip
        self.frames = FrameReader(demuxer, times.next_wanted, effort, hardware=hardware)
        self._viewer = Viewer(self.frames.stream)
        if effort == "fast":
            self.frames.thin_out(times.next_exact)

    def pictures(self, window: int) -> Pictures:
        per_clip, size = self._sampling.frames_per_clip, self._sampling.size
        distinct = np.zeros((self._per_window, size, size, 3), np.uint8)  # Black, if none decodes.
        shown = np.zeros(self._per_window, np.intp)
        count, previous = 0, None
        for first in range(0, self._per_window, per_clip):
            samples = range(first, first + per_clip)
            frames = (self.frames.at(self._times.of(window * self._per_window + each)) for each in samples)
            for sample, (frame, bars) in zip(samples, self._with_bars(frames), strict=True):
                if (frame, bars) != previous:
                    if frame:
                        distinct[count] = self._square(frame, bars)
                    count += 1
                shown[sample], previous = count - 1, (frame, bars)
        return Pictures(distinct[:count], shown.reshape(-1, per_clip))

    def _with_bars(self, frames: Iterable[av.VideoFrame | None]) -> Iterator[tuple[av.VideoFrame | None, Bars]]:
        """A clip's frames all get the bars of its middle one, since a crop that moved would count as motion."""
        bars = Bars()
        if self._sampling.short_side is None:
            frames = list(frames)
            if middle := frames[len(frames) // 2]:
                bars = find_bars(self._square(middle, Bars()))
        return ((frame, bars) for frame in frames)

    def _square(self, frame: av.VideoFrame, bars: Bars) -> Pixels:
        sampling = self._sampling
        if sampling.short_side is None:
            return self._viewer.inside(frame, bars, sampling.size, sampling.interpolation)
        return self._viewer.square(frame, sampling.short_side, sampling.size, sampling.interpolation)
