"""The first look at a file: what content it is, and which of its features are still to be made."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import BinaryIO

from sizzle.cache import digest
from sizzle.encoders.settings import FeatureSettings
from sizzle.errors import DamageError, MediaError
from sizzle.ingest.discovery import SourceFile, ToRead
from sizzle.ingest.staging import NO_WINDOWS, DoneWindows, Staging
from sizzle.ingest.subtitles import SubtitleReader
from sizzle.lake.features import FeatureStore, Stamp
from sizzle.lake.hls import Segments
from sizzle.lake.ids import content_id_of, is_legacy_id
from sizzle.lake.kinds import KINDS, Kind, kinds_of
from sizzle.media.joins.part import Part
from sizzle.media.probe import Media, keyframe_times_s
from sizzle.media.spans import entry_windows, sound_entry_windows
from sizzle.media.stated_timecode import stated_timecode
from sizzle.media.track_choice import open_probed
from sizzle.text.cues import Cue
from sizzle.text.settings import SpeechSettings
from sizzle.text.words import WordFinder
from sizzle.timeline import Grid

STAGED_FORMAT = 2  # Raise it when a window's tables change, so that those of two releases are not joined.


@dataclass(frozen=True)
class Probed:
    """A file that can be decoded."""

    file: SourceFile
    content_id: str
    media: Media
    cues: list[Cue]
    subtitle_problem: str
    span_starts: list[int]  # The windows at which a span may start.
    missing: tuple[Kind, ...] = ()  # The features that the lake lacks,
    staged: DoneWindows = NO_WINDOWS  # and how far an earlier attempt at them came.
    redo: str = ""  # As in `ToRead`. What was staged before it does not count.

    @property
    def video_id(self) -> str:
        return self.file.video_id

    @property
    def kinds(self) -> list[Kind]:
        return kinds_of(has_video=self.media.has_video, has_audio=self.media.has_audio)

    def stamp(self, kind: Kind) -> Stamp:
        cues = self.cues if KINDS[kind].uses_subtitles else None
        inputs = digest(self.media.audio_streams, cues) if KINDS[kind].uses_sound else ""
        return Stamp(self.content_id, self.file.entry.version, inputs)

    def staging(self, features: FeatureStore) -> Staging:
        made_from: tuple = (self.content_id, self.file.entry.version, self.media.audio_streams, features.spaces.clip_s)
        made_from += (self.redo,) if self.redo else ()
        wanted = [(features.spaces.of(kind), self.stamp(kind).inputs) for kind in self.missing]
        return Staging(features.store, self.video_id, digest(made_from, wanted, STAGED_FORMAT), digest(made_from))


def open_file(
    task: ToRead,
    features: FeatureSettings,
    speech: SpeechSettings,
    on_read: Callable[[], object],
    finder: Callable[[], WordFinder] | None = None,
) -> Probed:
    """Reads the source, and not the lake. Without `finder`, subtitles are not checked against the sound."""
    file = task.file
    with file.open() as stream:
        try:
            with open_probed(stream, features.audio_tracks, on_read) as (container, media):
                keyframes_s = keyframe_times_s(container, media)
                has_text = bool(container.streams.subtitles)
                label, rate = stated_timecode(container, media, (part := Part(stream, on_read)).bytes_at)
            part.check()
        except MediaError:
            file.require_unchanged()  # It may still be arriving.
            raise
        media = replace(
            media, start_timecode=label, timecode_rate=rate, damage=_missing_segments(stream) or media.damage
        )
        content_id = task.content_id or content_id_of(stream, on_read)
        subtitles = SubtitleReader(file, stream, media, speech, finder, on_read)
        cues, problem = subtitles.read(has_text_tracks=has_text)
    if file.store.is_local:  # An object store checks each read itself.
        file.require_unchanged()
    grid = Grid(features.clip_s)
    if keyframes_s or media.has_video:
        span_starts = entry_windows(keyframes_s, media.claimed_s, grid)
    else:
        span_starts = sound_entry_windows(media.claimed_s, grid)
    return Probed(file, content_id, media, cues, problem, span_starts)


def _missing_segments(stream: BinaryIO) -> str:
    if not isinstance(stream, Segments) or not stream.missing:
        return ""
    return f"Of the segments that its playlist names, {len(stream.missing)} are not there, first {stream.missing[0]!r}."


def compared_with_lake(features: FeatureStore, task: ToRead, video: Probed) -> Probed:
    """Features of the same content are kept, or copied from the video that has them. The others are `missing`."""
    if not task.content_id:
        content_id = task.legacy_ids.get(video.content_id) or (
            not task.has_row and _legacy_id_in_features(features, video)
        )
        video = replace(video, content_id=content_id or video.content_id)
    owners = [video.video_id, *(each for each, its in task.same_size_videos.items() if its == video.content_id)]
    owners = [] if task.redo else owners
    missing = [
        kind
        for kind in video.kinds
        if features.spaces.of(kind) and not any(_reuse(features, kind, each, video) for each in owners)
    ]
    video = replace(video, missing=tuple(missing), redo=task.redo)
    return replace(video, staged=video.staging(features).done()) if missing else video


def _legacy_id_in_features(features: FeatureStore, video: Probed) -> str | None:
    """A file whose row was lost still has the id under which this very version of it was extracted."""
    with suppress(DamageError):
        _, stamp = features.table("words", video.video_id)
        if is_legacy_id(stamp.content_id) and stamp.source_version == video.file.entry.version:
            return stamp.content_id
    return None


def _reuse(features: FeatureStore, kind: Kind, owner_id: str, video: Probed) -> bool:
    try:  # In one read, since another worker may be replacing these.
        table, held = features.table(kind, owner_id, video.content_id)
    except DamageError:
        return False
    if held.inputs != video.stamp(kind).inputs:
        return False
    if owner_id != video.video_id:
        features.write(kind, video.video_id, table, replace(held, source_version=video.file.entry.version))
    return True
