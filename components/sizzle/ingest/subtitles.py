"""A video's subtitles: the best of its files and tracks that holds speech, on the times of that speech."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from sizzle.errors import UsageError
from sizzle.ingest.discovery import SourceFile
from sizzle.lake.storage import Entry
from sizzle.media.container import open_container, open_part
from sizzle.media.demux import Demuxer
from sizzle.media.joins.part import Part
from sizzle.media.probe import Media
from sizzle.media.windows import decode_windows
from sizzle.text.cues import Cue
from sizzle.text.settings import SpeechSettings
from sizzle.text.subtitles import Readers, check_size, read_cues, text_tracks
from sizzle.timeline import MAX_WINDOW_S, Grid

if TYPE_CHECKING:
    from sizzle.text.words import WordFinder

UNSUBTITLED_S = 600.0  # A live recording states no duration, and is taken to last this much longer than its subtitles.
LEAST_SHARE = 0.25  # Of the time that the fullest subtitles fill. Those with less are of signs or foreign lines.


@dataclass(frozen=True)
class SubtitleReader:
    file: SourceFile
    stream: BinaryIO
    media: Media
    speech: SpeechSettings
    finder: Callable[[], "WordFinder"] | None  # Called only for a video with both subtitles and sound.
    on_read: Callable[[], object]

    def read(self, *, has_text_tracks: bool) -> tuple[list[Cue], str]:
        """The cues of a file beside the video, or else of a track; and why any that would come first are not used."""
        problems: list[str] = []
        cues = _first_full([partial(self._read_sidecar, each) for each in self.file.sidecars], problems)
        are_tracks, media = has_text_tracks and not cues, self.media
        if are_tracks:
            with open_container(self.stream) as (container, _):
                cues = _first_full(text_tracks(container, media.origin_s, self.speech), problems)
        try:
            if cues and (are_tracks or cues[-1].end_s > (media.claimed_s or math.inf)):
                later, media = self._later_parts()
                for part, origin_s in later if are_tracks else ():
                    cues = cues + self._cues_of(part, origin_s, problems)
            cues = cues and self._on_the_speech(cues, media)
        except UsageError as error:
            cues, problems = [], [*problems, str(error)]
        if not problems:
            return cues, ""
        instead = " Any speech was transcribed." * (self.speech.speech and self.media.has_audio)
        return cues, f"Its subtitles were not used: {' '.join(problems)}{' The next best were.' if cues else instead}"

    def _read_sidecar(self, sidecar: Entry) -> list[Cue]:
        check_size(sidecar.size_bytes, sidecar.path)
        return read_cues(self.file.store.read(sidecar.path), sidecar.path)

    def _later_parts(self) -> tuple[list[tuple[Part, float]], Media]:
        """Of a file that is joined from several, whose header gives only the first one's duration."""
        with open_container(self.stream, self.on_read) as (container, part):
            if part.is_whole_file:
                return [], self.media
            later = list((demuxer := Demuxer(container, part, self.media, ())).later_parts())
        return later, replace(self.media, claimed_s=demuxer.end_s) if later else self.media

    def _cues_of(self, part: Part, origin_s: float, problems: list[str]) -> list[Cue]:
        with open_part(part) as container:
            cues = _first_full(text_tracks(container, origin_s, self.speech), problems)
        part.check()
        if not cues and self.speech.speech:
            raise UsageError("The file is joined from several, and not all of them have subtitles.")
        return cues

    def _on_the_speech(self, cues: list[Cue], media: Media) -> list[Cue]:
        """The cues, moved if they are early or late. Raises UsageError if they are not this video's."""
        from sizzle.text.subtitle_check import SubtitleCheck
        from sizzle.text.subtitle_timing import Shift, from_start_of_playback

        grid = Grid(MAX_WINDOW_S)
        duration_s = media.claimed_s or cues[-1].end_s - cues[0].start_s + UNSUBTITLED_S
        cues = from_start_of_playback(cues, duration_s, media.start_timecode, media.frame_rate)
        if media.has_audio and self.finder:
            sound = partial(
                decode_windows, self.stream, media, grid, sampling=None, with_sound=True, on_read=self.on_read
            )
            if not (shift := SubtitleCheck(cues, sound, grid.window_s, self.finder()).shift(duration_s)):
                raise UsageError("They do not match the speech.")
            cues = cues if shift == Shift() else shift.applied_to(cues)
        if not cues or (media.claimed_s and cues[0].start_s >= duration_s):
            raise UsageError("No cue lies within the video.")
        return cues


def _first_full(readers: Readers, problems: list[str]) -> list[Cue]:
    """The problems of those before it are added to `problems`."""
    results = list(_results(readers))
    shown_s = [sum(cue.end_s - cue.start_s for cue in cues) for cues, _ in results]
    for (cues, problem), its_s in zip(results, shown_s, strict=True):
        if cues and its_s >= LEAST_SHARE * max(shown_s):
            return cues
        problems += [problem] if problem else []
    return []


def _results(readers: Iterable[Callable[[], list[Cue]]]) -> Iterator[tuple[list[Cue], str]]:
    for read in readers:
        try:
            yield read(), ""
        except UsageError as error:
            yield [], str(error)
