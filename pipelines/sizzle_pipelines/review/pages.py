"""The app's three pages: search, judge and train."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from sizzle.errors import UsageError
from sizzle.labels.judgements import judgements
from sizzle.lake.schemas import Row
from sizzle.report.best import best_moments, highlights_by_topic
from sizzle.report.templating import templates
from sizzle.report.tiles import Tile
from sizzle.search.example import Example
from sizzle.search.pictures import text_side_of
from sizzle.search.search import search
from sizzle.topics.store import topics_of
from sizzle.variety.top import VIDEO_COLUMNS
from sizzle_pipelines.registry.families import topic_family
from sizzle_pipelines.registry.models import resolve
from sizzle_pipelines.review.actions import tally
from sizzle_pipelines.review.desk import Desk, TheDesk, key_of
from sizzle_pipelines.review.media import Seconds

router = APIRouter()
RESULTS, MOST_RESULTS = 20, 200


@dataclass(frozen=True)
class _Result:
    tile: Tile
    video: str  # Its key.
    answer: str | None  # The judgement of this very stretch, if it has one.


def render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(templates(__package__).get_template(template).render(values, address=_address), status)


def _address(path: str, **query: object) -> str:
    """Relative to the app's pages, and with only those parts of the query that have a value."""
    return f"{path}?{urlencode({key: value for key, value in query.items() if value not in (None, '')})}".rstrip("?")


def _page(desk: Desk, name: str, topic: str | None, **values: Any) -> HTMLResponse:
    topics = {each.name: each for each in topics_of(desk.lake)}
    return render(f"{name}.html", here=name, topic=topic, topics=topics, **values)


def _results(desk: Desk, moments: list[Row], topic: str | None) -> list[_Result]:
    videos, results = desk.videos_of(moments), []
    answers = {
        (each.content_id, round(each.start_s, 2), round(each.end_s, 2)): "yes" if each.is_yes else "no"
        for each in judgements(desk.lake, topic)
    }
    for moment in (moment for moment in moments if moment["video_id"] in videos):
        video, start_s, end_s = videos[moment["video_id"]], moment["start_s"], moment["end_s"]
        media, has_picture = f"media/{key_of(video)}", video["has_video"]
        tile = Tile(
            start_s,
            end_s,
            moment["score"],
            moment.get("text", ""),
            has_picture,
            clip=_address(f"{media}/preview.mp4", start=start_s, end=end_s),
            thumbnail=_address(f"{media}/still.jpg", time=(start_s + end_s) / 2) if has_picture else None,
            reasons=moment.get("reasons", ()),
            name=video["name"],
        )
        answer = answers.get((video["content_id"], round(start_s, 2), round(end_s, 2)))
        results.append(_Result(tile, key_of(video), answer))
    return results


@router.get("/")
def search_page(
    desk: TheDesk,
    topic: str = "",
    q: str = "",
    within: Literal["pictures", "speech", ""] = "",
    like: str = "",
    at: Seconds = 0,
    top: Annotated[int, Query(ge=1, le=MOST_RESULTS)] = RESULTS,
) -> HTMLResponse:
    """With nothing to search for, it shows the best highlights."""
    lake, name, text, problem = desk.lake, desk.topic(topic), q.strip(), None
    example = desk.video(like) if like else None
    try:
        if text or example:
            shown = Example(example["video_id"], at) if example else None
            moments = search(lake, text, top, like=shown, within=within or None).to_pylist()
        else:
            videos = {video["video_id"]: video for video in desk.videos().select(VIDEO_COLUMNS).to_pylist()}
            moments = best_moments(highlights_by_topic(lake)[name], videos, top)
    except UsageError as error:
        moments, problem = [], str(error)
    return _page(
        desk,
        "search",
        name,
        query={"q": text, "within": within, "like": like, "at": at if like else None},
        example=example,
        results=_results(desk, moments, name),
        more=min(top + RESULTS, MOST_RESULTS) if len(moments) == top < MOST_RESULTS else None,
        problem=problem,
        searches_pictures=not lake.record.spaces or text_side_of(lake) is not None,
    )


@router.get("/judge")
def judge_page(desk: TheDesk, topic: str = "") -> HTMLResponse:
    name = desk.topic(topic)
    return _page(desk, "judge", name, tally=tally(desk.lake, name))


@router.get("/train")
def train_page(desk: TheDesk, topic: str = "") -> HTMLResponse:
    lake, name = desk.lake, desk.topic(topic)
    champion = resolve(lake, topic_family(name) if name else "highlights")
    training = desk.trainings.latest.get(name)
    result = training.result if training else None
    mistakes = [
        each | {"reasons": ["missed: labelled yes" if each["label"] > each["score"] else "false alarm: labelled no"]}
        for each in (result["mistakes"] if result else ())
    ]
    return _page(
        desk,
        "train",
        name,
        tally=tally(lake, name),
        champion=champion and champion.name,
        training=training,
        is_running=bool(training and not result and not training.error),
        result=result,
        mistakes=_results(desk, mistakes, name),
    )
