"""What a search finds, through the command line and the Python API."""

import subprocess
import sys
from datetime import UTC, datetime
from itertools import combinations

import duckdb
import numpy as np
import pytest
from tests.commands import command
from tests.searchable_lake import add_video, new_lake

from sizzle.search.terms import terms_of
from sizzle.search.vectors import ByteVectors, unit
from sizzle_pipelines import api

BUTTERFLY, ROBOT = "a butterfly on a flower", "a giant robot"
TALK = {
    2: "Good evening and welcome.",
    12: "You need a license to drive a truck.",
    24: "My physician told me to eat less salt.",
    36: "The red fox saw a brown dog.",
    48: "The brown fox saw a red dog.",
    60: "We counted 15 of them in the café.",
}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = new_lake(tmp_path_factory.mktemp("lake"))
    add_video(lake, "garden.mp4", 40, {5: BUTTERFLY, 6: BUTTERFLY, 7: BUTTERFLY, 30: BUTTERFLY, 18: ROBOT})
    add_video(lake, "war/film.mp4", shows={10: ROBOT}, first_seen_at=datetime(2020, 1, 1, tzinfo=UTC))
    add_video(lake, "talk.mp3", 24, says=TALK, has_video=False)
    return lake.uri


def found(lake, *arguments, **options):
    return [
        (each["name"], each["start_s"], each["end_s"]) for each in api.search(lake, *arguments, **options).to_pylist()
    ]


def around(name, start_s, end_s):
    return name, pytest.approx(start_s, abs=1.1), pytest.approx(end_s, abs=1.1)


@pytest.mark.parametrize("text", ["a butterfly", "ein Schmetterling", "一只蝴蝶"])
def test_neighbouring_clips_are_one_moment_in_any_language(lake, text):
    assert sorted(found(lake, text, 2)) == [around("garden.mp4", 15, 24), around("garden.mp4", 90, 93)]


def test_an_export_of_a_search_holds_its_moments_in_their_order(lake, tmp_path):
    asked = ("export", "--lake", lake, "--search", "a butterfly", "--out", tmp_path)
    command(*asked, "--format", "csv", "--top", 4)
    command(*asked, "--format", "edl", "--top", 1, "--video", "war/*")

    rows = duckdb.sql(f"SELECT name, start_s, end_s FROM '{tmp_path}/highlights.csv'").fetchall()
    assert rows == [pytest.approx(each) for each in found(lake, "a butterfly", 4)]
    assert (tmp_path / "search-a-butterfly.edl").read_text().count("FROM CLIP NAME:  film.mp4") == 1


def test_moments_come_best_first_and_never_touch(lake):
    moments = command("search", "a butterfly", "--lake", lake, "--top", 50, "--json").json["moments"]
    assert moments == api.search(lake, "a butterfly", top=50).to_pylist()
    assert list(moments[0]) == ["video_id", "name", "uri", "start_s", "end_s", "score", "text"]
    scores = [each["score"] for each in moments]
    assert len(scores) > 5 and scores == sorted(scores, reverse=True) and 1 >= scores[0] > 0.5 > scores[-1] >= 0
    for one, other in combinations(moments, 2):
        assert one["uri"] != other["uri"] or one["end_s"] < other["start_s"] or other["end_s"] < one["start_s"]


@pytest.mark.parametrize(
    ("text", "start_s"),
    [
        ("licence", 12),
        ("LICENCES", 12),
        ("red fox", 36),
        ("brown fox", 48),
        ("fifteen", 60),
        ("cafe", 60),
    ],
)
def test_speech_is_found_by_words_and_phrases_among_the_pictures(lake, text, start_s):
    (best,) = api.search(lake, text, 1).to_pylist()
    assert (best["name"], best["text"]) == ("talk.mp3", TALK[start_s])
    assert start_s - 2 < best["start_s"] <= start_s


def test_speech_is_found_by_its_meaning_alone(lake):
    assert api.search(lake, "what did the doctor advise?", within="speech")["text"].to_pylist() == [TALK[24]]


def test_a_phrase_in_quotes_must_be_said(lake):
    assert api.search(lake, "“a red dog”", within="speech")["text"].to_pylist() == [TALK[48]]
    assert command("search", '"a green dog"', "--in", "speech", "--lake", lake).out == "No match.\n"


def test_a_moment_that_is_both_shown_and_said_beats_either(tmp_path):
    lake, said = new_lake(tmp_path), {15.5: "Look, a robot is coming."}
    add_video(lake, "shown.mp4", shows={5: ROBOT})
    add_video(lake, "said.mp4", says=said)
    add_video(lake, "both.mp4", shows={5: ROBOT}, says=said)

    def names(top, **options):
        return [name for name, *_ in found(tmp_path, "a robot", top, **options)]

    assert names(1) == ["both.mp4"] and set(names(3)) == {"both.mp4", "shown.mp4", "said.mp4"}
    assert set(names(2, within="pictures")) == {"both.mp4", "shown.mp4"}
    assert set(names(9, within="speech")) == {"both.mp4", "said.mp4"}


def test_an_example_finds_its_like_but_not_itself(lake):
    assert found(lake, like="war/film.mp4@0:31", top=1) == [around("garden.mp4", 54, 57)]
    assert api.search(lake, like="talk.mp3@37", top=1)["text"].to_pylist() == [TALK[48]]


def test_videos_are_chosen_by_pattern_and_date(lake):
    assert {name for name, *_ in found(lake, ROBOT, video="war/*")} == {"war/film.mp4"}
    recent = command("search", ROBOT, "--lake", lake, "--since", "2021-01-01", "--json").json["moments"]
    assert recent[0]["name"] == "garden.mp4" and "war/film.mp4" not in {each["name"] for each in recent}


def test_copies_count_once_however_many_there_are(tmp_path):
    lake, shows = new_lake(tmp_path), dict.fromkeys(range(40), ROBOT)
    for number in range(5):
        add_video(lake, f"copy-{number}.mp4", 40, shows, seed="one film", height=100 + (number == 3))
    add_video(lake, "other.mp4", 3, {1: "a small robot"})
    assert {name for name, *_ in found(tmp_path, ROBOT, 20)} == {"copy-3.mp4", "other.mp4"}
    assert found(tmp_path, ROBOT, 1, video="copy-1.mp4")[0][0] == "copy-1.mp4"


def test_an_encoder_without_a_text_side_says_so_and_searches_speech(tmp_path):
    lake = new_lake(tmp_path, "resnet18")
    add_video(lake, "a.mp4", shows={2: ROBOT, 15: ROBOT}, says={24: "Here comes the robot."})
    for options in ((), ("--in", "pictures")):
        done = command("search", "robot", "--lake", tmp_path, "--json", *options)
        assert "resnet18" in done.err and [each["text"] for each in done.json["moments"]] == ["Here comes the robot."]
    assert found(tmp_path, like="a.mp4@7", top=1) == [around("a.mp4", 45, 48)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "either"),
        (["dog", "--like", "garden.mp4@1"], "either"),
        (["x" * 1001], "1,000"),
        (["dog", "--top", 0], "from 1"),
        (["dog", "--video", "gardn.mp4"], "garden.mp4"),
        (["--like", "garden.mp4"], "VIDEO@TIME"),
        (["--like", "garden.mp4@soon"], "not a time"),
        (["--like", "garden.mp4@2:01"], "120.0 s long"),
        (["--like", "*.mp4@1"], "2 videos"),
        (["--like", "garden.mp4@1", "--in", "speech"], "no speech"),
    ],
)
def test_a_wrong_search_says_what_is_wrong(lake, arguments, message):
    assert message in command("search", *arguments, "--lake", lake, expect=2).err


@pytest.mark.parametrize("text", ["?!", '"', '""', "🦋", "a\x00b \udcff", "'; DROP *", "9" * 900, "word " * 200])
def test_any_text_can_be_searched_for(lake, text):
    assert len(api.search(lake, text, 3)) == 3


def test_a_search_imports_no_heavy_library(lake):
    api.search(lake, "a dog")  # The networks and the index are made once.
    script = "import sys; from sizzle_pipelines.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "search", "a fox", "--lake", lake], capture_output=True)
    assert b"talk.mp3" in done.stdout
    assert not {b"torch", b"faiss", b"ray", b"transformers", b"scipy", b"av"} & set(done.stdout.split())


def test_spellings_and_forms_of_a_word_are_one_term_and_other_words_are_not():
    same = "colourful/colorful organise/organizing centre/centered travelled/travel don’t/don't teacher's/teachers"
    for pair in [*same.split(), "1,000/one-thousand", "U.S./us", "manoeuvre/maneuver", "STRASSE/straße"]:
        assert terms_of(pair.split("/")[0]) == terms_of(pair.split("/")[1]), pair
    for pair in ("four/for", "house/horse", "poet/pet", "filled/filed", "flour/floor"):
        assert terms_of(pair.split("/")[0]) != terms_of(pair.split("/")[1]), pair


def test_bytes_keep_dot_products_even_where_one_number_is_huge():
    vectors = np.random.default_rng(0).normal(size=(200, 768))
    vectors[:, 7] += 25
    vectors = unit(vectors)
    assert np.abs(ByteVectors.of(vectors).dot(ByteVectors.of(vectors[:1])) - vectors @ vectors[0]).max() < 0.0015
