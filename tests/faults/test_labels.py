"""No change to the labels is beyond undoing, times that were not meant are refused, and a lost file is rebuilt."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tests.commands import command
from tests.lakes import query
from tests.planted_lake import label, planted_lake

from sizzle.labels import store
from sizzle.labels.schema import LABELS, label_table
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher


class Labelling:
    def __init__(self, folder):
        self.lake, self.csv = planted_lake(folder / "lake", 2, labelled=False), folder / "labels.csv"
        self.file = folder / "lake/labels/labels.parquet"

    def __call__(self, *arguments, expect=0):
        return command("labels", *arguments, "--lake", self.lake.uri, expect=expect)

    def add(self, *rows, flags=(), expect=0):
        self.csv.write_text("\n".join(["video,start_s,end_s,kind", *rows]))
        return self("add", self.csv, *flags, expect=expect)

    def starts(self):
        return [row["start_s"] for row in query(self.file, "select start_s from '@' order by 1")]

    def revisions(self):
        return sorted(self.file.parent.glob("history/*"))

    def lengthen_videos(self, duration_s):
        videos = self.lake.read("videos")
        rows = [row | {"duration_s": duration_s} for row in videos.to_pylist()]
        with Publisher(self.lake) as publisher:
            publisher.publish({"videos": pa.Table.from_pylist(rows, videos.schema)})

    def write_as_released(self, *indices):
        self.file.parent.mkdir(exist_ok=True)
        pq.write_table(label_table(label(index, assigned_split="train") for index in indices), self.file)


@pytest.fixture
def labels(tmp_path):
    return Labelling(tmp_path)


@pytest.fixture(params=["local", "s3"])
def lake(request, tmp_path):
    return Lake(tmp_path / "lake" if request.param == "local" else request.getfixturevalue("s3_bucket"), create=True)


def add(lake, index):
    store.add_labels(lake, label_table([label(index)]))


def names(lake):
    return store.stored_labels(lake)["name"].to_pylist()


def test_each_change_is_undone_in_turn_and_an_undone_one_can_be_restored(labels):
    labels.add("0.mp4,3,6", "0.mp4,9,12")
    labels.add("0.mp4,20,25")
    labels("remove", "--all")
    for expected in ([20], [3, 9]):
        labels("undo")
        assert labels.starts() == expected
    labels.add("1.mp4,1,4")
    for expected in ([3, 9], []):
        labels("undo")
        assert labels.starts() == expected
    assert "no change to the labels left" in labels("undo", expect=2).err
    labels("undo", "--to", 2)
    assert labels.starts() == [20]
    changes = [(row["action"], row["added"], row["removed"]) for row in labels("history", "--json").json["changes"]]
    assert changes[1:4] == [("add labels.csv", 1, 2), ("remove", 0, 1), ("undo 3", 1, 0)]


def test_the_labels_of_a_released_lake_are_the_first_state(labels):
    labels.write_as_released(0, 1)
    before = pq.read_table(labels.file)
    labels.add("0.mp4,20,25")
    labels("undo")
    labels("undo", expect=2)
    assert pq.read_table(labels.file).equals(before)


def test_a_file_that_was_put_in_place_by_hand_is_a_change_too(labels):
    labels.add("0.mp4,20,25")
    labels.write_as_released(0)
    assert "differs from the labels' history" in labels.add("1.mp4,1,4").err
    for expected in ([3], [20]):
        labels("undo")
        assert labels.starts() == expected


def test_a_dry_run_prints_the_change_and_writes_nothing(labels):
    labels.add("0.mp4,3,6")
    before = {path: path.read_bytes() for path in labels.file.parent.rglob("*.parquet")}
    assert "1 added, 1 removed" in labels.add("0.mp4,9,12", flags=["--dry-run"]).out
    assert "0 added, 1 removed" in labels("remove", "--all", "--dry-run").out
    assert {path: path.read_bytes() for path in labels.file.parent.rglob("*.parquet")} == before


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0.05,0.08", "write 0:05 and 0:08"),
        ("1.5,2.1", "write 1:50 and 2:10"),
        ("17.5,21 0.05,0.35", "write 0:05 and 0:35"),
        ("17.75,17.8", "shortest highlight label is 0.25 s"),
        ("0.045138889,0.048611111", "fraction of a day"),
        ("01:05:00,01:10:00", "typed as 1:05 to 1:10. A spreadsheet"),
        ("0,00:29:00", "typed as 0 to 0:29"),
        ("1:02:03,1:02:20 00:29:00,00:33:00", "line 3: .* typed as 0:29 to 0:33"),
        ("01:05:00,02:00:00,reviewed", "A spreadsheet"),
    ],
)
def test_times_that_were_not_meant_are_refused_with_the_likely_cause(labels, rows, cause):
    labels.lengthen_videos(7200.0)
    labels.add("0.mp4,3,6")
    refused = labels.add(*(f"0.mp4,{row}" for row in rows.split()), expect=2)
    assert re.search(cause, refused.err)
    assert labels.starts() == [3]


@pytest.mark.parametrize(
    "rows",
    [
        "00:10:00,00:11:00 00:12:04,00:12:19",
        "0:10:00,0:11:00 12:04,12:19",
        "1:09:50,1:10:00",
        "0:00:00,0:45:00,reviewed 724,739",
        "12.25,12.75",
        "12s,12.5s",
        "1.05,4.3",
        "3.62,3.75,semantic",
    ],
)
def test_honest_times_pass(labels, rows):
    labels.lengthen_videos(7200.0)
    labels.add(*(f"0.mp4,{row}" for row in rows.split()))
    assert len(labels.starts()) == len(rows.split())


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    column = pq.ParquetFile(path).metadata.row_group(0).column(LABELS.names.index("start_s"))
    data[column.data_page_offset - 1] ^= 1  # The last byte of its values.
    path.write_bytes(data)


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9]), flip_a_byte])
def test_a_lost_or_damaged_file_is_named_with_its_cure_and_rebuilt(labels, harm):
    labels.add("0.mp4,3,6", "1.mp4,9,12")
    labels.add("0.mp4,20,25")
    harm(labels.file)
    for refused in (labels("list", expect=1), labels.add("1.mp4,1,4", expect=1)):
        assert str(labels.file) in refused.err and "--retry-failed" in refused.err
    assert store.mend_labels(labels.lake) and not store.mend_labels(labels.lake)
    assert labels.starts() == [9, 20]


@pytest.mark.parametrize("which", [0, -1])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_damaged_history_is_started_anew_from_the_file(labels, harm, which):
    labels.add("0.mp4,3,6")
    labels.add("1.mp4,9,12")
    harm(labels.revisions()[which])
    store.mend_labels(labels.lake)
    labels.file.unlink()
    assert store.mend_labels(labels.lake) and labels.starts() == [3, 9]


@pytest.mark.parametrize("released", [False, True])
def test_a_writer_that_dies_at_any_write_loses_nothing(tmp_path, monkeypatch, released):
    def update(*arguments):
        if next(writes) == fatal:
            raise SystemExit
        real_update(*arguments)

    for fatal in range(4 if released else 3):
        labels, writes = Labelling(tmp_path / str(fatal)), itertools.count()
        first = ["0.mp4"] * released
        if released:
            labels.write_as_released(0)
        real_update = labels.lake.store.update
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(labels.lake.store, "update", update)
            add(labels.lake, 1)
        assert names(labels.lake) in (first, [*first, "1.mp4"])
        add(labels.lake, 1)
        assert len(labels.starts()) == len(first) + 1
        labels("undo")
        labels("undo", expect=2)
        assert names(labels.lake) == first


def test_writers_at_the_same_time_all_have_their_way(lake):
    sink = pa.BufferOutputStream()
    pq.write_table(label_table([label(0, assigned_split="train")]), sink)
    lake.store.write(store.PATH, sink.getvalue().to_pybytes())
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda index: add(lake, index), range(1, 9)))
        assert names(lake) == [f"{index}.mp4" for index in range(9)]
        list(threads.map(lambda _: store.undo_labels(lake), range(8)))
    assert names(lake) == ["0.mp4"] and not store.mend_labels(lake)


def test_one_more_label_adds_little_to_the_history(labels):
    store.add_labels(labels.lake, label_table(map(label, range(1000))))
    add(labels.lake, 1000)
    assert labels.revisions()[-1].stat().st_size < 4096


def test_a_forgotten_video_is_in_no_file_and_no_undo_brings_it_back(labels):
    labels.add("0.mp4,3,6", "1.mp4,9,12")
    labels.add("0.mp4,20,25", "1.mp4,15,18")
    store.forget_labels(labels.lake, ["content-0"])
    every_file = "select distinct name from read_parquet('@/**/*.parquet', union_by_name = true)"
    assert query(labels.file.parent, every_file) == [{"name": "1.mp4"}]
    assert not store.mend_labels(labels.lake)
    labels("undo")
    assert labels.starts() == [9]
