"""Highlights as WebVTT chapters and as CSV."""

import csv
import html
import io
from collections.abc import Iterable, Sequence

from sizzle.lake.schemas import Row

CSV_COLUMNS = (
    *("name", "rank", "start_s", "end_s", "score", "reasons", "text"),
    *("model", "uri", "video_id", "highlight_id", "run_id"),
)
CLIP_COLUMNS = ("file", "name", "start_s", "end_s", *CSV_COLUMNS[4:])
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def chapters_text(highlights: Sequence[Row]) -> str:
    cues = ["WEBVTT\n"]
    for each in highlights:
        title = ": ".join(filter(None, [f"Highlight {each['rank']}", " ".join(each["text"].split())]))
        times = f"{_timestamp(each['start_s'])} --> {_timestamp(each['end_s'])}"
        cues.append(f"{each['highlight_id']}\n{times}\n{html.escape(title, quote=False)}\n")
    return "\n".join(cues)


def _timestamp(time_s: float) -> str:
    minutes, milliseconds = divmod(round(time_s * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def csv_bytes(highlights: Iterable[Row], columns: Sequence[str] = CSV_COLUMNS) -> bytes:
    """For spreadsheets, which need the byte-order mark to read UTF-8."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    writer.writerows([_cell(each[column]) for column in columns] for each in highlights)
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    if isinstance(value, float):
        return round(value, 6)
    value = ", ".join(value) if isinstance(value, list) else value
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
