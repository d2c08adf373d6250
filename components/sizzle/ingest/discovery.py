"""Listing sources: which of their files are videos, and which subtitles belong to each."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from sizzle.errors import StorageError, UnavailableError, UsageError
from sizzle.ingest.streams import Streams
from sizzle.lake.hls import open_entry, playlist_version
from sizzle.lake.ids import video_id_of
from sizzle.lake.location import canonical_uri, open_store
from sizzle.lake.schemas import Row
from sizzle.lake.storage import PATIENCE_S, Entry, Store
from sizzle.render.mark import is_export
from sizzle.text.settings import SpeechSettings
from sizzle.text.subtitle_choice import SUBTITLE_SUFFIXES, choose_sidecars

log = logging.getLogger(__name__)

_VIDEO_SUFFIXES = """3g2 3gp asf avi divx dv f4v flv h264 h265 hevc ivf m2t m2ts m2v m4v mkv mod mov mp4 mpe mpeg mpg
    mts mxf nut ogm ogv qt rm rmvb tod ts vob webm wmv wtv y4m"""
_AUDIO_SUFFIXES = "aac ac3 aif aifc aiff amr caf eac3 flac m4a m4b mka mp2 mp3 oga ogg opus w64 wav weba wma"
MEDIA_SUFFIXES = frozenset(f"{_VIDEO_SUFFIXES} {_AUDIO_SUFFIXES}".split())
_SEGMENTS = "segments of streams"
_OTHER_KINDS = {
    **dict.fromkeys(("lrv", "lrf", "thm"), "camera proxies"),
    **dict.fromkeys(("jpg", "jpeg", "png", "gif", "heic", "webp", "tif", "tiff", "dng", "bmp"), "photos"),
    **dict.fromkeys(("m3u", "m3u8", "mpd", "ffconcat", "pls"), "playlists"),
    **dict.fromkeys(("m4s", "cmfv", "cmfa"), _SEGMENTS),
}
_HIDDEN = re.compile(r"/(\.|(__MACOSX|@eaDir|\$RECYCLE\.BIN|#recycle|lost\+found)/)")
_LAKE_MARK = "summary_segments/empty.parquet"  # Not `lake.json`, which may well describe a `lake.mp4`.


@dataclass(frozen=True, slots=True)
class SourceFile:
    video_id: str
    store: Store
    entry: Entry
    sidecars: tuple[Entry, ...] = ()  # Its subtitle files, best first.

    @property
    def uri(self) -> str:
        return self.store.uri_of(self.entry.path)

    @property
    def name(self) -> str:
        return self.entry.path

    def is_as_in(self, video: Row) -> bool:
        """Whether it is the version of the file that a row of `videos` was made from."""
        return (video["source_version"], video["size_bytes"]) == (self.entry.version, self.entry.size_bytes)

    def open(self) -> BinaryIO:
        return open_entry(self.store, self.entry)

    def require_unchanged(self) -> None:
        now = self.store.stat(self.entry.path)
        if now and now.version == playlist_version(self.entry):  # A stream's segments are checked when it is opened.
            return
        if not now or (now.version, now.size_bytes) != (self.entry.version, self.entry.size_bytes):
            raise UnavailableError("The file changed while it was read.")


@dataclass(frozen=True)
class ToRead:
    """A file that is new, changed or owed another try, with what the lake knows that bears on it."""

    file: SourceFile
    content_id: str | None = None  # If it is known without reading the file.
    legacy_ids: Mapping[str, str] = field(default_factory=dict)  # See `LegacyContent.ids_by_hash`.
    same_size_videos: Mapping[str, str] = field(default_factory=dict)  # Their `content_id`, by `video_id`.
    has_row: bool = False
    redo: str = ""  # A token of `sizzle.lake.redoing`, if no stored feature may be used.

    @property
    def video_id(self) -> str:
        return self.file.video_id


@dataclass
class Listing:
    files: dict[str, SourceFile] = field(default_factory=dict)  # By `video_id`, before any filter of the settings.
    uris: set[str] = field(default_factory=set)  # Of every file, since one that is passed over may have been named.
    folder_sources: list[Store] = field(default_factory=list)  # The sources that are not single files.
    unreadable: list[str] = field(default_factory=list)  # Folders and links that could not be followed.
    passed_over: Counter[str] = field(default_factory=Counter)  # How many other files, by kind.

    def give_id(self, file: SourceFile, video_id: str) -> None:
        self.files[video_id] = replace(self.files.pop(file.video_id), video_id=video_id)

    def missed(self, uri: str) -> list[tuple[Store, str]]:
        """The sources that would have listed this file if it were there, each with the name that it had in them."""
        if uri in self.uris or any(f"{uri}/".startswith(f"{place}/") for place in self.unreadable):
            return []
        names = ((store, uri.removeprefix(store.uri_of(""))) for store in self.folder_sources)
        return [(store, name) for store, name in names if name != uri and not _is_hidden(name)]

    def empty_place(self, source: Store, name: str) -> str | None:
        """Where a missed file was, if that is still there but holds no video, as an unmounted disk would be."""
        place = source.uri
        if source.is_local:
            place = str(next(folder for folder in Path(source.uri_of(name)).parents if folder.is_dir()))
        return None if place in self._folders_with_videos else place

    @cached_property
    def _folders_with_videos(self) -> set[str]:
        folders: set[str] = set()
        for file in self.files.values():
            folder = file.uri
            while (folder := folder.rpartition("/")[0]) and folder not in folders:
                folders.add(folder)
        return folders


def list_sources(
    sources: Iterable[str | Path], lake_uri: str | None, speech: SpeechSettings, patience_s: float = PATIENCE_S
) -> Listing:
    listing = Listing()
    for uri in dict.fromkeys(map(canonical_uri, sources)):
        if f"{uri}/".startswith(f"{lake_uri}/"):
            raise UsageError(f"The source {uri} is the lake or lies in it. Give the lake a folder of its own.")
        if not _is_utf8(uri):
            raise UsageError(f"The name of the source {uri!a} is not UTF-8. Rename it.")
        store, entries, only = _open(uri, patience_s, errors := dict[str, str]())
        if "." in errors:
            raise StorageError(errors["."])
        for message in [message for path, message in errors.items() if not _is_hidden(path)][:10]:
            log.warning("%s Videos that were there keep their rows.", message)
        listing.uris.update(store.uri_of(entry.path) for entry in entries)
        found = list(_videos(store, entries, only, f"{lake_uri}/", listing, speech))
        if lake_uri:  # Without a lake, one file is being analysed on request.
            found = [file for file in found if _is_footage(file, listing)]
        if not found:
            log.warning("%s holds no video.", uri)
        if not only:
            listing.folder_sources.append(store)
        listing.unreadable += map(store.uri_of, errors)
        for file in found:
            listing.files.setdefault(file.video_id, file)
    return listing


def _open(uri: str, patience_s: float, errors: dict[str, str]) -> tuple[Store, list[Entry], str | None]:
    """A folder's store and files. For a single file: its folder's store, the files named like it, and its name."""
    store = open_store(uri, patience_s)
    if store.is_local and not Path(uri).exists():
        raise StorageError(f"The source {uri} does not exist.")
    if not (store.is_local and Path(uri).is_file()):
        entries = list(store.list(on_error=errors.__setitem__))
        if entries or store.is_local or uri.count("/") == 2:
            return store, entries, None
    folder, _, name = uri.rpartition("/")
    parent = open_store(folder or "/", patience_s)
    entries = list(parent.starting_with(name.partition(".")[0]))
    return (parent, entries, name) if any(entry.path == name for entry in entries) else (store, [], None)


def _videos(
    store: Store, entries: list[Entry], only: str | None, lake: str, listing: Listing, speech: SpeechSettings
) -> Iterator[SourceFile]:
    marks = (entry.path for entry in entries if entry.path.endswith(f"/{_LAKE_MARK}"))
    lakes = (lake, *(store.uri_of(path.removesuffix(_LAKE_MARK)) for path in marks))
    subtitles: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
    entries = [entry for entry in entries if not store.uri_of(entry.path).startswith(lakes)]
    seen = [each for each in entries if (each.path == only if only else not _is_hidden(each.path))]
    streams, passed_over = Streams(store, seen, MEDIA_SUFFIXES), listing.passed_over
    videos = [entry for entry in streams.videos if _is_utf8(entry.path)]
    passed_over.update(streams.passed_over)
    # A row that a segment has is from a run that took it for a video, and may be pruned.
    segments = (streams.used | streams.unused).difference(entry.path for entry in videos)
    listing.uris.difference_update(map(store.uri_of, segments))
    for entry in entries:
        suffix = entry.path.rpartition(".")[2].lower()
        if entry.path in streams.used:
            continue
        if entry.path == only:  # A file that is named is tried, whatever it is called.
            videos.append(entry)
        elif f".{suffix}" in SUBTITLE_SUFFIXES:
            stem = entry.path
            while stem != (stem := _stem(stem)):
                subtitles[stem][entry.path] = entry
        elif only:
            continue
        elif _is_hidden(entry.path):
            passed_over["hidden files"] += 1
        elif entry.path in streams.unused:
            passed_over[_SEGMENTS] += 1
        elif suffix not in MEDIA_SUFFIXES:
            passed_over[_OTHER_KINDS.get(suffix, "other files")] += 1
        elif not _is_utf8(entry.path):
            log.warning("%a is passed over, since its name is not UTF-8. Rename it.", store.uri_of(entry.path))
            passed_over["names that are not UTF-8"] += 1
        else:
            videos.append(entry)
    for entry in videos:
        near = subtitles.get(_stem(entry.path)) if subtitles else None
        sidecars = tuple(near[name] for name in choose_sidecars(entry.path, near, speech)) if near else ()
        yield SourceFile(video_id_of(store.uri_of(entry.path)), store, entry, sidecars)


def _is_footage(file: SourceFile, listing: Listing) -> bool:
    """False for Sizzle's own clips and reels. A row that such a file's name has is of a file that is gone."""
    try:
        if file.entry.archived or playlist_version(file.entry) or not is_export(file.store, file.entry):
            return True
    except (StorageError, OSError) as error:
        log.warning("%s is passed over, since it may be an export and cannot be read: %s", file.uri, error)
        listing.passed_over["unreadable files"] += 1
    else:
        listing.passed_over["Sizzle's exports"] += 1
        listing.uris.discard(file.uri)
    return False


def _stem(path: str) -> str:
    """Less its last suffix, and with the file's name in lower case."""
    folder, slash, name = path.rpartition("/")
    return folder + slash + name.rsplit(".", 1)[0].lower()


def _is_hidden(path: str) -> bool:
    return _HIDDEN.search(f"/{path}/") is not None


def _is_utf8(path: str) -> bool:
    return path.isascii() or path.encode(errors="replace").decode() == path
