"""A lake that release 0.1.0 made, with labels and a champion, opens whole and decodes nothing again."""

import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tests.commands import command
from tests.jobs import counts
from tests.lakes import plain_reads, videos
from tests.released.make_lake import BUCKET
from tests.traces import files_holding

from sizzle.lake.location import open_store
from sizzle_pipelines import api

SOURCE = f"s3://{BUCKET}"
TABLES = ("clips", "highlights", "summary_segments", "words", "videos")
LABELLED = [*(f"{seed}.mp4" for seed in range(6)), "take.wav"]
# The release gave `other take.wav` the content id of `take.wav`. Only that mistake is put right by decoding.
HONEST = {"exclude": "other take.wav"}


@pytest.fixture
def job(job, tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "videos").rename(job.source)
    return job


@pytest.fixture
def bucket(job, s3_server):
    if BUCKET not in [each["Name"] for each in s3_server.client().list_buckets()["Buckets"]]:
        s3_server.client().create_bucket(Bucket=BUCKET)
    store = open_store(SOURCE)
    store.delete([entry.path for entry in store.list()])
    for path in job.source.iterdir():
        store.write(path.name, path.read_bytes())
    return store


def labelled(job):
    listed = command("labels", "list", "--lake", job.lake, "--json").json
    assert not listed["set_aside"]
    return {video["video"]: video["split"] for video in listed["videos"]}


def plain_rows(job, table, columns=None):
    by_arrow, by_duckdb = (rows.select(columns or rows.column_names) for rows in plain_reads(job.lake, table))
    assert len(by_arrow) == len(by_duckdb)
    return sorted(by_arrow.to_pylist(), key=str)


def as_if_moved(job, table):
    """The rows as the next run should leave them, since the lake was made in another folder."""
    rows = plain_rows(job, table)
    for row in rows if table == "summary_segments" else ():
        row["summary_uri"] = f"{job.lake}/summaries/{row['summary_uri'].rpartition('/summaries/')[2]}"
    return rows


def test_it_opens_whole_and_decodes_nothing(job, bucket):
    before = {table: as_if_moved(job, table) for table in TABLES}
    features = {path: path.read_bytes() for path in job.lake.glob("features/*/*/*")}
    assert all(before.values()) and len(labelled(job)) == 7
    status = command("status", "--lake", job.lake, "--json")
    assert status.json["videos"] == {"ok": 8, "failed": 1} and "hunter2" not in status.out

    assert counts(api.run(SOURCE, lake=job.lake, **HONEST)) == {"skipped": 8} and not job.decoded
    assert {table: plain_rows(job, table, list(rows[0])) for table, rows in before.items()} == before
    assert videos(job.lake)["1.mp4"]["defect"] == videos(job.lake)["1.mp4"]["error"] is not None
    assert not [path for path in job.lake.glob("runs/*") if "hunter2" in path.read_text()]
    command("clean", "--lake", job.lake)
    assert {path: path.read_bytes() for path in features} == features

    assert api.score(job.lake, max_highlights=19).processed == 8 and not job.decoded
    scores, earlier = (
        {(row["video_id"], row["clip_index"], row["model"]): row["score"] for row in rows}
        for rows in (plain_rows(job, "clips"), before["clips"])
    )
    assert scores == pytest.approx(earlier, abs=1e-5) and {model for *_, model in scores} == {"highlights/1"}
    assert command("train", "--epochs", 1, "--lake", job.lake, "--json").json["model"] == "highlights/2"


def test_of_two_files_that_were_given_one_id_the_labelled_one_keeps_it(job, bucket):
    earlier = videos(job.lake)
    assert earlier["take.wav"]["content_id"] == earlier["other take.wav"]["content_id"]
    assert counts(api.run(SOURCE, lake=job.lake)) == {"processed": 1, "skipped": 8}
    now = videos(job.lake)
    assert earlier["take.wav"]["content_id"] == now["take.wav"]["content_id"] != now["other take.wav"]["content_id"]
    assert sorted(labelled(job)) == LABELLED and counts(api.run(SOURCE, lake=job.lake)) == {"skipped": 9}


def test_a_renamed_object_keeps_its_features_and_labels(job, bucket):
    split = labelled(job)["5.mp4"]
    bucket.write("renamed.mp4", bucket.read("5.mp4"))
    bucket.delete(["5.mp4"])
    api.run(SOURCE, lake=job.lake, **HONEST)
    assert (
        labelled(job)["renamed.mp4"] == split and videos(job.lake)["5.mp4"]["status"] == "deleted" and not job.decoded
    )


@pytest.mark.soak
def test_its_bucket_moves_to_a_folder_with_the_ids_and_labels_of_what_was_hashed(job, bucket):
    api.run(SOURCE, lake=job.lake)
    before, splits = videos(job.lake), labelled(job)
    bucket.delete([entry.path for entry in bucket.list()])
    job.decoded.clear()
    api.run(job.source, lake=job.lake, max_failed=1)
    assert labelled(job) == splits and len(videos(job.lake)) == len(plain_rows(job, "videos")) and not job.decoded
    assert all(videos(job.lake)[name]["video_id"] == row["video_id"] for name, row in before.items())


def test_it_forgets_a_video_before_any_run_and_spares_another_that_was_given_the_same_id(job, bucket):
    goal = videos(job.lake)["0.mp4"]
    done = command("forget", "0.mp4", "take.wav", "--lake", job.lake, "--json").json
    assert [video["name"] for video in done["videos"]] == ["0.mp4", "take.wav"] and done["models"] == ["highlights/1"]
    assert not files_holding(job.lake, "What a goal", "0.mp4", "/take.wav")
    assert files_holding(job.lake, goal["video_id"]) == {"forgotten.parquet"}
    assert sorted(labelled(job)) == LABELLED[1:-1]
    assert api.run(SOURCE, lake=job.lake).passed_over == {"forgotten videos": 2}
    assert api.run(job.source / "0.mp4", lake=job.lake).passed_over == {"forgotten videos": 1}
    assert videos(job.lake)["other take.wav"]["status"] == "ok"


def test_local_files_are_hashed_once_and_then_known_when_renamed_but_not_when_edited(job):
    for path in job.lake.glob("videos/2*"):  # As if the release had read them from this folder.
        table = pq.read_table(path)
        rows = [
            row
            | {"source": str(job.source), "uri": str(job.source / row["name"])}
            | {"source_version": str((job.source / row["name"]).stat().st_mtime_ns)}
            for row in table.to_pylist()
        ]
        pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
    (job.source / "other take.wav").rename(job.source / "edit")
    chosen = {"exclude": ["0.mp4", "1.mp4"]}  # The versions of their subtitles were ETags too.
    assert counts(api.run(job.source, lake=job.lake, **chosen)) == {"skipped": 6}
    (job.source / "5.mp4").rename(job.source / "renamed.mp4")
    api.run(job.source, lake=job.lake, **chosen)
    assert "renamed.mp4" in labelled(job) and not job.decoded
    (job.source / "edit").rename(job.source / "edited.wav")
    (job.source / "take.wav").unlink()
    api.run(job.source, lake=job.lake, prune=True, **chosen)
    assert [name for name, *_ in job.decoded] == ["edited.wav"] and "edited.wav" not in labelled(job)


def test_it_takes_a_topic_and_loses_nothing(job, tmp_path):
    before, splits = {table: as_if_moved(job, table) for table in TABLES[:-1]}, labelled(job)
    api.add_topic(job.lake, "said", ["a goal"], within="speech")
    (tmp_path / "labels.csv").write_text("video,start_s,end_s,topic\n0.mp4,0,3,said\n")
    command("labels", "add", tmp_path / "labels.csv", "--lake", job.lake)
    (tmp_path / "empty").mkdir()
    assert counts(api.run(tmp_path / "empty", lake=job.lake)) == {"processed": 8}
    assert {(row["name"], row["topic"]) for row in plain_rows(job, "topic_highlights")} == {("0.mp4", "said")}
    assert {table: plain_rows(job, table) for table in before} == before and labelled(job) == splits


def test_what_it_lost_before_the_upgrade_is_rebuilt_and_tables_that_it_never_had_are_no_loss(job, bucket):
    before, columns = videos(job.lake), ["video_id", "clip_index"]
    clips = plain_rows(job, "clips", columns)
    min(job.lake.glob("clips/2*")).unlink()
    min(job.lake.glob("videos/2*")).write_bytes(b"")
    told = command("run", SOURCE, "--exclude", "other take.wav", "--retry-failed", "--lake", job.lake, expect=3).err
    assert "/clips/" in told and "/shots/" not in told
    assert plain_rows(job, "clips", columns) == clips and sorted(labelled(job)) == LABELLED
    assert videos(job.lake)["0.mp4"]["content_id"] == before["0.mp4"]["content_id"] and not job.decoded
