"""Writing highlights out of a lake, in the formats of players, editors and spreadsheets."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from sizzle.errors import MediaError, UsageError
from sizzle.export import lists, timelines
from sizzle.export.clips import Cutter
from sizzle.export.selection import USUAL_TOP, Moment, Selection, candidates, ranked
from sizzle.lake.lake import Lake
from sizzle.lake.layout import DRAFTS
from sizzle.lake.location import canonical_uri, open_store
from sizzle.lake.schemas import TABLES, Row
from sizzle.lake.storage import PATIENCE_S
from sizzle.render.captions.cues import Caption, srt_text
from sizzle.render.captions.fonts import FontError
from sizzle.render.side_by_side import side_by_side
from sizzle.render.sources import SourceError, Sources
from sizzle.render.styling import Style
from sizzle.temporary import temporary_file, temporary_folder

log = logging.getLogger(__name__)
RENDERED = ("clips", "reel")
MAX_STEM_BYTES = 120


@dataclass
class Exported:
    out: str
    files: list[str] = field(default_factory=list)
    highlights: int = 0
    length_s: float = 0.0  # Of those highlights, as cut.
    failed: dict[str, str] = field(default_factory=dict)  # The cause, by the video's URI.

    def count(self, moments: Sequence[Moment]) -> None:
        self.highlights += len(moments)
        self.length_s += sum(each.end_s - each.start_s for each in moments)


def export(
    lake: Lake,
    videos: Sequence[Row],
    kind: str,
    out: str | Path,
    selection: Selection | None = None,
    style: Style | None = None,
    *,
    patience_s: float = PATIENCE_S,
) -> Exported:
    """`kind` is a `--format`. A video with no highlight gets no file, and one that fails costs no other."""
    selection, style = selection or Selection(), style or Style()
    if selection.length_s and kind != "reel":
        raise UsageError("--length goes with --format reel.")
    if style != Style() and kind not in RENDERED:
        raise UsageError("--aspect and --captions go with --format clips or reel.")
    if kind == "clips" and not selection.is_one_list:
        selection = replace(selection, top=USUAL_TOP)
    check_folder(lake, out)
    exporter = _Exporter(lake, out, kind, style, patience_s)
    found = candidates(lake, videos, selection)
    changing = [each.video["uri"] for each in found if not each.is_whole]
    exporter.done.failed |= dict.fromkeys(changing, "A run is publishing it, or died doing so. Export it after a run.")
    found = [each for each in found if each.is_whole]
    if selection.is_one_list:
        exporter.write_list(ranked(found, selection, exporter.is_usable), selection.title)
    else:
        moments = [Moment(each.video, row) for each in found for row in each.highlights]
        exporter.write_by_video(moments, selection.topic)
    if style.captions and exporter.done.highlights and not any(file.endswith(".srt") for file in exporter.done.files):
        log.warning("The lake has no words for these moments, so they have no captions.")
    return exporter.done


def check_folder(lake: Lake, out: str | Path) -> None:
    if Path(uri := canonical_uri(out)).is_file():
        raise UsageError(f"{uri} is a file. Exports go to a folder.")
    if any(f"{uri}/".startswith(f"{lake.store.uri_of(table)}/") for table in TABLES):
        raise UsageError(f"{uri} is a table of the lake, which holds nothing else. Choose another folder.")


def stem_of(video: Row) -> str:
    """The start of a file's name: safe on every system and in every shell, and the video's alone."""
    return f"{plain_name(PurePosixPath(video['name']).stem) or 'video'}-{video['video_id'][:10]}"


def plain_name(text: str) -> str:
    """Letters, digits, `-` and `_` alone."""
    return re.sub(r"[^\w-]+", "_", text).strip("_-").encode()[:MAX_STEM_BYTES].decode(errors="ignore")


class _Exporter:
    def __init__(self, lake: Lake, out: str | Path, kind: str, style: Style, patience_s: float) -> None:
        self._lake, self._store, self._kind, self._style = lake, open_store(out, patience_s), kind, style
        self._sources = Sources(lake, patience_s)
        self._cutter = Cutter(lake, self._sources, style, always_a_picture=kind == "clips")
        self.done = Exported(self._store.uri)

    def is_usable(self, video: Row) -> bool:
        with self._blaming(video):
            if self._kind in RENDERED:
                with self._sources.footage(video):
                    pass
            elif self._kind in ("otio", "edl"):
                timelines.counting_of(video)
        return video["uri"] not in self.done.failed

    def write_list(self, moments: Sequence[Moment], title: str) -> None:
        stem = plain_name(title.replace(" ", "-"))
        if self._kind == "csv":
            self._write_csv(moments)
        elif self._kind == "clips":
            self._write_clips(moments)
        elif self._kind == "chapters":  # They are on one source's clock.
            self.write_by_video(sorted(moments, key=lambda each: each.start_s), stem)
        elif self._kind == "edl" and len(ways := {timelines.counting_of(each.video) for each in moments}) > 1:
            for way in sorted(ways):
                self._write_one(f"{stem}-{way}", title, [m for m in moments if timelines.counting_of(m.video) == way])
        elif moments:
            self._write_one(stem, title, moments)

    def write_by_video(self, moments: Sequence[Moment], label: str | None) -> None:
        by_video: dict[str, list[Moment]] = {}
        for moment in moments:
            by_video.setdefault(moment.video["video_id"], []).append(moment)
        if self._kind == "csv":
            return self._write_csv([m for own in by_video.values() for m in sorted(own, key=lambda m: m.row["rank"])])
        ending = plain_name(label or "")[:40]
        by_stem = {"-".join(filter(None, [stem_of(own[0].video), ending])): own for own in by_video.values()}
        if self._kind == "reel":
            self._write_mp4s(by_stem)
            return
        for stem, own in by_stem.items():
            with self._blaming(video := own[0].video):
                self._write_one(stem, f"{PurePosixPath(video['name']).name} {label or 'highlights'}", own)

    def _write_csv(self, moments: Sequence[Moment]) -> None:
        self._write("highlights.csv", lists.csv_bytes(each.row for each in moments))
        self.done.count(moments)

    def _write_clips(self, moments: Sequence[Moment]) -> None:
        by_stem = {f"{stem_of(m.video)}-{round(m.start_s * 1000)}-{round(m.end_s * 1000)}": [m] for m in moments}
        rows = [by_stem[stem][0].row | {"file": name} for stem, name in self._write_mp4s(by_stem).items()]
        self._write("clips.csv", lists.csv_bytes(rows, lists.CLIP_COLUMNS))

    def _write_one(self, stem: str, title: str, moments: Sequence[Moment]) -> None:
        if self._kind == "reel":
            with temporary_file() as draft:
                self._keep_mp4(stem, draft, self._cutter.write(draft, moments))
        elif self._kind == "chapters":
            self._write(f"{stem}.vtt", lists.chapters_text([each.row for each in moments]).encode())
        else:
            text_of = timelines.edl_text if self._kind == "edl" else timelines.otio_text
            self._write(f"{stem}.{self._kind}", text_of(title, moments).encode())
        self.done.count(moments)

    def _write_mp4s(self, by_stem: Mapping[str, Sequence[Moment]]) -> dict[str, str]:
        """Each is of one video. Returns the names of the files that were written, by stem."""
        names = {}
        with temporary_folder() as drafts:
            for stem, captions in side_by_side(lambda stem: self._cutter.write(drafts / stem, by_stem[stem]), by_stem):
                with self._blaming(by_stem[stem][0].video):
                    names[stem] = self._keep_mp4(stem, drafts / stem, captions.result())
                    self.done.count(by_stem[stem])
                (drafts / stem).unlink(missing_ok=True)
        return names

    def _keep_mp4(self, stem: str, draft: Path, captions: Sequence[Caption]) -> str:
        """Returns the file's name."""
        stem += f"-{self._style.aspect.replace(':', 'x')}" if self._style.aspect else ""
        self._write(name := f"{stem}.mp4", draft)
        if captions:
            self._write(f"{stem}.srt", srt_text(captions).encode())
        log.info("Wrote %s.", name)
        return name

    @contextmanager
    def _blaming(self, video: Row) -> Iterator[None]:
        try:
            yield
        except (SourceError, MediaError, FontError) as error:
            self.done.failed[video["uri"]] = str(error)

    def _write(self, name: str, data: bytes | Path) -> None:
        self._store.write(name, data)
        self.done.files.append(self._store.uri_of(name))
        if self._store.is_local and self._store.uri != self._lake.uri:
            with suppress(OSError):  # Another export is writing there.
                Path(self._store.uri, DRAFTS).rmdir()
