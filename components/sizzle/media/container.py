"""Opening a media file so that it can lead to no other file or URL."""

import itertools
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import av
from av.container import InputContainer

from sizzle.errors import MediaError
from sizzle.media.joins.headers import boxes
from sizzle.media.joins.part import Part

MAX_PIXELS = 8192 * 8192
MAX_SCRAP_BYTES = 1 << 18
MAX_DURATION_S = 48 * 3600
# Containers that hold their own media. Playlists, concat scripts and image sequences are not among them.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mxf,flv,asf,ogg,dv,rm,wtv,nut,ivf,yuv4mpegpipe,h264,hevc,m4v,mpegvideo,"
    "mp3,wav,w64,flac,aac,aiff,caf,ac3,eac3,amr"
)
_ONE_DESCRIBER = threading.Lock()


@contextmanager
def open_container(
    file: BinaryIO, on_read: Callable[[], object] = lambda: None
) -> Iterator[tuple[InputContainer, Part]]:
    """The file's first container, and its bytes. A `Demuxer` goes on into those that follow."""
    part = Part(file, on_read)
    try:
        while _is_scrap(part) and (following := part.following()):
            part = following
        with open_part(part) as container:
            yield container, part
    except av.FFmpegError as error:
        raise MediaError(f"FFmpeg failed on it: {error.strerror}.") from error
    finally:
        part.check()


def _is_scrap(part: Part) -> bool:
    """A tuner's recording may start with a moment of the channel before, too short to play."""
    if part.kind != "mpegts" or not part.ends_within(MAX_SCRAP_BYTES):
        return False
    with suppress(MediaError), open_part(part.again()) as container:
        pictures = [each.codec_context and each.width for each in container.streams.video]
        return container.start_time is None or not all(pictures)
    return True


def open_part(part: Part) -> InputContainer:
    try:
        return av.open(
            part,
            "r",
            container_options={"format_whitelist": FORMATS, "protocol_whitelist": "none"},
            options={"max_pixels": str(MAX_PIXELS)},
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        part.check()
        raise MediaError(_explain(part, error)) from error


def _explain(part: Part, error: av.FFmpegError) -> str:
    head = part.bytes_at(0, 256)
    if not head:
        return "The file is empty."
    if head.lstrip(b"\xef\xbb\xbf").startswith((b"#EXTM3U", b"ffconcat")):
        return "The file is a playlist, and not one of an HLS stream whose segments lie beside it."
    if head.isascii() and head.decode().replace("\n", "").replace("\r", "").replace("\t", "").isprintable():
        return f"The file is text, not media. It starts {head[:40].decode()!r}."
    names = {name for name, _, end in itertools.islice(boxes(part.bytes_at), 100) if end <= part.length}
    if names & {b"ftyp", b"moof"} and b"moov" not in names:
        return "The file is an MP4 or MOV with no index, as a recording or upload that was cut short leaves it."
    return f"The file cannot be read as media: {error.strerror}."


def stream_descriptions(container: InputContainer) -> list[str]:
    """FFmpeg's own text on each stream. PyAV has no other way to a stream's side data, or to streams found midway."""
    # The text comes by way of the log, whose level is the whole process's. What other threads log meanwhile is dropped.
    with _ONE_DESCRIBER, av.logging.Capture(local=False):
        level = av.logging.get_level()
        av.logging.set_level(av.logging.INFO)
        try:
            text = container.dumps_format()  # type: ignore[attr-defined]
        finally:
            av.logging.set_level(level)
    _, *pieces = re.split(r"^  Stream #0:(\d+)", text, flags=re.MULTILINE)
    by_index = dict(zip(map(int, pieces[::2]), pieces[1::2], strict=True))
    return [by_index.get(index, "") for index in range(max([len(container.streams) - 1, *by_index]) + 1)]
