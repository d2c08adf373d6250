"""What the first bytes of a container look like, and how many bytes they say that it has."""

import re
import struct
from collections.abc import Callable, Iterable, Iterator

Read = Callable[[int, int], bytes]  # Takes an offset and a count.

# Each starts with plain bytes, which is what makes a search quick.
_SIGNATURES = {
    "mp4": rb"ftyp(?<=\0\0\0.ftyp)[ -~]{4}",
    "matroska": rb"\x1a\x45\xdf\xa3.{1,48}?\x42\x82.{1,8}?(?:matroska|webm)",
    "riff": rb"RIFF.{4}(?:WAVE|AVI )",
    "rf64": rb"RF64.{4}WAVE",
    "w64": rb"riff\x2e\x91\xcf\x11\xa5\xd6",
    "aiff": rb"FORM.{4}AIF[FC]",
    "caf": rb"caff\0\x01\0\0desc",
    "ogg": rb"OggS\0\x02\0{8}",
    "flac": rb"fLaC[\0\x80]\0\0\x22",
    "flv": rb"FLV\x01[\0-\x05]\0\0\0\x09\0{4}",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11\xa6\xd9",
    "mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02\x01\x01\x02",
    "rm": rb"\.RMF\0\0\0\x12",
    "nut": rb"nut/multimedia container",
    "ivf": rb"DKIF\0\0\x20\0",
    "y4m": rb"YUV4MPEG2 W",
    "amr": rb"#!AMR(?:-WB)?\n",
    "id3": rb"ID3[\x02-\x04]\0[\0\x10\x40\x80\xc0][\0-\x0f][\0-\x7f]{3}(?:[A-Z0-9]{3}|\0\0\0)",
    "mpeg": rb"\0\0\x01\xba[\x20-\x2f\x44-\x7f].{7,16}?\0\0\x01[\xbb-\xef]",
    "mpegts": rb"G(?:(?:.{187}G){5}|(?:.{191}G){5})",
}
_PATTERNS = {kind: re.compile(pattern, re.DOTALL) for kind, pattern in _SIGNATURES.items()}
_BARE_SOUND = {"adts": re.compile(rb"\xff[\xf0\xf1\xf8\xf9]"), "mp3": re.compile(rb"\xff[\xe3\xf3\xfa\xfb\xfd]")}
_UNKNOWN_RIFF_BYTES = range(0x7FFF_0000, 1 << 33)  # What a recorder writes until it knows the size.


def find_header(data: bytes, kinds: Iterable[str] = _PATTERNS, first: int = 0) -> tuple[int, str] | None:
    """The offset and kind of the first container that starts in `data`."""
    matches = ((_PATTERNS[kind].search(data, first), kind) for kind in kinds)
    return min(((match.start() - 4 * (kind == "mp4"), kind) for match, kind in matches if match), default=None)


def other_kinds(kind: str | None) -> list[str]:
    """All but that of a broadcast stream itself, every packet of which looks like its start."""
    return [each for each in _PATTERNS if each != kind or kind not in ("mpeg", "mpegts")]


def kind_of(data: bytes) -> str | None:
    """Of the container that starts with `data`. A broadcast may have been recorded from the middle of a packet."""
    at, kind = find_header(data) or (0, None)
    if kind and (at == 0 or kind in ("mpeg", "mpegts")):
        return kind
    return next((name for name, pattern in _BARE_SOUND.items() if pattern.match(data)), None)


def tag_bytes(read: Read) -> int:
    """The length of the ID3 tag that comes before the container, if one does."""
    if not _PATTERNS["id3"].match(head := read(0, 16)):
        return 0
    return 10 + 10 * (head[5] == 0x10) + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))


def stated_bytes(kind: str | None, read: Read) -> int | None:
    head = read(0, 256).ljust(256, b"\0")
    match kind:
        case "mp4":
            return _mp4_bytes(read)
        case "matroska":
            return _matroska_bytes(head)
        case "riff":
            return _riff_bytes(read)
        case "mxf":
            return _mxf_bytes(read)
        case "aiff":
            return 8 + size if (size := int.from_bytes(head[4:8])) else None
        case "mp3" if xing := re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", head[:64], re.DOTALL):
            return int.from_bytes(xing[1]) or None
    return None


def boxes(read: Read) -> Iterator[tuple[bytes, int, int]]:
    """The name, start and end of each top-level box of an MP4."""
    start = 0
    while len(head := read(start, 16)) >= 8:
        size, name = struct.unpack_from(">I4s", head)
        size = int.from_bytes(head[8:]) if size == 1 else size
        if size < 8 or not re.fullmatch(rb"[ -~]{4}", name):
            return
        yield name, start, (start := start + size)


def _mp4_bytes(read: Read) -> int | None:
    """None if it is fragmented, since every fragment would have to be fetched."""
    length = None
    for name, start, end in boxes(read):
        if name == b"moof":
            return None
        if start and kind_of(read(start, 64)):
            break
        length = end
    return length


def _matroska_bytes(head: bytes) -> int | None:
    end = 0
    for _ in ("the EBML header", "the segment"):
        width = 9 - int.from_bytes(head[end + 4 : end + 5]).bit_length()
        unknown = (1 << 7 * width) - 1
        if (size := int.from_bytes(head[end + 4 :][:width]) & unknown) in (0, unknown):
            return None
        end += 4 + width + size
    return end


def _mxf_bytes(read: Read) -> int | None:
    """Its header gives the place of its footer, whose items run to its end."""

    def value_of(item: int) -> tuple[int, int]:
        first, *rest = read(item + 16, 9).ljust(9, b"\0")
        width = first & 0x7F if first & 0x80 else 0
        return item + 17 + width, int.from_bytes(rest[:width]) if width else first

    end = int.from_bytes(read(value_of(0)[0] + 24, 8))
    while end and (key := read(end, 16)).startswith(b"\x06\x0e\x2b\x34") and not kind_of(key):
        end = sum(value_of(end))
    return end or None


def _riff_bytes(read: Read) -> int | None:
    """An AVI over a gigabyte goes on in further chunks."""
    end = 0
    while not end or read(end + 8, 4) == b"AVIX":
        if (size := int.from_bytes(read(end + 4, 4), "little")) <= 36 or size in _UNKNOWN_RIFF_BYTES:
            return None
        end += 8 + size
    return end
