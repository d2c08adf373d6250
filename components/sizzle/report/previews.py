"""What a page shows and plays: a small MP4 and a thumbnail of each highlight, and the audio summaries.

They lie in the report, so it needs neither the sources nor a browser that can play them. A file's name is a hash of
what it shows: one that exists is never made again, and outlasts its source.
"""

import io
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import av
from PIL import Image

from sizzle.cache import digest
from sizzle.lake import redoing
from sizzle.lake.ids import is_legacy_id
from sizzle.lake.lake import Lake
from sizzle.lake.layout import summary_path_of
from sizzle.lake.schemas import Row
from sizzle.lake.video_rows import VideoRows
from sizzle.render.footage import Footage, Size
from sizzle.render.reel import MIN_RATE, PREVIEW, Shape, open_reel
from sizzle.render.sources import SourceError, Sources
from sizzle.report.phrases import Phrase
from sizzle.temporary import temporary_folder

MEDIA = "report/media"
THUMBNAIL_BOX = (640, 640)
THUMBNAIL_SHARES = (0.25, 0.5, 0.75)
POSTER_AT_S = 10.0  # For a video with no highlight: past its titles, and quick to reach in a file with no index.
Span = tuple[float, float]  # A start and an end, in seconds.


@dataclass
class Previews:
    """Paths in the lake. What could not be made is absent."""

    clips: dict[Span, str] = field(default_factory=dict)  # Of highlights, and of phrases that their ends cut.
    thumbnails: dict[Span, str] = field(default_factory=dict)
    poster: str | None = None
    summaries: dict[float, str] = field(default_factory=dict)  # By rate.
    original: str | None = None  # The source's `file:` URL, if it is local and unchanged.
    problem: str | None = None
    may_return: bool = False  # Whether the problem is a source that is away.

    @property
    def paths(self) -> list[str]:
        poster = [self.poster] if self.poster else []
        return sorted({*self.clips.values(), *self.thumbnails.values(), *self.summaries.values(), *poster})


def span_of(highlight: Row) -> Span:
    return highlight["start_s"], highlight["end_s"]


class Previewer:
    def __init__(self, lake: Lake, sources: Sources, present: Collection[str], *, renders: bool) -> None:
        """`present` are the paths that exist. Without `renders`, no file is written and no source is read."""
        self._store, self._sources, self._present, self._renders = lake.store, sources, present, renders

    def previews(self, rows: VideoRows, of_topics: Sequence[Row], phrases: Sequence[Phrase]) -> Previews:
        previews = Previews()
        if not len(rows.clips):
            return previews
        for rate, uri in {segment["rate"]: segment["summary_uri"] for segment in rows.segments}.items():
            if path := self._summary(rows.video, uri):
                previews.summaries[rate] = path
        highlights = [*sorted(rows.highlights, key=lambda each: each["rank"]), *of_topics]
        cut_phrases = [(each.start_s, each.end_s) for each in phrases if each.is_cut_by(highlights)]
        try:
            self._pictures(rows.video, list(map(span_of, highlights)), cut_phrases, previews)
        except SourceError as error:
            previews.problem, previews.may_return = str(error), error.may_return
        if not rows.video["uri"].startswith("s3://") and self._sources.is_available(rows.video):
            previews.original = Path(rows.video["uri"]).as_uri()
        return previews

    def among(self, paths: Collection[str], video: Row, span: Span, original: str | None) -> Previews:
        """Those of one highlight that are among `paths`."""
        clips, thumbnails = (
            {key: path for key, path in self._paths(video, [span], suffix).items() if path in paths}
            for suffix in ("mp4", "jpg")
        )
        return Previews(clips, thumbnails, original=original)

    def _summary(self, video: Row, uri: str) -> str | None:
        stored = summary_path_of(uri)
        copy = f"{MEDIA}/{video['video_id']}/{digest(stored)}.mp3"
        if copy in self._present:
            return copy
        if not self._store.stat(stored):
            return None
        if self._renders:
            self._store.write(copy, self._store.read(stored))
        return copy if self._renders else stored

    def _pictures(self, video: Row, highlights: Sequence[Span], phrases: Sequence[Span], previews: Previews) -> None:
        """The first of `highlights` gives the poster."""
        clips, thumbnails, poster = self._paths(video, [*highlights, *phrases], "mp4"), {}, None
        if video["has_video"]:
            thumbnails = self._paths(video, highlights, "jpg")
            poster = thumbnails[highlights[0]] if highlights else f"{self._stem(video)}.jpg"
        lacking = {path for path in (*clips.values(), *thumbnails.values(), poster) if path not in self._present}

        def keep(path: str, data: bytes | Path | None) -> None:
            if data:
                self._store.write(path, data)
                lacking.discard(path)

        try:
            if not self._renders or lacking <= {None}:
                return
            with self._sources.footage(video) as footage, temporary_folder() as scratch:
                if poster and not highlights:
                    keep(poster, still(footage, min(video["duration_s"] / 2, POSTER_AT_S)))
                for (start_s, end_s), clip in sorted(clips.items()):
                    thumbnail = thumbnails.get((start_s, end_s))
                    if clip not in lacking and not (thumbnail and thumbnail in lacking):
                        continue
                    draft = Path(scratch, "clip.mp4")
                    jpeg = write_preview(draft, footage, start_s, end_s, THUMBNAIL_SHARES if thumbnail else ())
                    keep(clip, draft)
                    if thumbnail:
                        keep(thumbnail, jpeg)
        finally:
            previews.clips = {span: path for span, path in clips.items() if path not in lacking}
            previews.thumbnails = {span: path for span, path in thumbnails.items() if path not in lacking}
            previews.poster = None if poster in lacking else poster

    def _paths(self, video: Row, spans: Iterable[Span], suffix: str) -> dict[Span, str]:
        return {span: f"{self._stem(video, *span, self._sources.audio_tracks(video))}.{suffix}" for span in spans}

    def _stem(self, video: Row, *shown: object) -> str:
        version = video["source_version"] if is_legacy_id(video["content_id"]) else ""  # Such an id can miss an edit.
        if redoing.hash_of(video) != redoing.OWED:
            version += redoing.token_of(video)
        return f"{MEDIA}/{video['video_id']}/{digest(video['content_id'], version, shown)}"


def write_preview(
    path: Path, footage: Footage, start_s: float, end_s: float, thumbnail_shares: Sequence[float] = ()
) -> bytes | None:
    """A small MP4 that any browser plays.

    Returns the largest JPEG at those shares of its length, since a fade, blur or blank frame packs small.
    """
    shape = Shape.of(footage, [(start_s, end_s)], PREVIEW)
    due_s, stills = [start_s + share * (end_s - start_s) for share in thumbnail_shares], []

    def screen(time_s: float, size: Size) -> av.VideoFrame:
        if due_s and (time_s >= due_s[0] or time_s + 1 / MIN_RATE >= end_s):
            stills.append(_jpeg(footage, time_s))
            del due_s[0]
        return footage.screen(time_s, size, shape.matrix)

    with open_reel(path, shape, PREVIEW) as reel:
        reel.add(footage, start_s, end_s, screen)
    return max(filter(None, stills), key=len, default=None)


def still(footage: Footage, time_s: float) -> bytes | None:
    """The picture at this time, as a JPEG."""
    footage.enter(time_s)
    return _jpeg(footage, time_s)


def _jpeg(footage: Footage, time_s: float) -> bytes | None:
    if (pixels := footage.picture(time_s, THUMBNAIL_BOX)) is None:
        return None
    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()
