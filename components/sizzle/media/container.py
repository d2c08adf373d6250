"""Opening a media file so that it can lead to no other file or URL."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer

from sizzle.errors import MediaError, StorageError

MAX_PIXELS = 8192 * 8192
MAX_DURATION_S = 48 * 3600
# Containers that hold their own media. Playlists, concat scripts and image sequences are not among them.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mxf,flv,asf,ogg,dv,rm,wtv,nut,ivf,yuv4mpegpipe,h264,hevc,m4v,mpegvideo,"
    "mp3,wav,w64,flac,aac,aiff,caf,ac3,eac3,amr"
)


class _Input:
    """What FFmpeg reads from. It has no name, so the content alone decides the format.

    FFmpeg would take a storage error for the end of a damaged file, so one is kept here and raised afterwards.
    """

    def __init__(self, file: BinaryIO, on_read: Callable[[], object]) -> None:
        self._file, self._on_read = file, on_read
        self.error: StorageError | None = None

    def read(self, size: int) -> bytes:
        self._on_read()
        try:
            return b"" if self.error else self._file.read(size)
        except StorageError as error:
            self.error = error
        except OSError as error:
            self.error = StorageError(f"The file could not be read: {error.strerror}.")
        return b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # A damaged index can hold any offset.
            return -1

    def tell(self) -> int:
        return self._file.tell()

    def check(self) -> None:
        if self.error:
            raise self.error


@contextmanager
def open_container(
    file: BinaryIO, on_read: Callable[[], object] = lambda: None
) -> Iterator[tuple[InputContainer, Callable[[], None]]]:
    """The open container, and a function that raises the storage error, if any, that cut its reading short."""
    feed = _Input(file, on_read)
    file.seek(0)
    try:
        with av.open(
            feed,
            "r",
            container_options={"format_whitelist": FORMATS, "protocol_whitelist": "none"},
            options={"max_pixels": str(MAX_PIXELS)},
            metadata_errors="replace",
        ) as container:
            yield container, feed.check
    except av.FFmpegError as error:
        raise MediaError(_explain(file, error)) from error
    finally:
        feed.check()


def _explain(file: BinaryIO, error: av.FFmpegError) -> str:
    file.seek(0)
    head = file.read(256)
    if not head:
        return "The file is empty."
    if head.lstrip(b"\xef\xbb\xbf").startswith((b"#EXTM3U", b"ffconcat")):
        return "The file is a playlist. Sizzle reads no file that points to others."
    if head.isascii() and head.decode().replace("\n", "").replace("\r", "").replace("\t", "").isprintable():
        return f"The file is text, not media. It starts {head[:40].decode()!r}."
    hint = " An MP4 or MOV whose recording or upload was cut short has no index." if head[4:8] == b"ftyp" else ""
    return f"The file cannot be read as media: {error.strerror}.{hint}"
