import csv
import itertools

import pytest
from tests.commands import command
from tests.planted_lake import event_clips, label, plant, planted_lake

from sizzle.labels.judgements import judge, judgements
from sizzle.labels.schema import label_table
from sizzle.labels.store import add_labels
from sizzle.suggestions import picking, pool
from sizzle.suggestions.suggester import Suggester
from sizzle.topics.store import add_topic
from sizzle.topics.topic import Topic


@pytest.fixture
def lake(tmp_path):
    return planted_lake(tmp_path / "lake", 8, labelled=False)


def stretch(moment):
    return moment["video_id"], moment["start_s"], moment["end_s"]


def is_event(moment):
    clips = event_clips(int(moment["name"].removesuffix(".mp4")))
    return min(moment["end_s"], 3 * clips.stop) - max(moment["start_s"], 3 * clips.start) >= 1.5


def answer(lake, moments, topic=None):
    videos = {row["video_id"]: row for row in lake.usable_videos().to_pylist()}
    for each in moments:
        judge(lake, videos[each["video_id"]], each["start_s"], each["end_s"], is_event(each), topic)


def assert_apart(moments):
    for before, after in itertools.pairwise(sorted(map(stretch, moments))):
        assert before[0] != after[0] or before[2] <= after[1]


def test_suggestions_are_mixed_spread_over_videos_and_never_repeat(lake, monkeypatch):
    monkeypatch.setattr(picking, "SHORTLIST", 20)
    suggester = Suggester(lake)
    first = suggester.suggest(6)
    assert {each["why"] for each in first} == {"likely", "uncertain", "unlike"}
    assert len({each["name"] for each in first}) >= 5
    answer(lake, first[:3])
    seen = first.copy()
    while more := suggester.suggest(25, map(stretch, seen[3:])):
        seen += more
    assert len(seen) > 50
    assert_apart(seen)


def test_a_few_judgements_teach_a_topic_that_has_no_prompts(lake):
    add_topic(lake, Topic.of("events"))
    suggester = Suggester(lake, "EVENTS")
    for _ in range(4):
        answer(lake, suggester.suggest(3), "events")
    rest = suggester.suggest(100)
    assert is_event(next(each for each in rest if each["why"] == "likely"))
    assert sum((each["score"] > 0.5) == is_event(each) for each in rest) > 0.9 * len(rest)
    assert {each["score"] for each in Suggester(lake).suggest(5)} == {0.3}  # Highlights in general know none of it.


def test_it_follows_the_lake_and_passes_over_labelled_videos_copies_and_damage(lake, caplog):
    suggester = Suggester(lake)
    suggester.suggest(1)
    add_labels(lake, label_table(map(label, range(6))))
    plant(lake, [8], has_audio=False)
    plant(lake, [9], has_video=False)
    plant(lake, [10], content_id="content-0")
    plant(lake, [11], status="deleted")
    plant(lake, [12])
    (damaged,) = (row for row in lake.usable_videos().to_pylist() if row["name"] == "12.mp4")
    lake.store.write(lake.features.path("audio", damaged["video_id"]), b"torn")
    assert {each["name"] for each in suggester.suggest(100)} == {"6.mp4", "7.mp4", "8.mp4", "9.mp4"}
    assert "Nothing of 12.mp4 is suggested" in caplog.text


def test_of_a_large_lake_only_a_part_is_held_but_every_label_is_learned_from(lake, monkeypatch):
    monkeypatch.setattr(pool, "MOST_CLIPS", 15)
    held = {each["name"] for each in Suggester(lake).suggest(100)}
    assert len(held) == 2
    add_labels(lake, label_table(label(index) for index in range(8) if f"{index}.mp4" not in held))
    assert is_event(max(Suggester(lake).suggest(100), key=lambda each: each["score"]))


def test_the_commands_file_comes_back_as_judgements(lake, tmp_path):
    add_topic(lake, Topic.of("=events"))
    flags, out = ("--lake", lake.uri, "--json"), tmp_path / "judge.csv"
    moments = command("labels", "suggest", "--topic", "=events", "--top", 3, "--out", out, *flags).json["moments"]
    assert set(moments[0]) == {"video_id", "name", "uri", "start_s", "end_s", "score", "text", "why"}
    assert "Name a new file" in command("labels", "suggest", "--out", out, *flags, expect=2).json["error"]
    header, *rows = csv.reader(out.read_text("utf-8-sig").splitlines())
    with out.open("w") as file:
        csv.writer(file).writerows([header, ["yes", *rows[0][1:]], ["no", *rows[1][1:]], rows[2]])
    command("labels", "add", out, *flags)
    assert sorted(each.is_yes for each in judgements(lake, "=events")) == [False, True]
    assert_apart(moments[:2] + command("labels", "suggest", "--topic", "=events", "--top", 99, *flags).json["moments"])
    assert "no topic 'dunks'" in command("labels", "suggest", "--topic", "dunks", *flags, expect=2).json["error"]
    assert "From 1 to" in command("labels", "suggest", "--top", 0, *flags, expect=2).json["error"]
