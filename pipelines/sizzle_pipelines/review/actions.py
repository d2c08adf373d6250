"""What the pages' scripts ask of the server. An answer means that the lake has the change."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from sizzle.errors import UsageError
from sizzle.labels.judgements import judge, judgements, unjudge
from sizzle.labels.schema import folded
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.topics.store import add_topic, topics_of
from sizzle.topics.topic import Topic
from sizzle_pipelines.review.dealing import Place
from sizzle_pipelines.review.desk import TheDesk, key_of

router = APIRouter()


class _OfTopic(BaseModel, allow_inf_nan=False):
    topic: str = ""  # A blank is highlights in general.


class _Judged(_OfTopic):
    video: str
    start_s: float
    end_s: float
    answer: Literal["yes", "no"] | None  # None takes a judgement back.


class _Hand(_OfTopic):
    tab: str
    count: Annotated[int, Field(ge=0, le=20)]
    held: list[Place] = []
    skipped: list[Place] = []


class _Version(_OfTopic):
    version: Annotated[int, Field(ge=1)]


class _NewTopic(BaseModel):
    name: str
    prompt: str
    within: Literal["pictures", "speech", ""] = ""


def tally(lake: Lake, topic: str | None) -> dict[str, int]:
    answers = [each.is_yes for each in judgements(lake, topic)]
    return {"yes": sum(answers), "no": len(answers) - sum(answers)}


@router.post("/judgements")
def save_judgement(desk: TheDesk, given: _Judged) -> dict[str, int]:
    lake, topic, video = desk.lake, desk.topic(given.topic), desk.video(given.video)
    if given.answer:
        judge(lake, video, given.start_s, given.end_s, given.answer == "yes", topic)
    else:
        unjudge(lake, video, given.start_s, given.end_s, topic)
    return tally(lake, topic)


@router.post("/suggestions")
def deal_suggestions(desk: TheDesk, hand: _Hand) -> list[Row]:
    moments = desk.dealer(desk.topic(hand.topic)).deal(hand.tab, hand.count, hand.held, hand.skipped)
    videos = desk.videos_of(moments)
    return [
        moment | {"video": key_of(video), "duration_s": video["duration_s"], "has_video": video["has_video"]}
        for moment in moments
        if (video := videos.get(moment["video_id"]))
    ]


@router.post("/topics")
def save_topic(desk: TheDesk, given: _NewTopic) -> dict[str, str]:
    lake = desk.lake
    topic = Topic.of(given.name, [given.prompt] if given.prompt else [], within=given.within or None)
    if any(folded(other.name) == folded(topic.name) for other in topics_of(lake)):
        raise UsageError(f"There is a topic {topic.name!r} already. Give this one another name.")
    return {"topic": add_topic(lake, topic).name}


@router.post("/trainings")
def start_training(desk: TheDesk, given: _OfTopic) -> dict[str, bool]:
    topic = desk.topic(given.topic)
    desk.trainings.start(topic, len(judgements(desk.lake, topic)))
    return {"is_running": True}


@router.get("/trainings")
def training_state(desk: TheDesk, topic: str = "") -> dict[str, bool]:
    training = desk.trainings.latest.get(desk.topic(topic))
    return {"is_running": bool(training and training.is_running)}


@router.post("/champion")
def promote(desk: TheDesk, given: _Version) -> dict[str, int]:
    desk.trainings.promote(desk.topic(given.topic), given.version)
    return {"version": given.version}
