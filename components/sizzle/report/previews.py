"""What a page shows and plays: a small MP4 and a thumbnail of each highlight, and the audio summaries.

They lie in the report, so it needs neither the sources nor a browser that can play them. A file's name is a hash of
what it shows: one that exists is never made again, and outlasts its source.
"""

import io
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from sizzle.cache import digest
from sizzle.lake.lake import Lake
from sizzle.lake.layout import summary_path_of
from sizzle.lake.schemas import Row
from sizzle.lake.video_rows import VideoRows
from sizzle.render.footage import Footage, open_footage
from sizzle.render.reel import PREVIEW, Shape, open_reel
from sizzle.render.sources import SourceError, Sources

MEDIA = "report/media"
THUMBNAIL_BOX = (640, 640)
POSTER_AT_S = 10.0  # For a video with no highlight: past its titles, and quick to reach in a file with no index.


@dataclass
class Previews:
    """Paths in the lake. What could not be made is absent."""

    clips: dict[int, str] = field(default_factory=dict)  # By rank.
    thumbnails: dict[int, str] = field(default_factory=dict)  # By rank. 1 is also there for a video with no highlight.
    summaries: dict[float, str] = field(default_factory=dict)  # By rate.
    original: str | None = None  # The source's `file:` URL, if it is local and unchanged.
    problem: str | None = None
    may_return: bool = False  # Whether the problem is a source that is away.

    @property
    def paths(self) -> list[str]:
        return [*self.clips.values(), *self.thumbnails.values(), *self.summaries.values()]


class Previewer:
    def __init__(self, lake: Lake, sources: Sources, present: Collection[str], *, renders: bool) -> None:
        """`present` are the paths that exist. Without `renders`, no file is written and no source is read."""
        self._store, self._sources, self._present, self._renders = lake.store, sources, present, renders

    def previews(self, rows: VideoRows) -> Previews:
        previews = Previews()
        if not len(rows.clips):
            return previews
        for rate, uri in {segment["rate"]: segment["summary_uri"] for segment in rows.segments}.items():
            if path := self._summary(rows.video, uri):
                previews.summaries[rate] = path
        try:
            self._pictures(rows, previews)
        except SourceError as error:
            previews.problem, previews.may_return = str(error), error.may_return
        if not rows.video["uri"].startswith("s3://") and self._sources.is_available(rows.video):
            previews.original = Path(rows.video["uri"]).as_uri()
        return previews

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

    def _pictures(self, rows: VideoRows, previews: Previews) -> None:
        video = rows.video
        stems = {
            each["rank"]: self._stem(video, each["start_s"], each["end_s"], self._sources.audio_tracks)
            for each in rows.highlights
        }
        clips = {rank: f"{stem}.mp4" for rank, stem in stems.items()}
        thumbnails = {rank: f"{stem}.jpg" for rank, stem in (stems or {1: self._stem(video)}).items()}
        thumbnails = thumbnails if video["has_video"] else {}
        held = {path for path in (*clips.values(), *thumbnails.values()) if path in self._present}

        def keep(path: str, data: bytes | Path | None) -> None:
            if data:
                self._store.write(path, data)
                held.add(path)

        try:
            if not self._renders or len(held) == len(clips) + len(thumbnails):
                return
            with self._sources.footage(video) as footage, tempfile.TemporaryDirectory() as scratch:
                if not clips:
                    keep(thumbnails[1], _still(footage, [min(video["duration_s"] / 2, POSTER_AT_S)]))
                for each in rows.highlights:
                    clip, thumbnail = clips[each["rank"]], thumbnails.get(each["rank"])
                    if {clip, thumbnail} - {None} <= held:
                        continue
                    with open_reel(draft := Path(scratch, "clip.mp4"), Shape.of(footage, PREVIEW), PREVIEW) as reel:
                        reel.add(footage, each["start_s"], each["end_s"])
                    keep(clip, draft)
                    if thumbnail:  # From the clip, which is far cheaper to decode than the source.
                        length_s = each["end_s"] - each["start_s"]
                        with draft.open("rb") as file, open_footage(file) as small:
                            keep(thumbnail, _still(small, [share * length_s for share in (0.25, 0.5, 0.75)]))
        finally:
            previews.clips = {rank: path for rank, path in clips.items() if path in held}
            previews.thumbnails = {rank: path for rank, path in thumbnails.items() if path in held}

    def _stem(self, video: Row, *shown: object) -> str:
        return f"{MEDIA}/{video['video_id']}/{digest(video['content_id'], video['source_version'], shown)}"


def _still(footage: Footage, times_s: Sequence[float]) -> bytes | None:
    """The picture at one of these times as a JPEG: the largest, since a fade, blur or blank frame packs small."""
    footage.enter(times_s[0])
    stills = []
    for time_s in times_s:
        if (pixels := footage.picture(time_s, THUMBNAIL_BOX)) is not None:
            Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=80)
            stills.append(jpeg.getvalue())
    return max(stills, key=len, default=None)
