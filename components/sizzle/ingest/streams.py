"""Telling the playlists and segments of saved HLS and DASH streams from ordinary videos."""

import logging
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from sizzle.errors import StorageError
from sizzle.lake.hls import MAX_PLAYLIST_BYTES, PLAYLIST_SUFFIXES, Playlist, Playlists, Stream
from sizzle.lake.storage import Entry, Store
from sizzle.text.subtitle_choice import SUBTITLE_SUFFIXES

log = logging.getLogger(__name__)

MAX_HEADER_BYTES = 1 << 16
# Streams are cut into these with no header, so only a playlist tells a piece from a whole.
_HEADERLESS = frozenset(("ts", "m2t", "m2ts", "mts", "aac", "ac3", "eac3", "mp3"))
_DASH_NAME = re.compile(r"""\b(?:media|initialization|sourceURL)=["']([^"'?]+)""")


class Streams:
    """What the playlists among `entries` make of them. Files with `media_suffixes` would otherwise be videos."""

    def __init__(self, store: Store, entries: Sequence[Entry], media_suffixes: Collection[str]) -> None:
        self._store, self._playlists, self._media_suffixes = store, Playlists(store), media_suffixes
        self.videos: list[Entry] = []  # One for each stream that can be played.
        self.used: set[str] = set()  # The paths of the playlists and segments that these are made of,
        self.unused: set[str] = set()  # and of other streams' segments.
        self.passed_over = Counter[str]()
        parsed = {}
        for entry in entries:
            name = entry.path.rpartition("/")[2].lower()
            try:
                if name.endswith(PLAYLIST_SUFFIXES) and (playlist := self._playlists.parse(entry)):
                    parsed[entry] = playlist
                elif name.endswith(".mpd") and entry.size_bytes < MAX_PLAYLIST_BYTES:
                    self._add_dash(entry, entries)
                elif "init" in name and self._is_header(entry):
                    self.unused.add(entry.path)
            except (StorageError, FileNotFoundError) as error:
                log.warning("%s cannot be read, so its segments are not known: %s", store.uri_of(entry.path), error)
        self._named: set[str] = set()  # The playlists that a master playlist names.
        for entry in sorted(parsed, key=lambda each: (not parsed[each]["is_variant"], -each.size_bytes, each.path)):
            try:
                if entry.path not in self._named:
                    (self._add_master if parsed[entry]["is_variant"] else self._add_alone)(entry, parsed[entry])
            except (StorageError, FileNotFoundError) as error:
                self._pass_over(entry, f"it cannot be read: {str(error).removesuffix('.')}")
        self.unused -= self.used

    def _add_alone(self, entry: Entry, playlist: Playlist) -> None:
        if not (stream := self._stream(entry, playlist)):
            return
        paths = {piece.entry.path for piece in stream.pieces}
        if len(paths) == 1 and _suffix(*paths) in self._media_suffixes:  # That file is the video.
            return
        self.unused |= paths
        if stream.obstacle:
            self._pass_over(entry, stream.obstacle)
        else:
            self._take(stream)

    def _add_master(self, master: Entry, playlist: Playlist) -> None:
        """Its most complete variant is the video, and of equals the one with the highest bit rate."""
        streams: dict[str, Stream] = {}
        for uri in (each.get("uri") for kind in ("playlists", "media", "iframe_playlists") for each in playlist[kind]):
            if uri and (entry := self._playlists.find(master, uri)) and (own := self._playlists.parse(entry)):
                self._named.add(entry.path)
                if stream := self._stream(entry, own):
                    streams[uri] = stream
                    self.unused |= {piece.entry.path for piece in stream.pieces}
        playable, obstacle = [], ""
        for variant in playlist["playlists"]:
            if stream := streams.get(variant["uri"]):
                facts = variant["stream_info"]
                sounds = [
                    each.get("uri", variant["uri"])
                    for each in playlist["media"]
                    if (each.get("type"), each.get("group_id")) == ("AUDIO", facts.get("audio"))
                ]
                is_apart = variant["uri"] not in sounds and any(uri in streams for uri in sounds)
                if why := stream.obstacle or "its sound and pictures are in separate segments" * is_apart:
                    obstacle = why
                else:
                    playable.append((_has_pictures(facts), -len(stream.missing), facts.get("bandwidth", 0), stream))
        has_pictures, *_, best = max(playable, key=lambda each: each[:3], default=(False, None))
        if obstacle and not has_pictures:
            self._pass_over(master, obstacle)
        elif best:
            self.used.add(master.path)
            self._take(best)

    def _stream(self, entry: Entry, playlist: Playlist) -> Stream | None:
        """None for a playlist of stills or subtitles, or one that merely lists whole videos."""
        if playlist["is_i_frames_only"] or playlist["is_images_only"]:
            return None
        stream = self._playlists.stream(entry, playlist)
        if not stream or any(f".{_suffix(path)}" in (*SUBTITLE_SUFFIXES, ".webvtt") for path in stream.segments):
            return None
        uncut = [piece.entry for piece in stream.pieces if piece.size_bytes == piece.entry.size_bytes]
        doubtful = [each for each in uncut if _suffix(each.path) in self._media_suffixes]
        doubtful = [each for each in doubtful if _suffix(each.path) not in _HEADERLESS]
        if not playlist["segment_map"]:
            return None if doubtful else stream
        return None if any(map(self._is_whole, {*doubtful[:2], *doubtful[-1:]})) else stream

    def _take(self, stream: Stream) -> None:
        if not stream.segments <= self.used:  # Or it is a second playlist of the same stream.
            self.videos.append(stream.entry)
            self.used |= {stream.playlist.path, *(piece.entry.path for piece in stream.pieces)}

    def _add_dash(self, manifest: Entry, entries: Sequence[Entry]) -> None:
        """DASH keeps sound and pictures apart, so it is always passed over."""
        names = _DASH_NAME.findall(self._store.read(manifest.path).decode(errors="replace"))
        names = [re.sub(r"\$(Number|Time)[^$]*\$", "[0-9]*", posixpath.basename(name)) for name in names]
        patterns = {re.sub(r"\$[^$]*\$", "*", name) for name in names}
        plain, folder = {each for each in patterns if "*" not in each}, manifest.path[: manifest.path.rfind("/") + 1]
        segments = {
            each.path
            for each in entries
            if each.path.startswith(folder)
            and (
                (name := posixpath.basename(each.path)) in plain or any(fnmatchcase(name, p) for p in patterns - plain)
            )
            and (_suffix(name) not in self._media_suffixes or _suffix(name) in _HEADERLESS or not self._is_whole(each))
        }
        if segments:
            self.unused |= segments
            self._pass_over(manifest, "it is a DASH stream")

    def _pass_over(self, playlist: Entry, why: str) -> None:
        uri = self._store.uri_of(playlist.path)
        log.warning("%s is passed over, since %s. Save it as one file, as `ffmpeg -c copy` does.", uri, why)
        self.passed_over["streams"] += 1
        self.used.add(playlist.path)

    def _is_header(self, entry: Entry) -> bool:
        """Whether it is the start of a fragmented MP4 or a WebM, with no media in it."""
        if entry.size_bytes > MAX_HEADER_BYTES or _suffix(entry.path) not in self._media_suffixes:
            return False
        data = self._store.read(entry.path)
        if data.startswith(b"\x1a\x45\xdf\xa3"):
            return b"\x1f\x43\xb6\x75" not in data  # A cluster.
        return b"mvex" in data and b"mdat" not in data

    def _is_whole(self, entry: Entry) -> bool:
        with self._store.open(entry) as file:
            head = file.read(8)
        is_fragment = head[4:] in (b"styp", b"sidx", b"moof", b"emsg", b"prft") or head[:4] == b"\x1f\x43\xb6\x75"
        return not is_fragment and not self._is_header(entry)


def _has_pictures(variant: Playlist) -> bool:
    codecs = variant.get("codecs", "unknown").split(",")
    return "resolution" in variant or not all(re.match(r" *(mp4a|[ae]c-3|opus|flac)", c, re.I) for c in codecs)


def _suffix(path: str) -> str:
    return path.rpartition(".")[2].lower()
