"""The bytes of one container, in a file that may hold several in a row."""

import io
from collections.abc import Callable
from typing import BinaryIO

from sizzle.errors import StorageError
from sizzle.media.joins import headers
from sizzle.media.joins.finders import HEADER_BYTES, LOOK_AHEAD_BYTES, finder_for, unfinished_packets

MAX_PADDING_BYTES = 160  # Between two containers. An MP3's last tag takes 128.
SEARCHED_BYTES = 1 << 20
MAX_HEADER_BYTES = 1 << 24


class Part:
    """What FFmpeg reads from. It has no name, so the content alone decides the format.

    Where its header does not show its end, that is found in the bytes as they go to FFmpeg, so no file is read twice.
    FFmpeg would take a storage error for the end of a damaged file, so one is kept here and raised afterwards.
    """

    def __init__(self, file: BinaryIO, on_read: Callable[[], object], start: int = 0, header: bytes = b"") -> None:
        """`header` is put before the bytes from `start`, for fragments of an MP4 that have none of their own."""
        self._file, self._on_read, self._header = file, on_read, header
        self._origin = start - len(header)  # Offsets count from here.
        self._error: StorageError | None = None
        self._position, self._ending = 0, b""
        self.length = self._file_length = file.seek(0, io.SEEK_END) - self._origin
        self._tag_bytes = headers.tag_bytes(self.bytes_at)
        self.kind = headers.kind_of(self._after_tag(0, LOOK_AHEAD_BYTES))
        stated = headers.stated_bytes(self.kind, self._after_tag)
        self.stated_length = stated and self._tag_bytes + stated
        self._is_as_stated = self._ends_as_stated()
        self._find_end = finder_for(self.kind) if self.kind and not self._is_as_stated else None

    def _after_tag(self, offset: int, count: int) -> bytes:
        return self.bytes_at(self._tag_bytes + offset, count)

    def _ends_as_stated(self) -> bool:
        stated = self.stated_length
        if not stated or stated > self.length:
            return False
        if self.length - stated <= MAX_PADDING_BYTES:
            return True
        following = self.bytes_at(stated, LOOK_AHEAD_BYTES)
        padding, _ = headers.find_header(following) or (LOOK_AHEAD_BYTES, None)
        if padding > MAX_PADDING_BYTES and not headers.kind_of(following[:2]):
            return False
        self.length = stated + padding * (padding <= MAX_PADDING_BYTES)
        return True

    def bytes_at(self, offset: int, count: int) -> bytes:
        """Also past the part's end. Nothing, once the storage has failed."""
        if self._error or offset >= self._file_length:
            return b""
        if offset < len(self._header):
            return self._header[offset : offset + count]
        try:
            self._file.seek(self._origin + offset)
            return self._file.read(count)
        except StorageError as error:
            self._error = error
        except OSError as error:
            self._error = StorageError(f"The file could not be read: {error.strerror}.")
        return b""

    def read(self, size: int) -> bytes:
        self._on_read()
        at = self._position
        if at >= self.length:
            data = self._ending[at - self.length :][:size]
        elif self._find_end:
            data = self.bytes_at(at, size + LOOK_AHEAD_BYTES)
            skipped = max(self._tag_bytes - at, 0)  # A tag may hold a picture, or anything else.
            end = self._find_end(data[skipped:], at + skipped - self._tag_bytes)
            if end and end + self._tag_bytes < self.length:
                self._end_at(end + self._tag_bytes)
                return self.read(size)
            data = data[: min(size, self.length - at)]
        else:
            data = self.bytes_at(at, min(size, self.length - at))
        self._position += len(data)
        return data

    def ends_within(self, count: int) -> bool:
        """Whether another part starts in its first `count` bytes."""
        self.read(count)
        self.seek(0)
        return self.length < min(count, self._file_length)

    def _end_at(self, offset: int) -> None:
        self.length = offset
        if self.kind == "mpegts":  # A broadcast changes its tables in the middle of frames.
            self._ending = unfinished_packets(self.bytes_at(offset, SEARCHED_BYTES))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.length + len(self._ending))[whence]
        if position < 0:  # A damaged index can hold any offset.
            return -1
        self._position = position
        return position

    def tell(self) -> int:
        return self._position

    def check(self) -> None:
        """Raises the storage error, if any, that cut its reading short."""
        if self._error:
            raise self._error

    @property
    def is_whole_file(self) -> bool:
        """Whether its header shows that nothing follows it."""
        return self._is_as_stated and self.length == self._file_length

    def close_at(self, reached: int) -> int:
        """Call it when FFmpeg has found no packet past `reached`. Gives how many bytes of data are left unexplained."""
        if self._is_as_stated:
            return 0
        if self.stated_length and self.stated_length < self.length:
            reached = max(reached, self.stated_length)
        rest = self.bytes_at(reached, max(min(self.length - reached, SEARCHED_BYTES), 0))
        if found := headers.find_header(rest, headers.other_kinds(self.kind)):
            self.length = reached + found[0]
        # Cameras and phones put notes of their own after an MP4, and recorders reserve space with zeros.
        return 0 if self.kind in ("mp4", None) or rest.count(0) > 0.9 * len(rest) else self.length - reached

    def again(self) -> "Part":
        """The same bytes, for another reader."""
        return Part(self._file, self._on_read, self._origin + len(self._header), self._header)

    def following(self) -> "Part | None":
        """The next part. One that is a mere tag, or too short to hold anything, is none."""
        if not len(self._header) < self.length < self._file_length:
            return None
        header = b""
        if self.kind == "mp4" and self.bytes_at(self.length + 4, 4) == b"moof":
            fragments = (start for name, start, _ in headers.boxes(self.bytes_at) if name in (b"sidx", b"moof"))
            header = self.bytes_at(0, min(next(fragments, 0), MAX_HEADER_BYTES))
        part = Part(self._file, self._on_read, self._origin + self.length, header)
        self.check()
        part.check()
        return part if part._file_length - part._tag_bytes - len(header) > HEADER_BYTES else None
