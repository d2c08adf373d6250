"""A source or the lake moves to another folder or to a bucket."""

import itertools
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from tests.commands import command
from tests.jobs import CUES, counts
from tests.lakes import copy_files, videos
from tests.media import write_scene

from sizzle.errors import StorageError
from sizzle.labels.store import stored_labels
from sizzle.lake.lake import Lake
from sizzle.lake.local import LocalStore
from sizzle.lake.location import open_store
from sizzle.lake.schemas import TABLES

pytestmark = pytest.mark.usefixtures("without_gates")
PLACE = ("uri", "source", "source_version")


def write(path, seed=0):
    return write_scene(path, 1, audio=None, seed=seed)


def rows(lake, *left_out):
    """Every table, with `run_id` and the times."""
    columns = {name: [each for each in schema.names if each not in left_out] for name, schema in TABLES.items()}
    return {name: sorted(Lake(lake).read(name, columns[name]).to_pylist(), key=str) for name in TABLES}


def ids(job):
    present = Lake(job.lake).read("videos").to_pylist()
    return {row["uri"].removeprefix(f"{job.lake.parent}/"): row["video_id"] for row in present if not row["error"]}


def test_a_source_that_is_renamed_and_then_moved_to_a_bucket_keeps_its_rows_and_labels(job, tmp_path, s3_bucket):
    shutil.copy2(write_scene(job.source / "day/a.mp4"), job.source / "copy.mp4")
    (job.source / "bad.mp4").write_text("not a video")
    job.run(max_failed=1, report=True)
    (tmp_path / "labels.csv").write_text("video,start_s,end_s\nday/a.mp4,6,9\n")
    command("labels", "add", tmp_path / "labels.csv", "--lake", job.lake)
    before, labels, previews = rows(job.lake, *PLACE), stored_labels(Lake(job.lake)), job.lake.glob("report/media/*/*")
    previews = {path: path.stat().st_mtime_ns for path in previews}

    footage = job.source.rename(tmp_path / "footage")
    planned = job.run(footage, dry_run=True).planned
    assert (
        len(planned["move"]) == 3 and not planned["process"] and videos(job.lake)["bad.mp4"]["source"] != str(footage)
    )
    record = job.run(footage, since="1s")
    assert record.moved == 3 and not record.processed and not job.decoded and rows(job.lake, *PLACE) == before
    assert set(Lake(job.lake).read("highlights")["uri"].to_pylist()) == {f"{footage}/day/a.mp4", f"{footage}/copy.mp4"}
    assert not [page for page in job.lake.glob("report/**/*.html") if str(job.source) in page.read_text()]

    copy_files(footage, s3_bucket)
    shutil.rmtree(footage)
    assert job.run(s3_bucket, max_failed=1, report=True).moved == 3 and not job.decoded
    after, tried_again = rows(job.lake, *PLACE), {"name": "bad.mp4"}.items()
    for each in (before, after):
        each["videos"] = [row for row in each["videos"] if not tried_again <= row.items()]
    assert after == before and stored_labels(Lake(job.lake)) == labels and len(Lake(job.lake).read("videos")) == 3
    assert previews and previews == {path: path.stat().st_mtime_ns for path in job.lake.glob("report/media/*/*")}
    assert counts(job.run(s3_bucket, prune=True)) == {"skipped": 3}


def test_subtitles_that_get_a_new_date_in_a_move_are_used_again_only_if_they_have_changed(job, tmp_path):
    for name in "ab":
        write_scene(job.source / f"{name}.mp4", 9, audio=None, seed=ord(name))
        (job.source / f"{name}.srt").write_text(CUES.format("Goal!"))
    job.run()
    before = videos(job.lake)
    copy_files(job.source, tmp_path / "mount")  # With new dates.
    (tmp_path / "mount/b.srt").write_text(CUES.format("Miss!"))
    for path in job.source.iterdir():
        path.unlink()
    assert counts(job.run(tmp_path / "mount")) == {"processed": 1, "skipped": 1}
    assert job.decoded == [("b.mp4", 0, False)] and videos(job.lake)["a.mp4"]["run_id"] == before["a.mp4"]["run_id"]
    assert {row["name"]: (row["text"], row["source_modified_at"]) for row in rows(job.lake)["highlights"]} == {
        name: (text, before[name]["source_modified_at"]) for name, text in {"a.mp4": "Goal!", "b.mp4": "Miss!"}.items()
    }


def test_a_new_file_in_the_old_place_is_another_video(job, tmp_path):
    write(job.source / "a.mp4")
    job.run()
    (first_id,) = ids(job).values()
    job.run(job.source.rename(tmp_path / "archive"))
    write(job.source / "a.mp4", 1)
    assert counts(job.run()) == {"processed": 1}
    assert ids(job)["archive/a.mp4"] == first_id != ids(job)["source/a.mp4"]
    assert counts(job.run(job.source, tmp_path / "archive", prune=True)) == {"skipped": 2}


def test_other_content_of_the_same_name_size_and_date_is_no_move(job, tmp_path):
    original = write_scene(job.source / "a.wav", 1, (0.1, 0.4), video=None, audio="pcm_s16le")
    job.run()
    shutil.copystat(original, write_scene(tmp_path / "card/a.wav", 1, (0.5, 0.8), video=None, audio="pcm_s16le"))
    shutil.rmtree(job.source)
    assert not job.run(tmp_path / "card").moved and job.decoded and len(ids(job)) == 2


@pytest.mark.parametrize("state", ["there", "refusing", "behind a dangling link"])
def test_a_source_that_is_still_there_or_cannot_be_reached_keeps_its_rows(job, tmp_path, monkeypatch, state):
    def refusing(store, path):
        if store.uri == str(job.source):
            raise StorageError("Permission denied.")
        return stat(store, path)

    job.source.mkdir()
    (job.source / "link").symlink_to(write(tmp_path / "disk/a.mp4").parent)
    job.run()
    before, stat = videos(job.lake), LocalStore.stat
    shutil.copytree(job.source, tmp_path / "copy")
    if state == "refusing":
        monkeypatch.setattr(LocalStore, "stat", refusing)
    if state == "behind a dangling link":
        shutil.rmtree(tmp_path / "disk")
    assert not job.run(tmp_path / "copy", prune=True).moved and not job.decoded
    assert before["link/a.mp4"] in (now := Lake(job.lake).read("videos").to_pylist()) and len(now) == 2


def test_a_file_that_was_seen_half_copied_still_counts_as_moved(job, tmp_path):
    data = write(job.source / "a.mp4").read_bytes()
    job.run()
    (first_id,), new = ids(job).values(), open_store(tmp_path / "new")
    new.write("a.mp4", data[:100])
    assert counts(job.run(new.uri, min_age="1h")) == {"deferred": 1}
    new.write("a.mp4", data)
    shutil.rmtree(job.source)
    assert counts(job.run(new.uri)) == {"skipped": 1} == counts(job.run(new.uri))
    assert ids(job) == {"new/a.mp4": first_id}
    command("forget", "a.mp4", "--lake", job.lake)
    assert not videos(job.lake)


@pytest.mark.soak
def test_a_kill_at_any_write_while_both_have_moved_is_finished_by_the_next_run(job, tmp_path, monkeypatch):
    def dying(store, path, data):
        if next(left) <= 0:
            raise KeyboardInterrupt
        write_file(store, path, data)

    write_scene(job.source / "a.mp4")
    job.run()
    first, before, write_file = job.lake, rows(job.lake, *PLACE, "summary_uri"), LocalStore.write
    footage = job.source.rename(tmp_path / "footage")
    for writes in itertools.count():
        job.lake, left = shutil.copytree(first, tmp_path / str(writes)), itertools.count(writes, -1)
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(LocalStore, "write", dying)
            job.run(footage)
            break
        assert counts(job.run(footage)) == {"skipped": 1} and rows(job.lake, *PLACE, "summary_uri") == before
        now = rows(job.lake)
        assert {row["uri"] for row in now["videos"] + now["highlights"]} == {f"{footage}/a.mp4"}
        assert all(Path(row["summary_uri"]).is_relative_to(job.lake) for row in now["summary_segments"])
    assert writes > 10


def test_a_lake_that_moves_to_a_folder_and_then_to_a_bucket_names_its_summaries_there(job, tmp_path, s3_bucket):
    write_scene(job.source / "a.mp4")
    job.run(report=True)
    before = rows(job.lake, "summary_uri")
    for place in (str(tmp_path / "moved"), f"{s3_bucket}/kept"):
        copy_files(job.lake, place)
        shutil.rmtree(job.lake)
        job.lake = place
        assert counts(job.run()) == {"skipped": 1} and not job.decoded and rows(place, "summary_uri") == before
        (uri,), store = set(Lake(place).read("summary_segments")["summary_uri"].to_pylist()), open_store(place)
        assert uri.startswith(f"{place}/") and store.stat(os.path.relpath(uri, place))
        assert f"<title>{Path(place).name} ".encode() in store.read("report/index.html")
