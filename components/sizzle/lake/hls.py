"""A stream that was saved as an HLS playlist and its segments, read as one file.

A playlist leads only to files of its own store. An address in it stands for the file of that name beside it.
"""

import bisect
import io
import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, BinaryIO
from urllib.parse import unquote

import m3u8

from sizzle.cache import digest
from sizzle.errors import UnavailableError
from sizzle.lake.storage import Entry, Store

PLAYLIST_SUFFIXES = (".m3u8", ".m3u")
MAX_PLAYLIST_BYTES = 1 << 25
MAX_SEGMENT_S = 120  # Anything longer is a recording of its own.
_MARK = "+hls-"  # In a stream's version, between its playlist's and a hash of its segments'.
_NUMBERED = re.compile(r"(.*?)(\d{1,18})(\.\w+)")
Playlist = dict[str, Any]  # As `m3u8.parse` gives it.


@dataclass(frozen=True)
class Piece:
    entry: Entry
    start: int
    size_bytes: int


@dataclass(frozen=True)
class Stream:
    playlist: Entry
    pieces: list[Piece]  # In playing order, with a header wherever one is due.
    segments: set[str]  # The paths of all but its headers.
    missing: list[str]
    obstacle: str  # Why it cannot be played, if so.

    @property
    def entry(self) -> Entry:
        """It changes when the playlist or any segment does."""
        entries = [self.playlist, *(piece.entry for piece in self.pieces)]
        versions = digest([(piece.entry.version, piece.start, piece.size_bytes) for piece in self.pieces])
        return Entry(
            self.playlist.path,
            sum(piece.size_bytes for piece in self.pieces),
            max(entry.modified_at for entry in entries),
            f"{self.playlist.version}{_MARK}{versions}",
            any(entry.archived for entry in entries),
        )


def playlist_version(entry: Entry) -> str | None:
    """None unless the entry stands for a whole stream."""
    version, mark, _ = entry.version.partition(_MARK)
    return version if mark else None


class Playlists:
    """Reads those of one store. Each folder that they lead to is listed once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._folders: dict[str, dict[str, Entry]] = {}

    def parse(self, entry: Entry) -> Playlist | None:
        """None for any other text, such as a list of songs."""
        if not entry.path.lower().endswith(PLAYLIST_SUFFIXES) or entry.size_bytes > MAX_PLAYLIST_BYTES:
            return None
        try:
            playlist = m3u8.parse(self._store.read(entry.path).decode("utf-8-sig", "replace"))
        except (ValueError, LookupError, TypeError, AttributeError):  # The parser has no error of its own.
            return None
        return playlist if playlist["is_variant"] or 0 <= playlist.get("targetduration", -1) <= MAX_SEGMENT_S else None

    def find(self, playlist: Entry, uri: str) -> Entry | None:
        """The file that a playlist means. A downloader leaves the addresses as they were, or only their ends."""
        bare = re.split("[?#]", uri)[0].replace("\\", "/")
        names = [uri, bare, unquote(bare)]
        if re.match(r"/|\w+:", bare):
            ends = [bare.split("/")[-count:] for count in (2, 1)]
            names = [unquote("/".join(end)) for end in ends]
        for name in names:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(playlist.path), name))
            if not re.search(r"^/|^\.\./|\0", path) and (entry := self._beside(path).get(path)):
                return entry
        return None

    def _beside(self, path: str) -> dict[str, Entry]:
        if (folder := path[: path.rfind("/") + 1]) not in self._folders:
            self._folders[folder] = {each.path: each for each in self._store.starting_with(folder)}
        return self._folders[folder]

    def stream(self, entry: Entry, playlist: Playlist) -> Stream | None:
        """Of a playlist of segments. None if it has none here."""
        pieces, segments, missing, obstacle = list[Piece](), set[str](), list[str](), ""
        header, next_byte = None, 0
        listed = [each for each in playlist["segments"] if each.get("uri") and not each.get("gap_tag")]
        for segment in [*self._rolled_off(entry, listed[:1], playlist["media_sequence"] or 0), *listed]:
            piece = self._piece(entry, segment, next_byte)
            if not piece or not piece.size_bytes:
                missing.append(segment["uri"].partition("?")[0].rpartition("/")[2])
                continue
            if (segment.get("key") or {}).get("method", "NONE") != "NONE":
                obstacle = "it is encrypted"
            if (own := segment.get("init_section")) and (own != header or segment.get("discontinuity")):
                if first := self._piece(entry, header := own, 0):
                    pieces.append(first)
                else:
                    obstacle = "the header of its segments is missing"
            pieces.append(piece)
            segments.add(piece.entry.path)
            next_byte = piece.start + piece.size_bytes
        return Stream(entry, pieces, segments, missing, obstacle) if segments else None

    def _piece(self, playlist: Entry, named: Playlist, next_byte: int) -> Piece | None:
        if not (entry := self.find(playlist, named.get("uri", ""))):
            return None
        if not (span := re.fullmatch(r"(\d{1,18})(?:@(\d{1,18}))?", named.get("byterange", "").strip())):
            return Piece(entry, 0, entry.size_bytes)
        start = int(span[2] or next_byte)
        return Piece(entry, start, int(span[1])) if start + int(span[1]) <= entry.size_bytes else None

    def _rolled_off(self, entry: Entry, first: Sequence[Playlist], dropped: int) -> Iterator[Playlist]:
        """A live playlist lists only its latest segments, and the `dropped` before them may still be there."""
        found = self.find(entry, first[0]["uri"]) if first and not first[0].get("byterange") else None
        if not (found and (name := _NUMBERED.fullmatch(found.path))):
            return
        alike = filter(None, map(_NUMBERED.fullmatch, self._beside(found.path)))
        earlier = sorted((int(each[2]), each[0]) for each in alike if each.group(1, 3) == name.group(1, 3))
        for number, path in earlier:
            if int(name[2]) - dropped <= number < int(name[2]):
                yield first[0] | {"uri": posixpath.relpath(f"/{path}", posixpath.dirname(f"/{entry.path}"))}


def stat_source(store: Store, path: str) -> Entry | None:
    """As `Store.stat`, but a playlist stands for its stream."""
    entry = store.stat(path)
    return stream.entry if entry and (stream := _stream_at(store, entry)) else entry


def open_entry(store: Store, entry: Entry) -> BinaryIO:
    """As `Store.open`, also for the entry of a stream."""
    if not playlist_version(entry):
        return store.open(entry)
    stream = _stream_at(store, playlist) if (playlist := store.stat(entry.path)) else None
    if not stream or replace(stream.entry, modified_at=entry.modified_at, archived=entry.archived) != entry:
        raise UnavailableError("The stream changed while it was read.")
    return Segments(store, stream)  # type: ignore[return-value]


def _stream_at(store: Store, entry: Entry) -> Stream | None:
    playlists = Playlists(store)
    with suppress(FileNotFoundError):
        if (playlist := playlists.parse(entry)) and (stream := playlists.stream(entry, playlist)):
            return None if stream.obstacle else stream
    return None


class Segments(io.RawIOBase):
    """A stream's pieces, end to end."""

    def __init__(self, store: Store, stream: Stream) -> None:
        self._store, self._pieces, self.missing = store, stream.pieces, stream.missing
        self._starts = [0, *itertools.accumulate(piece.size_bytes for piece in stream.pieces)]
        self._position = 0
        self._open: dict[Entry, BinaryIO] = {}  # The latest few, since a reader looks ahead and comes back.

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        stop, parts = min(self._position + size if size >= 0 else self._starts[-1], self._starts[-1]), []
        while self._position < stop:
            place = bisect.bisect_right(self._starts, self._position) - 1
            piece, count = self._pieces[place], min(stop, self._starts[place + 1]) - self._position
            file = self._file(piece.entry)
            file.seek(piece.start + self._position - self._starts[place])
            parts.append(file.read(count))
            if len(parts[-1]) < count:
                raise UnavailableError(f"{self._store.uri_of(piece.entry.path)} changed while it was read.")
            self._position += count
        return b"".join(parts)

    def _file(self, entry: Entry) -> BinaryIO:
        if entry not in self._open:
            if len(self._open) > 3:
                self._open.pop(next(iter(self._open))).close()
            self._open[entry] = self._store.open(entry)
        return self._open[entry]

    def close(self) -> None:
        for file in self._open.values():
            file.close()
        super().close()
