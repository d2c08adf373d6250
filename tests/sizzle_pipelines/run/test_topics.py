"""Topics through the whole job. The encoder sees a clip's colour, and knows the names of three."""

import shutil

import numpy as np
import pyarrow as pa
import pytest
from tests.commands import command
from tests.jobs import counts
from tests.lakes import query, table_files
from tests.media import write_scene

from sizzle.errors import UsageError
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import TOPIC_TABLES
from sizzle_pipelines import api
from sizzle_pipelines.gates import checks
from sizzle_pipelines.gates.validation import Validation
from sizzle_pipelines.run import stages, versions

PALETTE = {"visual_encoder": "tests.own_encoders:PALETTE"}
COLOURS = {"r": (230, 10, 10), "g": (10, 230, 10), "b": (10, 10, 230), "y": (230, 230, 10), ".": (120, 120, 120)}
FILMS = {"a.mp4": "..r..g.", "b.mp4": ".g....y", "c.mp4": "...."}  # A letter for each clip.


def film(path, clips):
    def draw(time_s, _, size, __):
        return np.full((*size[::-1], 3), COLOURS[clips[int(time_s // 3)]], np.uint8)

    write_scene(path, 3 * len(clips), audio=None, size=(32, 32), rate=2, draw=draw)


@pytest.fixture
def night(job, monkeypatch, request):
    if "gate" not in request.node.name:  # They take most of a small run's time.
        monkeypatch.setattr(checks, "validate", lambda name, *_: Validation(name, None, {}, []))
    for name, clips in FILMS.items():
        film(job.source / name, clips)
    job.night = lambda *sources, **settings: job.run(*sources, **PALETTE | settings)
    job.add = lambda name, *prompts, **more: api.add_topic(job.lake, name, prompts, within="pictures", **more)
    return job


def found(lake):
    """Each highlight's topic, video and middle clip, as a plain reader has them."""
    sql = """SELECT topic, t.name, (start_s + end_s) // 2 AS middle_s, t.run_id = v.run_id AS is_of_one_run
             FROM '@/topic_highlights/*.parquet' t LEFT JOIN '@/videos/*.parquet' v USING (video_id)"""
    rows = query(lake, sql)
    assert all(row["is_of_one_run"] for row in rows)
    return sorted((row["topic"], row["name"], int(row["middle_s"] // 3)) for row in rows)


def other_files(lake):
    return {path: data for path, data in table_files(lake).items() if path.parent.name not in TOPIC_TABLES}


def test_adding_changing_and_removing_a_topic_decodes_nothing_and_leaves_every_other_table_as_it_is(night):
    night.night()
    before = other_files(night.lake)
    night.add("warm", "a red thing")
    night.add("cold", "a blue thing")
    assert counts(night.night()) == {"processed": 3} and not night.decoded
    assert found(night.lake) == [("warm", "a.mp4", 2)]
    assert counts(night.night()) == {"skipped": 3}
    overviews = query(
        night.lake, "SELECT topic, highlights, score >= 0.5 AS is_present FROM '@/video_topics/*.parquet'"
    )
    assert sorted(tuple(row.values()) for row in overviews) == [
        *[("cold", 0, False)] * 3,
        *[("warm", 0, False)] * 2,
        ("warm", 1, True),
    ]

    shutil.rmtree(night.source)
    night.add("WARM", "green", "red green")
    assert counts(api.score(night.lake)) == {"processed": 3}
    assert found(night.lake) == [("warm", "a.mp4", 5), ("warm", "b.mp4", 1), ("warm", "b.mp4", 6)]
    rows = query(night.lake, "SELECT reasons FROM '@/topic_highlights/*.parquet' ORDER BY name, start_s")
    assert [row["reasons"] for row in rows] == [["green"], ["green"], ["red green"]]

    night.add("warm", "blue")
    api.score(night.lake)
    assert found(night.lake) == []
    night.add("cold", "red")
    api.score(night.lake)
    api.remove_topic(night.lake, "cold")
    assert found(night.lake) == [] and set(api.read_table(night.lake, "video_topics")["topic"].to_pylist()) == {"warm"}
    assert other_files(night.lake) == before


def test_a_topic_may_come_before_the_first_run_and_its_rows_follow_their_video(night):
    night.add("grass", "green")
    night.night()
    assert found(night.lake) == [("grass", "a.mp4", 5), ("grass", "b.mp4", 1)]
    analysed = api.analyse(night.source / "b.mp4", lake=night.lake).topics["grass"]
    assert [(each.start_s + each.end_s) // 6 for each in analysed] == [1]

    (night.source / "a.mp4").rename(night.source / "d.mp4")
    film(night.source / "b.mp4", "...")
    night.add("grass", "green", "blue")  # So the old name's topics are due as well.
    assert night.night().failed == 0
    assert found(night.lake) == [("grass", "d.mp4", 5)]
    (night.source / "d.mp4").unlink()
    night.night(prune=True)
    assert found(night.lake) == []


def test_a_run_finds_a_topic_in_videos_of_other_sources_and_leaves_their_scores_to_score(night, monkeypatch, tmp_path):
    night.night()
    before = api.read_table(night.lake, "clips").to_pylist()
    monkeypatch.setattr(versions, "LABEL_FREE_VERSION", 99)
    night.add("warm", "red")
    film(tmp_path / "other/e.mp4", "r.")
    night.night(tmp_path / "other")
    assert found(night.lake) == [("warm", "a.mp4", 2), ("warm", "e.mp4", 0)]
    assert [row for row in api.read_table(night.lake, "clips").to_pylist() if "/99" not in row["model"]] == before


@pytest.mark.parametrize("table", TOPIC_TABLES)
def test_retry_failed_mends_a_topic_table_alone(night, table):
    night.add("grass", "green")
    night.night()
    rows, others = found(night.lake), other_files(night.lake)
    first, *rest = (night.lake / table).glob("2*.parquet")
    first.unlink()
    for path in rest:
        path.write_bytes(b"broken")
    night.night(retry_failed=True)
    assert found(night.lake) == rows and len(api.read_table(night.lake, "video_topics")) == 3
    assert other_files(night.lake) == others and not night.decoded


def test_a_change_that_was_cut_short_is_finished_before_the_topic_is_changed_back(night, monkeypatch):
    night.add("warm", "red")
    night.night()
    real = Publisher._merged

    def dying(self, path, *rest):
        if path.startswith("video_topics"):
            raise KeyboardInterrupt
        return real(self, path, *rest)

    night.add("warm", "blue")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Publisher, "_merged", dying)
        api.score(night.lake)
    assert found(night.lake) == []
    night.add("warm", "red")
    api.score(night.lake)
    assert found(night.lake) == [("warm", "a.mp4", 2)]


def test_rows_that_fail_the_gate_are_not_published_and_cost_no_other_row(night, monkeypatch):
    night.night()
    before, real = other_files(night.lake), stages.topic_tables

    def too_late(video, topics):
        tables = real(video, topics)
        if video["name"] == "a.mp4":
            rows = tables["topic_highlights"]
            place = rows.schema.get_field_index("end_s")
            tables["topic_highlights"] = rows.set_column(place, rows.field(place), pa.array([999.0]))
        return tables

    night.add("grass", "green")
    with monkeypatch.context() as patch:
        patch.setattr(stages, "topic_tables", too_late)
        record = night.night()
    assert record.gates == {"tables": False} and "in topic_highlights, times lie" in record.failures[0]["error"]
    assert found(night.lake) == [("grass", "b.mp4", 1)] and other_files(night.lake) == before
    assert counts(night.night()) == {"processed": 1, "skipped": 2}


def test_the_commands_list_what_was_found_and_remove_a_topic_even_during_a_run(night):
    night.night()
    name, lake = '=Tor <b>"é"/3', ("--lake", night.lake)
    command("topics", "add", name, "--prompt", "red", "--prompt", "green", "--not", "blue", "--in", "pictures", *lake)
    assert "3 videos are not up to date" in command("topics", "list", *lake).out
    command("score", *lake)
    (listed,) = command("topics", "list", *lake, "--json").json["topics"]
    assert [listed[key] for key in ("name", "videos", "highlights", "videos_behind")] == [name, 2, 3, 0]
    assert "no topic 'tor'. It has '=Tor" in command("topics", "remove", "tor", *lake, expect=2).err
    with Publisher(Lake(night.lake)):
        assert "the next one removes its rows" in command("topics", "remove", name.upper(), *lake).out
    assert len(found(night.lake)) == 3
    assert counts(night.night()) == {"skipped": 3} and found(night.lake) == []


def test_an_encoder_that_cannot_compare_words_refuses_a_topic_of_pictures(night):
    night.night()
    night.add("warm", "red")
    with pytest.raises(
        UsageError, match="'warm' describes pictures in words, which the visual encoder resnet18 cannot"
    ):
        night.run()
    Lake(night.lake).update_record(settings={"visual_encoder": "resnet18"})
    with pytest.raises(UsageError, match="--in speech"):
        api.add_topic(night.lake, "cold", ["blue"])
    assert api.add_topic(night.lake, "cold", ["blue"], within="speech").within == "speech"


def test_a_topic_is_exported_by_name_by_id_and_every_night(night, tmp_path):
    night.add("../Green", "green"), night.add("red", "red")
    record = night.night(export=["csv"], export_to=str(tmp_path / "posts"))

    def names(folder):
        return sorted(row["name"] for row in query(folder, "FROM '@/highlights.csv'"))

    green, red = sorted((tmp_path / "posts" / record.run_id).glob("topics/*"))
    assert (names(green), names(red), red.name) == (["a.mp4", "b.mp4"], ["a.mp4"], "red")
    asked = ("export", "--lake", night.lake, "--out", out := tmp_path / "out", "--format")
    assert len(command(*asked, "edl", "--topic", "../green", "--json").json["files"]) == 2
    (row,) = query(red, "FROM '@/highlights.csv'")
    done = command(*asked, "clips", "--id", row["highlight_id"], "--json").json
    assert done["length_s"] == pytest.approx(row["end_s"] - row["start_s"]) and len(list(out.glob("a-*.mp4"))) == 1
    assert "It has '../Green', 'red'" in command(*asked, "clips", "--topic", "blue", expect=2).err
