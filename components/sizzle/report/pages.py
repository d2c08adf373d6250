"""The report's index, and the page of each video."""

from collections.abc import Collection, Sequence
from typing import Any

import pyarrow.compute as pc

from sizzle.lake.layout import REPORT
from sizzle.lake.schemas import Row
from sizzle.lake.video_rows import VideoRows
from sizzle.report.best import best_path
from sizzle.report.curve import curve_svg, spark, ticks_s, top_of
from sizzle.report.phrases import Phrase
from sizzle.report.previews import Previews, span_of
from sizzle.report.templating import PAGES, link, templates, time_link
from sizzle.report.tiles import Tile

QUOTED_CHARACTERS = 200
Card = dict[str, Any]  # What the index shows of a video, as `index.js` reads it.


def page_path(video: Row) -> str:
    return f"{PAGES}/{video['video_id']}.html"


def tile_of(video: Row, highlight: Row, previews: Previews, folder: str = PAGES) -> Tile:
    """For a page in `folder`."""
    span = span_of(highlight)
    return Tile(
        *span,
        highlight["score"],
        highlight["text"],
        has_picture=video["has_video"],
        clip=link(previews.clips.get(span), folder),
        thumbnail=link(previews.thumbnails.get(span), folder),
        reasons=highlight["reasons"],
        name=None if folder == PAGES else video["name"],
        page=None if folder == PAGES else f"{link(page_path(video), folder)}{time_link(*span)}",
        original=previews.original,
        duration_s=video["duration_s"],
    )


def video_page(rows: VideoRows, of_topics: Sequence[Row], phrases: Sequence[Phrase], previews: Previews) -> bytes:
    clips = rows.clips
    duration_s = clips["end_s"][-1].as_py() if len(clips) else 0
    summaries: dict[float, list[tuple[float, float]]] = {}
    for segment in rows.segments:
        summaries.setdefault(segment["rate"], []).append((round(segment["start_s"], 3), round(segment["end_s"], 3)))
    tiles: dict[str | None, list[Tile]] = {None: []}
    for each in sorted([*rows.highlights, *of_topics], key=lambda each: (each.get("topic", ""), each["rank"])):
        tiles.setdefault(each.get("topic"), []).append(tile_of(rows.video, each, previews))
    template = templates().get_template("video.html")
    return template.render(
        video=rows.video,
        is_whole=rows.is_whole,
        previews=previews,
        duration_s=duration_s,
        highlights=tiles.pop(None),
        topics=tiles,
        curve=curve_svg(clips) if len(clips) else None,
        top=top_of(clips),
        ticks_s=ticks_s(duration_s),
        clip_s=clips["end_s"][0].as_py() if len(clips) else 0,
        scores=clips["score"].to_numpy().round(2).tolist(),
        sentinel=pc.mean(clips["sentinel_attention"]).as_py(),
        summaries=dict(sorted(summaries.items())),
        phrases=phrases,
        origins=rows.words["origin"].unique().to_pylist(),
    ).encode()


def card_of(rows: VideoRows, of_topics: Sequence[Row], previews: Previews) -> Card:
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
        "topics": sorted({each["topic"] for each in of_topics}) or None,
        "spark": spark(rows.clips),
        "picture": link(previews.poster, REPORT),
        "sound_only": video["has_video"] is False or None,
    }
    if best:
        said = best["text"][:QUOTED_CHARACTERS] + "…" * (len(best["text"]) > QUOTED_CHARACTERS)
        card |= {"score": round(best["score"], 3), "reasons": best["reasons"], "said": said}
        card |= {"best": time_link(*span_of(best))}
    return {key: value for key, value in card.items() if value is not None}


def index_page(
    lake_uri: str, videos: Sequence[Row], cards: Sequence[Card], topics: Collection[str], speech_paths: Collection[str]
) -> bytes:
    template = templates().get_template("index.html")
    return template.render(
        lake_name=lake_uri.rpartition("/")[2],
        cards=cards,
        processed_at=max((video["processed_at"] for video in videos), default=None),
        seconds=sum(card.get("seconds", 0) for card in cards),
        highlights=sum(card["highlights"] for card in cards),
        troubled=sum("error" in card for card in cards),
        models=sorted({card["model"] for card in cards if "model" in card}),
        topics={topic: link(best_path(topic), REPORT) for topic in topics},
        speech=[link(path, REPORT) for path in speech_paths],
    ).encode()
