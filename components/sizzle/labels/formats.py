"""The kinds of file that hold labels: Sizzle's own table and export, and editors' lists of markers."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from sizzle.errors import UsageError
from sizzle.labels.schema import KINDS, VIDEO_COLUMNS
from sizzle.labels.times import TIMECODE, number
from sizzle.tablefile import Cell, Columns, Row, TableFile, has_headings, read_content, read_table, table_of

log = logging.getLogger(__name__)

_TIMES = ("start_s", "end_s")
_OPTIONAL = ("kind", "annotator", "topic", "judgement", *VIDEO_COLUMNS)
_ALIASES = {"start": "start_s", "end": "end_s", "judgment": "judgement"}
TABLE = Columns(("video", *_TIMES), ("score", *_OPTIONAL), _ALIASES)
ONE_VIDEOS_TABLE = Columns(_TIMES, ("video", "score", *_OPTIONAL), _ALIASES)
EXPORT = Columns(_TIMES, ("video", "uri", "name", *_OPTIONAL), _ALIASES)
PREMIERE = Columns(_TIMES, ("marker",), {"in": "start_s", "out": "end_s", "markername": "marker"})
RESOLVE = Columns(_TIMES, ("marker",), {"recordin": "start_s", "recordout": "end_s", "notes": "marker"})
RESOLVE_START = "01:00:00:00"  # Of a new timeline.
_EDL_EVENT = re.compile(rf"\s*\d+\s.*\s({TIMECODE.pattern})\s+{TIMECODE.pattern}\s*")
_EDL_MARKER = re.compile(r"\|M:(.*?)\s*\|D:(\d{1,9})\s*$")
_AUDACITY = re.compile(r"\s*\d+[.,]\d+ *\t *\d+[.,]\d+ *(\t|\r|\n|$)")


@dataclass(frozen=True)
class LabelFile:
    table: TableFile  # Its cells are under the names of `TABLE`'s columns. An EDL has `frames` in place of `end_s`.
    of_markers: bool = False  # Then a program wrote the times, a marker may be a point, and no video is named.
    usual_start: str | None = None  # A timecode at which this editor's timelines begin.


def read_label_file(path: Path, *, of_one_video: bool) -> LabelFile:
    """With `of_one_video`, a table need not have the column `video`."""
    content = read_content(path)
    text = content if isinstance(content, str) else ""
    if has_headings(text, "highlight_id", "model"):
        log.info("%s is Sizzle's export, so its score is no one's grade. Each row counts as a highlight.", path.name)
        return LabelFile(read_table(text, path.name, EXPORT))
    if not has_headings(text, "video", "start_s") and not has_headings(text, "video", "start"):
        if has_headings(text, "Record In", "Record Out"):
            return _markers(read_table(text, path.name, RESOLVE), RESOLVE_START)
        if has_headings(text, "Marker Name", "In", "Out"):
            return _markers(read_table(text, path.name, PREMIERE))
        if re.search(r"^\s*(TITLE|FCM):", text[:1000], re.MULTILINE) and TIMECODE.search(text[:2000]):
            return _markers(table_of(_edl_rows(text, path.name), path.name), RESOLVE_START)
        if _AUDACITY.match(text):
            return _markers(table_of(_audacity_rows(text), path.name))
    return LabelFile(read_table(content, path.name, ONE_VIDEOS_TABLE if of_one_video else TABLE))


def _markers(table: TableFile, usual_start: str | None = None) -> LabelFile:
    """A marker that is called `reviewed`, or another kind of label, is of that kind."""
    for row in table.rows:
        if (name := str(row.cells.get("marker")).strip().lower()) in KINDS:
            row.cells["kind"] = name
    return LabelFile(table, of_markers=True, usual_start=usual_start)


def _edl_rows(text: str, name: str) -> Iterator[Row]:
    """Resolve writes an event of one frame for each marker, and below it the marker's name and length."""
    if "|D:" not in text:
        raise UsageError(f"{name} is an EDL of cuts, not of markers. In Resolve, export Timeline Markers to EDL.")
    drops_frames, event = bool(re.search(r"^\s*FCM:\s*DROP", text, re.MULTILINE)), None
    for place, line in enumerate(text.splitlines(), 1):
        if found := _EDL_EVENT.fullmatch(line[:200]):
            if event:
                yield replace(event, fault="this event has no marker")
            event = Row(f"line {place}", {"start_s": found[1].replace(":", ";") if drops_frames else found[1]})
        elif marker := _EDL_MARKER.search(line[-1000:]):
            cells: dict[str, Cell] = {"marker": marker[1], "frames": float(marker[2])}
            yield Row(event.place, event.cells | cells) if event else Row(f"line {place}", {}, "it follows no event")
            event = None
    if event:
        yield replace(event, fault="this event has no marker")


def _audacity_rows(text: str) -> Iterator[Row]:
    """A line that begins with a backslash gives the frequencies of the label above it."""
    for place, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("\\"):
            start, end, marker, *_ = (*map(str.strip, line.strip().split("\t")), "", "")
            try:
                yield Row(f"line {place}", {"start_s": number(start), "end_s": number(end), "marker": marker})
            except ValueError:
                yield Row(f"line {place}", {}, "it is not an Audacity label: a start, an end and a text, between tabs")
