"""Writing a video's audio summaries and its reel into the lake."""

import errno
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sizzle.cache import digest
from sizzle.errors import StorageError
from sizzle.highlights.selection import Highlight
from sizzle.ingest.staging import StagedSound, Staging
from sizzle.lake.features import VideoFeatures
from sizzle.lake.layout import SUMMARIES, reel_path
from sizzle.lake.mending import is_whole_summary
from sizzle.lake.schemas import Row
from sizzle.lake.storage import Store
from sizzle.media.render import write_mp3
from sizzle.media.track_choice import open_sound
from sizzle.perceptual.features import LOUDNESS
from sizzle.summary.overlap_add import Reader, overlap_add
from sizzle.summary.summarize import Summary
from sizzle.temporary import temporary_file, temporary_root
from sizzle.timeline import SAMPLE_RATE_HZ, Grid


@dataclass(frozen=True)
class Renderer:
    store: Store
    video: Row
    audio_tracks: Sequence[int]
    source: Callable[[], AbstractContextManager[BinaryIO]]  # Opens the video's file.
    on_progress: Callable[[], None]

    def summaries(self, summaries: Sequence[Summary], features: VideoFeatures, staging: Staging | None) -> list[str]:
        """The address of each. A file's name is a hash of what it holds, so one that exists is never made again."""
        if features.perceptual is None:
            return []
        sound_id = hashlib.sha256(np.ascontiguousarray(features.perceptual[:, LOUDNESS]).data).hexdigest()
        uris = []
        for summary in summaries:
            cuts = digest(sound_id, [(segment.start_s, segment.end_s) for segment in summary.segments])
            path = f"{SUMMARIES}/{self.video['content_id']}/{summary.rate:g}x-{cuts}.mp3"
            if not (held := self.store.stat(path)) or not is_whole_summary(self.store, held):
                with self._draft_of(path) as draft, self._sound(features, staging) as read:
                    write_mp3(draft, self._watched(overlap_add(summary.segments, read, SAMPLE_RATE_HZ)))
            uris.append(self.store.uri_of(path))
        return uris

    def reel(self, highlights: Sequence[Highlight]) -> None:
        from sizzle.render.reel import write_video_reel

        path = reel_path(self.video["video_id"])
        if not highlights:
            return self.store.delete([path])
        with self._draft_of(path) as draft, self.source() as file:
            cuts_s = sorted((each.start_s, each.end_s) for each in highlights)
            write_video_reel(draft, file, cuts_s, self.audio_tracks, self.on_progress)

    @contextmanager
    def _draft_of(self, path: str) -> Iterator[Path]:
        """A local file that goes into the lake when the block ends."""
        try:
            with temporary_file(Path(path).suffix) as draft:
                yield draft
                self.store.write(path, draft)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                folder = temporary_root()
                raise StorageError(f"The disk of {folder} is full. Free some space, or set TMPDIR.") from error
            raise

    def _watched(self, pieces: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        for piece in pieces:
            self.on_progress()
            yield piece

    @contextmanager
    def _sound(self, features: VideoFeatures, staging: Staging | None) -> Iterator[Reader]:
        grid = Grid(features.clip_s)
        if staging and (staged := StagedSound(staging, grid.window_s, grid.window_count(features.duration_s))).is_whole:
            yield staged.read
            return
        with self.source() as file, open_sound(file, self.audio_tracks, self.on_progress) as sound:
            yield sound.read
