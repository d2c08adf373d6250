"""Finding, in bytes as they are read, the place where one container gives way to another."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator

from sizzle.media.joins.headers import find_header

LOOK_AHEAD_BYTES = 4096  # A finder needs this many bytes after a place to judge it.
HEADER_BYTES = 1024  # An Ogg file has a first page for each of its streams.
Finder = Callable[[bytes, int], int | None]  # Takes bytes and their offset in the container, and gives an offset.
Table = tuple[int, Hashable, Collection[Hashable]]  # Where it is in the bytes, what it describes, and what it lists.

_TS_PACKET_BYTES = 188
_TS_TABLE = re.compile(rb"G[\x40-\x5f].(?:[\x10-\x1f]|[\x30-\x3f].\0\xff*)\0([\0\x02]\xb0.)", re.DOTALL)
_PS_TABLE = re.compile(rb"\xba(?<=\0\0\x01\xba).{8,17}?\0\0\x01\xbb\0(.).{6}", re.DOTALL)
_ADTS_FRAME = re.compile(rb"\xff[\xf0\xf1\xf8\xf9]")
_FRAGMENT = re.compile(
    rb"moof\0\0\0\x10mfhd.{12}traf.{4}tfhd.{4}(.{4}).{4,32}?tfdt(?:\0.{3}(.{4})|\x01.{3}(.{8}))", re.DOTALL
)
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def finder_for(kind: str) -> Finder:
    match kind:
        case "mpegts":
            return _changed_table(_ts_tables)
        case "mpeg":
            return _changed_table(_ps_tables)
        case "adts":
            return _changed_table(_adts_headers)
        case "mp4":
            finders = _header("mp4"), _restarted_fragment()
            return lambda *given: min(filter(None, (find(*given) for find in finders)), default=None)
    return _header("id3" if kind == "mp3" else kind)


def _header(kind: str) -> Finder:
    def find(data: bytes, offset: int) -> int | None:
        found = find_header(data, [kind], max(HEADER_BYTES - offset, 0))
        return offset + found[0] if found else None

    return find


def _changed_table(tables: Callable[[bytes], Iterator[Table]]) -> Finder:
    """For a format that has no header, and repeats what streams it holds: a table that drops one. FFmpeg adds them."""
    known = defaultdict[Hashable, dict[Hashable, int]](dict)  # The offset at which each was first listed.

    def find(data: bytes, offset: int) -> int | None:
        for at, key, listed in tables(data):
            firsts, at = known[key], offset + at
            if any(first < at and each not in listed for each, first in firsts.items()):
                return at
            firsts |= {each: min(at, firsts.get(each, at)) for each in listed}
        return None

    return find


def _ts_tables(data: bytes) -> Iterator[Table]:
    """The list of programmes, and each programme's streams with their codecs (ISO/IEC 13818-1, 2.4.4)."""
    for match in _TS_TABLE.finditer(data):
        section = data[match.start(1) : match.end(1) + match[1][2]]
        if len(section) < 16 or zlib.crc32(section.translate(_BITS_REVERSED)) != 0xFFFF_FFFF:
            continue
        if section[0] == 0:
            yield match.start(), section[6], [section[at : at + 4] for at in range(8, len(section) - 4, 4)]
            continue
        streams, at = [], 12 + section[11]
        while at + 9 <= len(section):
            streams.append(section[at : at + 3])
            at += 5 + section[at + 4]
        yield match.start(), section[3:5], streams


def _ps_tables(data: bytes) -> Iterator[Table]:
    """The stream ids of each system header. A Video CD has a header for each stream."""
    for match in _PS_TABLE.finditer(data):
        if len(listed := data[match.end() : match.end() + match[1][0] - 6]) == match[1][0] - 6:
            yield match.start() - 3, listed[:1] if len(listed) == 3 else None, listed[::3]


def _adts_headers(data: bytes) -> Iterator[Table]:
    """The profile, rate and channels of a frame, where the next two frames show that it is one."""

    def shape(at: int) -> int | None:
        is_frame = at + 6 <= len(data) and _ADTS_FRAME.match(data, at)
        return int.from_bytes(data[at + 2 : at + 4]) & 0xFDC0 if is_frame else None

    def after(at: int) -> int:
        return at + max(int.from_bytes(data[at + 3 : at + 6]) >> 5 & 0x1FFF, 7)

    known = None
    for match in _ADTS_FRAME.finditer(data):
        at = match.start()
        if (own := shape(at)) not in (known, None) and own == shape(after(at)) == shape(after(after(at))):
            yield at, None, [known := own]


def _restarted_fragment() -> Finder:
    """A fragment of an MP4 whose clock goes back."""
    latest: dict[bytes, tuple[int, int]] = {}  # The offset and time of each track's furthest fragment.

    def find(data: bytes, offset: int) -> int | None:
        for match in _FRAGMENT.finditer(data):
            at, time = offset + match.start() - 4, int.from_bytes(match[2] or match[3])
            before, earlier = latest.get(match[1], (-1, -1))
            if at > before and time <= earlier:
                return at
            latest[match[1]] = max((before, earlier), (at, time))
        return None

    return find


def unfinished_packets(data: bytes) -> bytes:
    """Of a transport stream from a packet on: those that finish the frames which had begun before it."""
    stride = _TS_PACKET_BYTES + 4 * (data[_TS_PACKET_BYTES:][:1] != b"G" or data[2 * _TS_PACKET_BYTES :][:1] != b"G")
    finished, kept = {0x1FFF}, []
    for at in range(0, len(data) - stride, stride):
        if data[at] != ord("G"):
            break
        if (pid := int.from_bytes(data[at + 1 : at + 3]) & 0x1FFF) not in finished:
            if data[at + 1] & 0x40:
                finished.add(pid)
            else:
                kept.append(data[at : at + stride])
    return b"".join(kept)
