"""Writing a video's audio summaries and its reel into the lake."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sizzle.cache import digest
from sizzle.lake.features import VideoFeatures
from sizzle.lake.schemas import Row
from sizzle.lake.source import open_source
from sizzle.media.container import open_container
from sizzle.media.demux import Demuxer
from sizzle.media.probe import probe
from sizzle.media.render import write_mp3
from sizzle.media.tracks import SoundReader
from sizzle.perceptual.features import LOUDNESS
from sizzle.summary.overlap_add import Reader, overlap_add
from sizzle.summary.summarize import Summary
from sizzle.timeline import SAMPLE_RATE_HZ, Grid
from sizzle_pipelines.run.context import Context
from sizzle_pipelines.run.leftovers import SUMMARIES
from sizzle_pipelines.run.results import blaming_the_video
from sizzle_pipelines.run.staging import StagedSound, Staging


class Renderer:
    def __init__(self, context: Context, video: Row, progress: Callable[[], None]) -> None:
        self._settings, self._store = context.settings, context.features.store
        self._video, self._progress = video, progress

    def summaries(self, summaries: Sequence[Summary], features: VideoFeatures, staging: Staging | None) -> list[str]:
        """The address of each. A file's name is a hash of what it holds, so one that exists is never made again."""
        if features.perceptual is None:
            return []
        sound_id = hashlib.sha256(np.ascontiguousarray(features.perceptual[:, LOUDNESS]).data).hexdigest()
        uris = []
        for summary in summaries:
            cuts = digest(sound_id, [(segment.start_s, segment.end_s) for segment in summary.segments])
            path = f"{SUMMARIES}/{self._video['content_id']}/{summary.rate:g}x-{cuts}.mp3"
            if not self._store.stat(path):
                with tempfile.NamedTemporaryFile() as draft:
                    with self._sound(features, staging) as read:
                        write_mp3(Path(draft.name), self._watched(overlap_add(summary.segments, read, SAMPLE_RATE_HZ)))
                    self._store.write(path, Path(draft.name))
            uris.append(self._store.uri_of(path))
        return uris

    def _watched(self, pieces: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        for piece in pieces:
            self._progress()
            yield piece

    @contextmanager
    def _sound(self, features: VideoFeatures, staging: Staging | None) -> Iterator[Reader]:
        grid = Grid(features.clip_s)
        if staging and (staged := StagedSound(staging, grid.window_s, grid.window_count(features.duration_s))).is_whole:
            yield staged.read
            return
        with self._source() as file:
            with open_container(file) as (container, _):
                media = probe(container, self._settings.audio_tracks)
            with open_container(file, self._progress) as (container, check_storage):
                yield SoundReader(Demuxer(container, check_storage, media, media.audio_streams)).read

    @contextmanager
    def _source(self) -> Iterator[BinaryIO]:
        with blaming_the_video(), open_source(self._video, self._settings.storage_patience) as file:
            yield file
