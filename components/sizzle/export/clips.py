"""Moments of a lake's videos as MP4s that can be posted."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from sizzle.errors import UsageError
from sizzle.export.selection import Moment
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.lake.storage import PATIENCE_S
from sizzle.media.probe import Media
from sizzle.media.shots.finding import CONTEXT_S
from sizzle.media.shots.transitions import distinct
from sizzle.media.windows import Span, decode_windows
from sizzle.render.captions.cues import Caption, find_captions
from sizzle.render.captions.lettering import line_length
from sizzle.render.footage import Footage
from sizzle.render.reel import FULL, Shape, open_reel
from sizzle.render.sources import Sources
from sizzle.render.styling import Style, styled_screen
from sizzle.timeline import Grid

LONGEST_CLIP_S = 600  # Its sound is levelled in memory.
SAME_TIME_S = 0.005


def write_clip(
    path: Path, lake: Lake, video: Row, start_s: float, end_s: float, style: Style | None = None
) -> list[Caption]:
    """Any stretch of a row of `videos`. Returns the captions that it shows, on its own clock, for `srt_text`."""
    if not 0 <= start_s < min(end_s, video["duration_s"] or 0):
        raise UsageError(f"{video['name']} has nothing from {start_s:g} to {end_s:g} s.")
    moment = Moment(video, {"start_s": start_s, "end_s": min(end_s, video["duration_s"])})
    if moment.end_s - start_s > LONGEST_CLIP_S:
        raise UsageError(f"A clip is at most {LONGEST_CLIP_S // 60} minutes long.")
    return Cutter(lake, Sources(lake, PATIENCE_S), style or Style(), always_a_picture=True).write(path, [moment])


class Cutter:
    def __init__(self, lake: Lake, sources: Sources, style: Style, *, always_a_picture: bool) -> None:
        self._lake, self._sources, self._style = lake, sources, style
        self._always_a_picture = always_a_picture or style != Style()

    def write(self, path: Path, moments: Sequence[Moment]) -> list[Caption]:
        """One MP4 of `moments`, in the order given. Returns its captions. Raises SourceError and FontError."""
        shape, shown = self._shape(moments), []
        with open_reel(path, shape, FULL) as reel:
            for video, own in _by_video(moments):
                with self._sources.footage(video) as footage:
                    for moment in own:
                        captions, screen = self._captions(moment, shape), None
                        if shape.size:
                            edges_s = self._shot_edges_s(footage, moment)
                            reframes = bool(self._style.aspect)
                            screen = styled_screen(footage, edges_s, shape.size, captions, reframes=reframes)
                        shown += [each.moved(reel.shown_s - moment.start_s) for each in captions]
                        reel.add(footage, moment.start_s, moment.end_s, screen)
        return shown

    def _captions(self, moment: Moment, shape: Shape) -> list[Caption]:
        if not self._style.captions or not shape.size:
            return []
        words = self._lake.read("words", ["word_index", "start_s", "end_s", "written"], [moment.video["video_id"]])
        return find_captions(words.sort_by("word_index"), moment.start_s, moment.end_s, line_length(shape.size))

    def _shot_edges_s(self, footage: Footage, moment: Moment) -> list[float]:
        """The moment's start, the cuts at which its crop may change, and its end."""
        starts_s: list[float] = []
        if self._style.aspect and footage.media.has_video:
            starts_s = self._lake.read("shots", ["start_s"], [moment.video["video_id"]])["start_s"].to_pylist()
            if not starts_s:
                with self._sources.file(moment.video) as file:
                    starts_s = _shot_starts_s(file, footage.media, moment)
        inside_s = (each for each in starts_s if moment.start_s + SAME_TIME_S < each < moment.end_s - SAME_TIME_S)
        return [moment.start_s, *sorted(inside_s), moment.end_s]

    def _shape(self, moments: Sequence[Moment]) -> Shape:
        """The size and rate that fill most of the time. Sound alone has a say only if there is nothing else."""
        lengths_s, has_sound = defaultdict[tuple[bool, Shape], float](float), False
        for video, own in _by_video(moments):
            with self._sources.footage(video) as footage:
                cuts_s = [(each.start_s, each.end_s) for each in own]
                styles = self._always_a_picture
                shape = self._style.shape(footage, cuts_s) if styles else Shape.of(footage, cuts_s, FULL)
            lengths_s[footage.media.has_video, replace(shape, has_sound=False)] += sum(m.end_s - m.start_s for m in own)
            has_sound |= shape.has_sound
        return replace(max(lengths_s, key=lambda key: (key[0], lengths_s[key]))[1], has_sound=has_sound)


def _shot_starts_s(file: BinaryIO, media: Media, moment: Moment) -> list[float]:
    """Those around the moment, found as extraction would find them, for a video that has no rows in `shots`."""
    grid = Grid(CONTEXT_S)
    span = Span(int(moment.start_s / grid.window_s), int((moment.end_s + CONTEXT_S) / grid.window_s) + 1)
    windows = decode_windows(file, media, grid, span, sampling=None, with_sound=False, with_shots=True, effort="fast")
    found = [each for window in windows if window.changes for each in window.changes.transitions]
    return [each.edge_s for each in distinct(found, moment.video["duration_s"])]


def _by_video(moments: Sequence[Moment]) -> list[tuple[Row, list[Moment]]]:
    """Runs of moments of one video."""
    return [(video, list(own)) for video, own in itertools.groupby(moments, lambda moment: moment.video)]
