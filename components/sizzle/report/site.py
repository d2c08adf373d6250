"""Bringing the report under `report/` up to date with the lake's tables. It takes no lock."""

import json
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from sizzle.cache import digest
from sizzle.errors import UsageError
from sizzle.lake.lake import Lake
from sizzle.lake.layout import REPORT
from sizzle.lake.schemas import Row
from sizzle.lake.storage import PATIENCE_S
from sizzle.lake.video_rows import VideoRows, batches_of_rows, listed_videos
from sizzle.render.side_by_side import side_by_side
from sizzle.render.sources import Sources
from sizzle.report.best import best_pages, best_path, highlights_by_topic
from sizzle.report.pages import Card, card_of, index_page, page_path, tile_of, video_page
from sizzle.report.phrases import phrases_of
from sizzle.report.previews import MEDIA, Previewer, span_of
from sizzle.report.speech import speech_script, speech_scripts
from sizzle.report.templating import packaged
from sizzle.report.tiles import Tile
from sizzle.variety.top import copies_by_footage

log = logging.getLogger(__name__)
INDEX = f"{REPORT}/index.html"
MANIFEST = f"{REPORT}/manifest.json"
_TITLE_END = " · Sizzle</title>".encode()
LOG_EVERY_S = 30.0


@dataclass(frozen=True)
class _Page:
    """What the manifest keeps of a video."""

    made_from: str | None  # A hash of its row, its topics and the templates. None if it must be made again.
    card: Card
    paths: list[str]
    problem: str | None
    awaits_source: bool
    original: str | None
    has_speech: bool


@dataclass(frozen=True)
class Report:
    index_uri: str
    videos: int
    written: int  # Pages, this time.
    without_previews: dict[str, str]  # The cause, by the video's URI.


def write_report(lake: Lake) -> str:
    """The address of the report's index, with the usual settings."""
    return Site(lake).update().index_uri


def refresh_report(lake: Lake) -> None:
    """Bring the report, if the lake has one, into line with the tables. Nothing is rendered."""
    if lake.store.stat(MANIFEST) or next(lake.own_files(REPORT), None):
        try:
            Site(lake, previews=False).update(is_refresh=True)
        except ForeignReportError:  # Its index is someone else's, so no page of Sizzle's is linked to.
            lake.delete([entry.path for entry in lake.own_files(REPORT)])


class ForeignReportError(UsageError):
    """A file that the report would replace is not Sizzle's."""


class Site:
    def __init__(self, lake: Lake, *, previews: bool = True, patience_s: float = PATIENCE_S) -> None:
        self._lake, self._store = lake, lake.store
        self._sources = Sources(lake, patience_s)
        self._present = {entry.path for entry in lake.store.list(REPORT)}
        self._previewer = Previewer(lake, self._sources, self._present, renders=previews)
        self._refuse_foreign_files()
        self._look, self._has_previews = digest(version("sizzle"), packaged("templates")), previews
        self._highlights = highlights_by_topic(lake)
        self._topics = [topic for topic in self._highlights if topic]
        self._of_topics = defaultdict[str, list[Row]](list)  # By video.
        for topic in self._topics:
            for row in self._highlights[topic].to_pylist():
                self._of_topics[row["video_id"]].append(row)

    def _refuse_foreign_files(self) -> None:
        """Pages and previews are named by hashes. The other names could be anyone's, so the index tells whose."""
        taken = self._present & {INDEX, MANIFEST, best_path(None), *(f"{REPORT}/{name}" for name in packaged("static"))}
        index = self._store.read(INDEX) if INDEX in taken else b""
        if taken and not (_TITLE_END in index if index else self._read_manifest()):
            uri = self._store.uri_of(INDEX if index else min(taken))
            raise ForeignReportError(f"{uri} is not a part of Sizzle's report, which would replace it. Move it.")

    def update(self, *, is_refresh: bool = False) -> Report:
        """The index is written after its pages, and what nothing links to any more is removed after that.

        A refresh keeps each page that is true to its video, whichever previews it has.
        """
        videos, earlier = listed_videos(self._lake), self._read_manifest()
        stale = [video for video in videos if not self._is_current(video, earlier.get(video["video_id"]), is_refresh)]
        made = earlier | dict(self._write_pages(stale))
        pages = {video["video_id"]: made[video["video_id"]] for video in videos}
        speech, best = self._write_speech(videos, pages), self._write_best(videos, pages)
        for name, data in packaged("static").items():
            self._store.write(f"{REPORT}/{name}", data)
        self._store.write(INDEX, index_page(self._lake.uri, videos, _cards(videos, pages), self._topics, speech))
        self._store.write(MANIFEST, json.dumps(pages, default=vars).encode())
        self._lake.delete(self._present - {*speech, *best, *(path for page in pages.values() for path in page.paths)})
        problems = {video["uri"]: problem for video in videos if (problem := pages[video["video_id"]].problem)}
        return Report(self._store.uri_of(INDEX), len(videos), len(stale), problems)

    def _read_manifest(self) -> dict[str, _Page]:
        try:
            return {video_id: _Page(**page) for video_id, page in json.loads(self._store.read(MANIFEST)).items()}
        except (FileNotFoundError, ValueError, TypeError, AttributeError):  # Without it, pages are merely made again.
            return {}

    def _made_from(self, video: Row, with_previews: bool = False) -> str:
        """Its row stands for its rows in the other tables, as they share its `run_id`."""
        return digest(video, self._of_topics.get(video["video_id"]), self._look, with_previews or self._has_previews)

    def _is_current(self, video: Row, page: _Page | None, is_refresh: bool) -> bool:
        if not page or not self._present.issuperset(page.paths):
            return False
        if is_refresh:
            return page.made_from in (self._made_from(video), self._made_from(video, with_previews=True))
        is_awaited = page.awaits_source and self._sources.is_available(video)
        return page.made_from == self._made_from(video) and not is_awaited

    def _write_pages(self, videos: Sequence[Row]) -> Iterator[tuple[str, _Page]]:
        logged_at = time.monotonic()
        all_rows = (rows for batch in batches_of_rows(self._lake, videos) for rows in batch)
        for done, (rows, page) in enumerate(side_by_side(self._write_page, all_rows), 1):
            yield rows.video["video_id"], page.result()
            if time.monotonic() - logged_at > LOG_EVERY_S:
                logged_at = time.monotonic()
                log.info("%d of %d pages written.", done, len(videos))

    def _write_page(self, rows: VideoRows) -> _Page:
        of_topics = self._of_topics.get(rows.video["video_id"], []) if rows.is_whole else []
        phrases = phrases_of(rows.words, rows.highlights)
        previews, path = self._previewer.previews(rows, of_topics, phrases), page_path(rows.video)
        self._store.write(path, video_page(rows, of_topics, phrases, previews))
        paths = [path, *(each for each in previews.paths if each.startswith(f"{MEDIA}/"))]
        if not rows.is_whole:  # Its previews will most likely be wanted again.
            paths += [each for each in self._present if each.startswith(f"{MEDIA}/{rows.video['video_id']}/")]
        made_from, card = self._made_from(rows.video) if rows.is_whole else None, card_of(rows, of_topics, previews)
        return _Page(made_from, card, paths, previews.problem, previews.may_return, previews.original, bool(phrases))

    def _write_speech(self, videos: Sequence[Row], pages: Mapping[str, _Page]) -> list[str]:
        scripts = speech_scripts((video for video in videos if pages[video["video_id"]].has_speech), self._look)
        for path in scripts.keys() - self._present:
            self._store.write(path, speech_script(self._lake, scripts[path]))
        return list(scripts)

    def _write_best(self, videos: Sequence[Row], pages: Mapping[str, _Page]) -> list[str]:
        def tile(video: Row, highlight: Row) -> Tile:
            page = pages[video["video_id"]]
            previews = self._previewer.among(page.paths, video, span_of(highlight), page.original)
            return tile_of(video, highlight, previews, REPORT)

        written = dict(best_pages(videos, self._highlights, tile))
        for path, page in written.items():
            self._store.write(path, page)
        return list(written)


def _cards(videos: Sequence[Row], pages: Mapping[str, _Page]) -> list[Card]:
    """Each but the best of several copies names that one."""
    groups = copies_by_footage(video for video in videos if video["model"]).values()
    marks = {copy["video_id"]: {"copy_of": best["name"]} for best, *copies in groups for copy in copies}
    return [page.card | marks.get(video_id, {}) for video_id, page in pages.items()]
