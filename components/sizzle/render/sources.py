"""Opening a lake's sources, any of which may be gone, changed, damaged or on a store that is away."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from sizzle.errors import MediaError, OutageError, SizzleError, StorageError
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row, audio_tracks_of
from sizzle.lake.source import open_source
from sizzle.render.footage import Footage, open_footage


class SourceError(SizzleError):
    """It costs one video and no more."""

    def __init__(self, message: str, *, may_return: bool) -> None:
        super().__init__(message)
        self.may_return = may_return


class _Blamed:
    """A source's file, whose storage errors can be told from those of what is being written."""

    def __init__(self, file: BinaryIO) -> None:
        self.seek, self.tell, self._file = file.seek, file.tell, file
        self.has_failed = False

    def read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except (StorageError, OSError):
            self.has_failed = True
            raise


class Sources:
    def __init__(self, lake: Lake, patience_s: float) -> None:
        self._audio_tracks = lake.record.settings.get("audio_tracks", ())
        self._patience_s = patience_s
        self._outages: dict[str, str] = {}  # So that each source is waited for once, not once for each video.

    def audio_tracks(self, video: Row) -> tuple[int, ...]:
        """Those that were scored. A row from before the column has only the lake's setting to go by."""
        return audio_tracks_of(video) or tuple(self._audio_tracks)

    def is_available(self, video: Row) -> bool:
        try:
            with self.file(video):
                return True
        except SourceError:
            return False

    @contextmanager
    def footage(self, video: Row) -> Iterator[Footage]:
        with self.file(video) as file, open_footage(file, self.audio_tracks(video)) as footage:
            yield footage

    @contextmanager
    def file(self, video: Row) -> Iterator[BinaryIO]:
        """Raises SourceError for whatever goes wrong with the source, here or in the block."""
        if outage := self._outages.get(video["source"]):
            raise SourceError(outage, may_return=True)
        file = None
        try:
            with open_source(video, self._patience_s) as opened:
                yield (file := _Blamed(opened))  # type: ignore[misc]
        except MediaError as error:
            raise SourceError(str(error), may_return=False) from error
        except (StorageError, FileNotFoundError) as error:
            if file and not file.has_failed:
                raise
            if isinstance(error, OutageError):
                self._outages[video["source"]] = str(error)
            raise SourceError(str(error), may_return=True) from error
