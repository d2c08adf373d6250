from collections import Counter

import pytest

from sizzle.errors import UsageError
from sizzle.labels.changes import Change, Move, difference, merged
from sizzle.labels.schema import label_table
from sizzle.labels.splits import videos_needed

NONE = label_table([])


def row(video, start_s=0.0, **columns):
    return {"content_id": video, "name": video, "kind": "highlight", "start_s": start_s, "end_s": start_s + 3} | columns


def add(table, *rows):
    return merged(table, label_table(rows))


def splits(table):
    return dict(zip(table["content_id"].to_pylist(), table["assigned_split"].to_pylist(), strict=True))


def test_a_new_file_replaces_only_the_video_annotator_and_kind_that_it_names():
    before = add(NONE, row("a"), row("a", 9), row("a", annotator="al"), row("a", kind="audio"), row("b"))
    after = add(before, row("a", 9), row("a", 20))
    found = difference(before, after)
    assert found.changes == [Change("a", None, "highlight", added=[(20, 23, None)], removed=[(0, 3, None)])]
    assert (found.unchanged, found.moves, len(after)) == (4, [], 5)


def test_a_correction_keeps_the_split_and_category_that_it_leaves_blank():
    before = add(NONE, row("a", split="test", category="golf"))
    after = add(before, row("a", 6))
    assert after.select(["category", "assigned_split"]).to_pylist() == [{"category": "golf", "assigned_split": "test"}]
    moved = add(after, row("a", annotator="al", split="train"))
    assert difference(after, moved).moves == [Move("a", "split", "test", "train")]
    assert set(moved["assigned_split"].to_pylist()) == {"train"}


def test_videos_keep_their_split_as_others_are_added_and_the_shares_hold():
    table = NONE
    for index in range(30):
        earlier = splits(table)
        table = add(table, row(f"video {index}"))
        assert earlier.items() <= splits(table).items()
    assert Counter(splits(table).values()) == {"train": 18, "validation": 6, "test": 6}


def test_each_category_is_in_every_split():
    table = add(NONE, *(row(f"{category}{index}", category=category) for category in "xyz" for index in range(5)))
    assert len({(video[0], split) for video, split in splits(table).items()}) == 9


def test_a_group_shares_one_split_and_joining_it_never_takes_a_video_out_of_training():
    table = add(NONE, *(row(f"video {index}") for index in range(5)))
    one_of = {split: video for video, split in splits(table).items()}
    table = add(table, row(one_of["test"], group="g"), row(one_of["train"], group="g"), row("new", group="g"))
    assert {splits(table)[video] for video in (one_of["test"], one_of["train"], "new")} == {"train"}
    assert splits(add(table, row("late", group="g", split="validation")))["new"] == "validation"


def test_a_group_that_is_given_two_splits_is_refused():
    with pytest.raises(UsageError, match="group 'g' must share a split, but a is in train and b is in test"):
        add(NONE, row("a", group="g", split="train"), row("b", group="g", split="test"))


def test_labelling_as_many_videos_as_are_said_to_be_needed_is_just_enough():
    wanted = Counter(train=2, validation=1, test=1)
    table = add(NONE, row("first"))
    needed = videos_needed(Counter(splits(table).values()), wanted)
    for count, enough in [(needed - 1, False), (needed, True)]:
        grown = add(table, *(row(f"video {index}") for index in range(count)))
        assert (Counter(splits(grown).values()) >= wanted) == enough
