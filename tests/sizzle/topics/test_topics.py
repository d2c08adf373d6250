from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from sizzle.errors import UsageError
from sizzle.highlights.settings import HighlightSettings
from sizzle.lake.features import VideoFeatures, vectors
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import TIMED_WORDS
from sizzle.topics.finding import TopicScorer, find_topics
from sizzle.topics.prompt_scorer import prompt_scorer
from sizzle.topics.store import add_topic, topics_of
from sizzle.topics.topic import Topic

PALETTE = "tests.own_encoders:PALETTE"
RED, GREY = (1, 0, 0), (1, 1, 1)
TALK = {
    2: "Good morning, and thanks for coming.",
    20: "Our prices will go up by ten percent in January.",
    40: "The new office has a lovely garden.",
    60: "A subscription is going to cost more next year.",
    80: "The price of fame is loneliness.",
}


def showing(*colours):
    return VideoFeatures(3.0 * len(colours), 3.0, pa.table({"embedding": vectors(np.array(colours, float))}))


def said(*arguments, **options):
    words = [
        {"word": word.strip(",."), "written": f"{word} ", "origin": "subtitles"}
        | {"start_s": start_s + 0.3 * place, "end_s": start_s + 0.3 * (place + 1)}
        for start_s, sentence in TALK.items()
        for place, word in enumerate(sentence.split())
    ]
    topic = Topic.of("news", *arguments, **options)
    features = VideoFeatures(90.0, 3.0, words=pa.Table.from_pylist(words, TIMED_WORDS))
    (moments,) = find_topics([TopicScorer(topic, prompt_scorer(topic, PALETTE), "", "")], features, HighlightSettings())
    return moments.highlights


def test_a_clip_has_the_same_score_in_any_video_and_a_not_prompt_rules_out_what_is_more_like_it():
    red = prompt_scorer(Topic.of("t", ["red"], within="pictures"), PALETTE)
    scores = red.score(showing(RED, (1, 0.45, 0), GREY))
    assert scores[0] > scores[1] > 0.5 > scores[2]
    assert red.score(showing(GREY, GREY, RED))[[2, 0]] == pytest.approx(scores[[0, 2]])
    only_red = prompt_scorer(Topic.of("t", ["red"], ["red green"], within="pictures"), PALETTE)
    assert only_red.score(showing(RED))[0] == pytest.approx(scores[0])
    assert only_red.score(showing((1, 0.45, 0)))[0] < 0.5


def test_a_topic_is_found_in_what_is_said_as_whole_sentences_and_is_absent_from_other_talk():
    (highlight,) = said(["a goal in a football match", "gardens"])
    assert (highlight.text, highlight.reasons) == (TALK[40], ("gardens", "speech"))
    assert said(["a goal in a football match"]) == said(["gardens"], within="pictures") == []


def test_not_prompts_quotes_and_the_least_score_count_in_speech():
    assert {each.text for each in said(["price"])} == {TALK[20], TALK[80]}
    assert [each.text for each in said(["price"], ["being famous and lonely", "the price of fame"])] == [TALK[20]]
    assert [each.text for each in said(['"prices will go up"'], min_score=0.01)] == [TALK[20]]
    assert [each.text for each in said(["subscriptions are getting more expensive"])] == [TALK[60]]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([" "], "1 to 60 characters"),
        (["x" * 61], "1 to 60 characters"),
        (["a\x1b[2J"], "printable"),
        (["a\udcff"], "printable"),
        (["t", [""]], "1 to 300 characters"),
        (["t", ["?!"]], "needs a word"),
        (["t", list(map(str, range(51)))], "at most 50"),
        (["t", [], ["a cat"]], "Say also what it is"),
        (["t", ["A cat"], ["a  cat"]], "both"),
    ],
)
def test_what_cannot_be_a_topic_is_refused(arguments, complaint):
    with pytest.raises(UsageError, match=complaint):
        Topic.of(*arguments)


def test_topics_that_are_added_at_once_are_all_kept(tmp_path):
    add_topic(Lake(tmp_path, create=True), Topic.of("Caf\u00e9", ["one"]))
    lakes = [Lake(tmp_path) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_topic, lakes, [*map(Topic.of, "defgh"), Topic.of(" CAFE\u0301", "two")]))
    assert topics_of(Lake(tmp_path)) == [Topic("Caf\u00e9", ("two",)), *map(Topic, "defgh")]
