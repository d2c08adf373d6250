"""Writing highlights out of a lake, in the formats of players, editors and spreadsheets."""

import difflib
import logging
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from sizzle.errors import MediaError, UsageError
from sizzle.export import lists, timelines
from sizzle.export.best import choose_parts, write_parts
from sizzle.lake.lake import Lake
from sizzle.lake.local import DRAFTS
from sizzle.lake.location import open_store
from sizzle.lake.schemas import TABLES, Row
from sizzle.lake.storage import PATIENCE_S
from sizzle.lake.video_rows import Highlighted, listed_videos, with_highlights
from sizzle.render.reel import write_video_reel
from sizzle.render.sources import SourceError, Sources

log = logging.getLogger(__name__)
SUFFIXES = {"reel": "mp4", "otio": "otio", "edl": "edl", "chapters": "vtt"}  # Of the formats with a file per video.
MAX_STEM_BYTES = 120


@dataclass
class Exported:
    out: str
    files: list[str] = field(default_factory=list)
    highlights: int = 0
    length_s: float = 0.0  # Of those highlights, as cut.
    failed: dict[str, str] = field(default_factory=dict)  # The cause, by the video's URI.

    def count(self, cuts_s: Sequence[tuple[float, float]]) -> None:
        self.highlights += len(cuts_s)
        self.length_s += sum(end_s - start_s for start_s, end_s in cuts_s)


def select_videos(lake: Lake, patterns: Sequence[str] = (), since: datetime | None = None) -> list[Row]:
    """Each pattern is a name or URI, or else has wildcards. Without any, every video is taken."""
    videos = listed_videos(lake)
    chosen = set()
    for pattern in patterns:
        found = [each for each in videos if pattern in (each["name"], each["uri"])]
        found = found or [each for each in videos if any(fnmatchcase(each[key], pattern) for key in ("name", "uri"))]
        if not found:
            nearest = difflib.get_close_matches(pattern, [each["name"] for each in videos], n=1, cutoff=0)
            raise UsageError(f"No video matches {pattern!r}." + "".join(f" The nearest is {n!r}." for n in nearest))
        chosen |= {each["video_id"] for each in found}
    return [
        each
        for each in videos
        if (not patterns or each["video_id"] in chosen)
        and (not since or (each["source_modified_at"] or each["first_seen_at"]) >= since)
    ]


def file_name(video: Row, suffix: str) -> str:
    """Safe on every system and in every shell, and the video's alone."""
    stem = re.sub(r"[^\w-]+", "_", PurePosixPath(video["name"]).stem).strip("_-")
    return f"{stem.encode()[:MAX_STEM_BYTES].decode(errors='ignore') or 'video'}-{video['video_id'][:10]}.{suffix}"


def export(
    lake: Lake,
    videos: Sequence[Row],
    kind: str,
    out: str | Path,
    *,
    length_s: float | None = None,
    patience_s: float = PATIENCE_S,
) -> Exported:
    """`kind` is `csv` or a key of SUFFIXES. With `length_s`, one reel is made of all `videos`.

    A video with no highlight gets no file, and one that fails costs no other.
    """
    if length_s is not None and (kind != "reel" or not length_s >= 1):
        raise UsageError("--length goes with --format reel, and is at least 1 second.")
    exporter = _Exporter(lake, out, patience_s)
    found = with_highlights(lake, videos)
    changing = [each.video["uri"] for each in found if not each.is_whole]
    exporter.done.failed |= dict.fromkeys(changing, "A run is publishing it, or died doing so. Export it after a run.")
    found = [each for each in found if each.is_whole]
    if kind == "reel":
        exporter.warn_if_in_a_source(videos)
    if kind == "csv":
        exporter.write_csv(found)
    elif length_s:
        exporter.write_best(found, length_s)
    else:
        for each in found:
            exporter.write_video(each, kind)
    return exporter.done


def _cuts_s(highlights: Sequence[Row]) -> list[tuple[float, float]]:
    return [(each["start_s"], each["end_s"]) for each in highlights]


def _lies_in(uri: str, folder: str) -> bool:
    return f"{uri}/".startswith(f"{folder}/")


class _Exporter:
    def __init__(self, lake: Lake, out: str | Path, patience_s: float) -> None:
        self._lake, self._store, self._sources = lake, open_store(out, patience_s), Sources(lake, patience_s)
        self.done = Exported(self._store.uri)
        if self._store.is_local and Path(self._store.uri).is_file():
            raise UsageError(f"{self._store.uri} is a file. --out takes a folder.")
        if any(_lies_in(self._store.uri, lake.store.uri_of(table)) for table in TABLES):
            raise UsageError(
                f"{self._store.uri} is a table of the lake, which holds nothing else. Choose another --out."
            )

    def warn_if_in_a_source(self, videos: Sequence[Row]) -> None:
        out = self._store.uri
        for source in {video["source"] for video in videos}:
            if _lies_in(out, source) and not _lies_in(out, self._lake.uri):
                log.warning("%s lies in %s, so a run over that folder will take these reels for videos.", out, source)

    def write_csv(self, videos: Sequence[Highlighted]) -> None:
        rows = [row for each in videos for row in sorted(each.highlights, key=lambda row: row["rank"])]
        self._write("highlights.csv", lists.csv_bytes(rows))
        self.done.count(_cuts_s(rows))

    def write_best(self, videos: Sequence[Highlighted], length_s: float) -> None:
        if len(models := sorted({each.video["model"] for each in videos})) > 1:
            log.warning("The scores of %s do not compare. `sizzle score` brings them to one.", " and ".join(models))
        parts, failed = choose_parts(videos, length_s, self._sources)
        self.done.failed |= failed
        if parts:
            with tempfile.NamedTemporaryFile() as draft:
                write_parts(Path(draft.name), parts, self._sources)
                self._write(f"best-{length_s:g}s.mp4", Path(draft.name))
            self.done.count([cut for part in parts for cut in part.cuts_s])

    def write_video(self, rows: Highlighted, kind: str) -> None:
        video, name, cuts_s = rows.video, file_name(rows.video, SUFFIXES[kind]), _cuts_s(rows.highlights)
        try:
            if kind == "reel":
                with tempfile.NamedTemporaryFile() as draft:
                    with self._sources.file(video) as file:
                        write_video_reel(Path(draft.name), file, cuts_s, self._sources.audio_tracks)
                    self._write(name, Path(draft.name))
                log.info("Wrote %s.", name)
            elif kind == "chapters":
                self._write(name, lists.chapters_text(rows.highlights).encode())
            else:
                text_of = timelines.edl_text if kind == "edl" else timelines.otio_text
                self._write(name, text_of(video, rows.highlights).encode())
        except (SourceError, MediaError) as error:
            self.done.failed[video["uri"]] = str(error)
        else:
            self.done.count(cuts_s)

    def _write(self, name: str, data: bytes | Path) -> None:
        self._store.write(name, data)
        self.done.files.append(self._store.uri_of(name))
        if self._store.is_local and self._store.uri != self._lake.uri:
            with suppress(OSError):  # Another export is writing there.
                Path(self._store.uri, DRAFTS).rmdir()
