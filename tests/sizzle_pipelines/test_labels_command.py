import pytest
from tests.commands import command
from tests.planted_lake import plant, planted_lake

from sizzle.labels.store import PATH


@pytest.fixture
def lake(tmp_path):
    return planted_lake(tmp_path / "lake", 3, labelled=False)


@pytest.fixture
def add(lake, tmp_path):
    def add(*rows, expect=0):
        (tmp_path / "labels.csv").write_text("\n".join(["video,start_s,end_s,annotator", *rows]))
        return command("labels", "add", tmp_path / "labels.csv", "--lake", lake.uri, expect=expect)

    return add


def labels(lake, *arguments, expect=0):
    return command("labels", *arguments, "--lake", lake.uri, "--json", expect=expect).json


def stretches(lake, video):
    return [(row["annotator"], row["start_s"]) for row in labels(lake, "list", "--video", video)["labels"]]


def test_a_correction_replaces_one_annotators_labels_and_prints_the_difference(lake, add):
    add("0.mp4,3,6,a", "0.mp4,9,12,a", "0.mp4,1,2,b", "1.mp4,3,6,a")
    printed = add("0.mp4,3,6,a", "0.mp4,0:20,0:25.5,a").out
    assert printed.splitlines()[1].split() == ["0.mp4", "a", "highlight", "20-25.5", "9-12"]
    assert "1 added, 1 removed, 3 unchanged" in printed
    assert stretches(lake, "0.mp4") == [("a", 3), ("a", 20), ("b", 1)]


def test_a_file_with_one_bad_row_changes_nothing(lake, add):
    add("0.mp4,3,6,a")
    before = lake.store.read(PATH)
    assert "line 3" in add("0.mp4,9,12,a", "1.mp4,3,600,a", expect=2).err
    assert lake.store.read(PATH) == before


def test_a_name_in_another_letter_case_is_not_taken_for_a_second_annotator(lake, add):
    add("0.mp4,3,6,model a")
    assert "'model a' and 'Model A'" in add("1.mp4,3,6,Model A", expect=2).err
    assert stretches(lake, "1.mp4") == []


def test_remove_takes_only_what_matches_and_never_everything_by_default(lake, add):
    add("0.mp4,3,6,a", "0.mp4,1,2,", "1.mp4,3,6,a")
    assert "Say which" in labels(lake, "remove", expect=2)["error"]
    assert labels(lake, "remove", "--video", "0.mp4", "--annotator", "a")["removed"] == 1
    assert (stretches(lake, "0.mp4"), stretches(lake, "1.mp4")) == ([(None, 1)], [("a", 3)])
    assert labels(lake, "remove", "--all")["removed"] == 2
    assert "No video has labels" in command("labels", "list", "--lake", lake.uri).out


def test_labels_follow_a_renamed_file_and_are_set_aside_when_its_content_changes(lake, add):
    add("0.mp4,3,6,a", "1.mp4,3,6,a")
    plant(lake, [0], name="renamed.mp4")
    plant(lake, [1], content_id="edited")
    listed = labels(lake, "list")
    assert ([video["video"] for video in listed["videos"]], listed["set_aside"]) == (["renamed.mp4"], ["1.mp4"])
    assert labels(lake, "remove", "--set-aside")["removed"] == 1
    assert stretches(lake, "renamed.mp4") == [("a", 3)]
