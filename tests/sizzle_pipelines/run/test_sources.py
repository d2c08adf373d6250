import os
import shutil

import pytest
from tests.jobs import CUES, age, counts
from tests.lakes import QUICK, contents, query, videos
from tests.media import write_scene

from sizzle.errors import StorageError, UsageError
from sizzle.lake.lake import Lake
from sizzle_pipelines import api
from sizzle_pipelines.cli.main import main

pytestmark = pytest.mark.usefixtures("without_gates")


def test_a_renamed_file_is_not_decoded_and_replaces_its_rows(job):
    write_scene(job.source / "old.mp4")
    job.run()
    (job.source / "old.mp4").rename(job.source / "new.mp4")
    assert counts(job.run()) == {"processed": 1} and not job.decoded
    assert {name: row["status"] for name, row in videos(job.lake).items()} == {"old.mp4": "deleted", "new.mp4": "ok"}
    assert query(job.lake, "select name from '@/highlights/*.parquet'") == [{"name": "new.mp4"}]
    assert len(list(job.lake.glob("features/visual/*/*"))) == 1


def test_filters_bound_the_work_and_the_newest_goes_first(job):
    for days, name in enumerate(["b/new.mp4", "a.MP4", "raw/c.mp4", "b/old.mp4"]):
        age(write_scene(job.source / name, 1, audio=None), days)
    for name in ("._a.mp4", ".trash/x.mp4", "GL01.LRV", "photo.jpg", "list.m3u8", "notes.txt"):
        (job.source / name).parent.mkdir(exist_ok=True)
        (job.source / name).touch()

    def planned(**settings):
        return [uri.rpartition("source/")[2] for uri in job.run(dry_run=True, **settings).planned["process"]]

    assert planned() == ["b/new.mp4", "a.MP4", "raw/c.mp4", "b/old.mp4"]
    assert planned(since="36h") == ["b/new.mp4", "a.MP4"] == planned(include="*.mp4", exclude=["raw", "old.*"])
    assert planned(include="b/*") == ["b/new.mp4", "b/old.mp4"]
    assert not job.lake.exists()
    record = job.run(max_runtime=0)
    assert counts(record) == {"remaining": 4}
    assert record.passed_over == {"hidden files": 2, "camera proxies": 1, "photos": 1, "playlists": 1, "other files": 1}


def test_pruning_spares_other_sources_empty_sources_and_labelled_features(job, tmp_path):
    for seed, name in enumerate(["source/stays.mp4", "source/goes.mp4", "source/labelled.mp4", "other/elsewhere.mp4"]):
        write_scene(tmp_path / name, seed=seed, audio=None)
    job.run(job.source, tmp_path / "other")
    (tmp_path / "labels.csv").write_text("video,start_s,end_s\nlabelled.mp4,6,9\n")
    assert main(["labels", "add", str(tmp_path / "labels.csv"), "--lake", str(job.lake)]) == 0
    for name in ("source/goes.mp4", "source/labelled.mp4", "other/elsewhere.mp4"):
        (tmp_path / name).unlink()
    assert job.run().pruned == 0 == job.run(tmp_path / "other", prune=True).pruned
    with pytest.raises(StorageError, match="does not exist"):
        job.run(tmp_path / "unmounted", prune=True)
    assert job.run(prune=True).pruned == 2
    assert {row["name"] for row in contents(job.lake)["highlights"]} == {"stays.mp4", "elsewhere.mp4"}
    assert main(["clean", "--lake", str(job.lake)]) == 0
    usable = Lake(job.lake).usable_videos()
    job.run(subtitle_language="de")  # Another space of words.
    assert Lake(job.lake).features.read(videos(job.lake)["labelled.mp4"]).visual is not None
    assert set(usable["name"].to_pylist()) == {"stays.mp4", "labelled.mp4", "elsewhere.mp4"}
    assert {path.stem for path in job.lake.glob("features/visual/*/*")} == set(usable["video_id"].to_pylist())


def test_a_lake_inside_its_source_is_not_read_as_input(job):
    write_scene(job.source / "a.mp4")
    for expected in ({"processed": 1}, {"skipped": 1}):
        assert counts(api.run(job.source, lake=job.source / "lake", **QUICK)) == expected
    assert list(job.source.glob("lake/summaries/*/*.mp3"))


def test_a_source_in_the_lake_is_refused(job):
    with pytest.raises(UsageError, match="folder of its own"):
        job.run(job.lake / "summaries")


def statuses(job):
    return {name: row["status"] for name, row in videos(job.lake).items()}


def test_a_file_is_one_video_through_a_folder_and_through_its_parent(job):
    for seed, name in enumerate(["day/a.mp4", "day/goes.mp4", "named.bin"]):
        write_scene(job.source / name, 1, audio=None, seed=seed, format="mp4")
    (job.source / "day/a.srt").write_text(CUES.format("Goal!"))
    job.run(job.source / "day", job.source / "named.bin")
    (job.source / "day/goes.mp4").unlink()
    assert job.run(prune=True, exclude="day").pruned == 0
    assert counts(job.run(prune=True)) == {"skipped": 1}
    assert statuses(job) == {"a.mp4": "ok", "goes.mp4": "deleted", "named.bin": "ok"}


def test_a_move_that_empties_a_source_is_a_rename_but_an_empty_source_loses_nothing_to_a_copy(job, tmp_path):
    inbox = tmp_path / "inbox"
    write_scene(inbox / "moved.mp4", 1, audio=None)
    shutil.copy2(write_scene(job.source / "copy.mp4", 2, audio=None), inbox / "original.mp4")
    job.run(inbox, job.source)
    (inbox / "moved.mp4").rename(job.source / "arrived.mp4")
    (inbox / "original.mp4").unlink()
    job.run(inbox, job.source, clip_s=2, prune=True)
    assert statuses(job) == {"moved.mp4": "deleted", "arrived.mp4": "ok", "copy.mp4": "ok", "original.mp4": "ok"}


def test_since_loses_neither_a_renamed_file_nor_a_deferred_one(job):
    age(write_scene(job.source / "old.mp4", 1, audio=None), 30)
    age(write_scene(job.source / "waiting.mp4", 2, audio=None), 2)
    assert counts(job.run(min_age="3d")) == {"processed": 1, "deferred": 1}
    (job.source / "old.mp4").rename(job.source / "new.mp4")
    job.run(since="1d", prune=True)
    assert statuses(job) == {"old.mp4": "deleted", "new.mp4": "ok", "waiting.mp4": "ok"}
    assert {name for name, *_ in job.decoded} == {"waiting.mp4"}


def test_files_that_swap_names_swap_rows_and_keep_no_features_of_the_other(job):
    loud, mute = write_scene(job.source / "a.mp4", 6, (3, 6)), write_scene(job.source / "b.mp4", 3, audio=None)
    job.run()
    spare = loud.rename(job.source / "spare")
    mute.rename(loud)
    spare.rename(mute)
    assert counts(job.run()) == {"processed": 2}
    rows = videos(job.lake)
    assert [rows[name]["has_audio"] for name in ("a.mp4", "b.mp4")] == [False, True]
    assert [path.stem for path in job.lake.glob("features/audio/*/*")] == [rows["b.mp4"]["video_id"]]


def test_a_file_called_lake_json_or_a_date_in_the_future_holds_back_no_video(job):
    age(write_scene(job.source / "trip/lake.mp4", 1, audio=None), -400)
    (job.source / "trip/lake.json").write_text("{}")
    assert len(job.run(dry_run=True, min_age="10m").planned["process"]) == 1


def test_another_lake_in_the_source_is_passed_over(job):
    job.source.mkdir()
    api.run(job.source, lake=job.source / "other", **QUICK)
    write_scene(job.source / "other/reels/a.mp4", 1, audio=None)
    assert job.run(dry_run=True).planned["process"] == []


def test_no_source_or_one_whose_name_is_not_utf8_is_refused(job):
    with pytest.raises(UsageError, match="at least one source"):
        api.run(lake=job.lake)
    with pytest.raises(UsageError, match="not UTF-8"):
        job.run(job.source / os.fsdecode(b"caf\xe9.mp4"))
    assert not job.lake.exists()
