"""The report's HTML. The templates escape everything that they are given."""

import itertools
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import jinja2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sizzle.lake.schemas import Row
from sizzle.lake.video_rows import VideoRows
from sizzle.report.curve import curve_svg, spark, ticks_s, top_of
from sizzle.report.previews import Previews
from sizzle.text.sentences import find_sentences

ROOT = "report"
PAGES = f"{ROOT}/videos"
LONGEST_LINE_S = 12.0
QUOTED_CHARACTERS = 200
Card = dict[str, Any]  # What the index shows of a video, as `index.js` reads it.


@dataclass(frozen=True)
class _Line:
    start_s: float
    parts: list[tuple[str, bool]]  # Text, and whether it is said in a highlight.


def page_path(video: Row) -> str:
    return f"{PAGES}/{video['video_id']}.html"


def packaged(folder: str) -> dict[str, bytes]:
    """The files of `static` or `templates`, by name."""
    return {file.name: file.read_bytes() for file in (files(__package__) / folder).iterdir()}


def clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds + 1e-3), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def _link(path: str | None, folder: str = PAGES) -> str | None:
    return path and quote(posixpath.relpath(f"/{path}", f"/{folder}"))


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clock": clock, "link": _link}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template(name)


def video_page(rows: VideoRows, previews: Previews) -> bytes:
    clips = rows.clips
    duration_s = clips["end_s"][-1].as_py() if len(clips) else 0
    summaries: dict[float, list[tuple[float, float]]] = {}
    for segment in rows.segments:
        summaries.setdefault(segment["rate"], []).append((round(segment["start_s"], 3), round(segment["end_s"], 3)))
    page = _template("video.html").render(
        video=rows.video,
        is_whole=rows.is_whole,
        previews=previews,
        duration_s=duration_s,
        highlights=sorted(rows.highlights, key=lambda each: each["rank"]),
        curve=curve_svg(clips) if len(clips) else None,
        top=top_of(clips),
        ticks_s=ticks_s(duration_s),
        clip_s=clips["end_s"][0].as_py() if len(clips) else 0,
        scores=clips["score"].to_numpy().round(2).tolist(),
        sentinel=pc.mean(clips["sentinel_attention"]).as_py(),
        summaries=dict(sorted(summaries.items())),
        lines=_lines(rows.words, rows.highlights),
        origins=rows.words["origin"].unique().to_pylist(),
    )
    return page.encode()


def _lines(words: pa.Table, highlights: Sequence[Row]) -> list[_Line]:
    """A line for each phrase. `highlights` are in order of time."""
    if not len(words):
        return []
    starts_s, written = words["start_s"].to_numpy(), words["written"].to_pylist()
    edges_s = [each[edge] for each in highlights for edge in ("start_s", "end_s")]
    is_highlight = (np.searchsorted(edges_s, starts_s + 1e-6) % 2 == 1).tolist()
    firsts = find_sentences(words, LONGEST_LINE_S).firsts
    lines = []
    for first, stop in itertools.pairwise(np.unique([*firsts, len(words)]).tolist()):
        runs = itertools.groupby(range(first, stop), is_highlight.__getitem__)
        lines.append(_Line(float(starts_s[first]), [("".join(written[i] for i in run), key) for key, run in runs]))
    return lines


def card_of(rows: VideoRows, previews: Previews) -> Card:
    video, best = rows.video, min(rows.highlights, key=lambda each: each["rank"], default=None)
    card = {
        "id": video["video_id"],
        "name": video["name"],
        "status": video["status"],
        "error": video["error"],
        "model": video["model"],
        "seconds": video["duration_s"] and round(video["duration_s"], 1),
        "modified": int((video["source_modified_at"] or video["first_seen_at"]).timestamp()),
        "highlights": len(rows.highlights),
        "spark": spark(rows.clips),
        "picture": _link(previews.thumbnails.get(1), ROOT),
        "sound_only": video["has_video"] is False or None,
    }
    if best:
        said = best["text"][:QUOTED_CHARACTERS] + "…" * (len(best["text"]) > QUOTED_CHARACTERS)
        card |= {"score": round(best["score"], 3), "reasons": best["reasons"], "said": said}
    return {key: value for key, value in card.items() if value is not None}


def index_page(lake_uri: str, cards: Sequence[Card]) -> bytes:
    page = _template("index.html").render(
        lake_name=lake_uri.rpartition("/")[2],
        cards=cards,
        seconds=sum(card.get("seconds", 0) for card in cards),
        highlights=sum(card["highlights"] for card in cards),
        troubled=sum("error" in card for card in cards),
        models=sorted({card["model"] for card in cards if "model" in card}),
    )
    return page.encode()
