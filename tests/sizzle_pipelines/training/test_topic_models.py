"""Each topic has its own labels, models and champion."""

import csv

import pytest
from tests.commands import command
from tests.planted_lake import event_clips

from sizzle.labels.store import stored_labels
from sizzle.lake.lake import Lake
from sizzle_pipelines import api
from sizzle_pipelines.registry.models import resolve

NAME = "Bob's 50%/50 <tor>"


def add_labels(lake, path, rows, expect=0):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("video", "start_s", "end_s", "topic", "kind"), *rows])
    return command("labels", "add", path, "--lake", lake.uri, "--json", expect=expect)


def test_a_file_replaces_earlier_labels_only_within_a_topic(lake, tmp_path):
    general, file, flags = stored_labels(lake).to_pylist(), tmp_path / "labels.csv", ("--lake", lake.uri)
    for name in ("dunks", "fouls"):
        api.add_topic(lake.uri, name)
    add_labels(lake, file, [(f"{index}.mp4", 0, 3, name, "") for index in range(4) for name in ("Dunks ", "fouls")])
    changed = add_labels(lake, file, [("0.mp4", 6, 9, "dunks", "")]).json
    assert (changed["added"], changed["removed"], changed["changes"][0]["topic"]) == (1, 1, "dunks")
    listed = command("labels", "list", "--topic", "dunks", "--json", *flags).json
    assert listed["splits"] == {"train": 2, "validation": 1, "test": 1}
    assert listed["topics"] == {"dunks": 4, "fouls": 4}
    assert "Did you mean 'dunks'?" in add_labels(lake, file, [("0.mp4", 6, 9, "dunk", "")], expect=2).err
    assert "not audio" in add_labels(lake, file, [("0.mp4", 6, 9, "dunks", "audio")], expect=2).err

    api.remove_topic(lake.uri, "fouls")
    for name in ("dunks", "fouls"):
        assert command("labels", "remove", "--topic", name, "--json", *flags).json["removed"] == 4
    assert stored_labels(lake).to_pylist() == general


def test_a_topic_is_trained_promoted_found_and_rolled_back_apart_from_highlights_in_general(lake, tmp_path):
    flags, model = ("--lake", lake.uri, "--json"), f"topics/{NAME}/1"
    for name in (NAME, "other"):
        api.add_topic(lake.uri, name)
    assert "Too few labelled videos" in command("train", "--topic", NAME, *flags, expect=2).err
    events = {f"{index}.mp4": (3 * event_clips(index).start, 3 * event_clips(index).stop) for index in range(10)}
    add_labels(lake, tmp_path / "labels.csv", [(name, *events[name], NAME, "") for name in list(events)[:8]])

    trained = command("train", "--topic", NAME.upper(), "--promote", *flags).json
    assert (trained["model"], sum(trained["videos"].values())) == (model, 8)
    assert resolve(Lake(lake.uri), "highlights") is None
    assert list(command("evaluate", "--topic", NAME, *flags).json["scores"]) == [model, "prompts", "random"]
    assert command("models", "list", "--topic", "other", *flags).json["models"] == []
    assert command("models", "promote", model, *flags).json["topic"] == NAME
    (listed,) = command("models", "list", *flags).json["models"]
    assert (listed["model"], listed["topic"], listed["champion"]) == (model, NAME, True)

    assert api.score(lake.uri, summary_rates=[]).models[f"topics/{NAME}"] == model
    best = {row["name"]: row for row in api.read_table(lake.uri, "topic_highlights").to_pylist() if row["rank"] == 1}
    assert {(row["topic"], row["model"]) for row in best.values()} == {(NAME, model)} and best.keys() == events.keys()
    for name, row in best.items():
        assert (row["start_s"], row["end_s"]) == pytest.approx(events[name], abs=3.5)
    assert command("models", "rollback", "--topic", NAME, *flags).json["champion"] == "prompts"
    api.score(lake.uri)
    assert not len(api.read_table(lake.uri, "topic_highlights"))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["train", "--topic", "nope"], "no topic 'nope'"),
        (["tune", "--topic", "nope"], "no topic 'nope'"),
        (["models", "promote", "topics/nope/1"], "no topic 'nope'"),
        (["models", "promote", "highlights/1", "--topic", "dunks"], "no topics/dunks model 'highlights/1'"),
        (["evaluate", "--topic", "dunks", "--task", "saliency"], "only highlight models"),
    ],
)
def test_a_wrong_topic_is_refused(lake, arguments, complaint):
    api.add_topic(lake.uri, "dunks")
    assert complaint in command(*arguments, "--lake", lake.uri, expect=2).err
