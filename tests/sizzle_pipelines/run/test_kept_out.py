"""Which videos `sizzle forget` takes, and how they stay out of later runs."""

import os
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from tests.commands import command
from tests.jobs import CUES, age, counts
from tests.lakes import copy_files, videos
from tests.media import write_scene
from tests.traces import files_holding

from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle_pipelines.forgetting.mentions import Mentions
from sizzle_pipelines.run import kept_out, publish

pytestmark = pytest.mark.usefixtures("without_gates")
OUT = {"forgotten videos": 1}


def write(path, seed=0):
    """Uncompressed, so all have one size."""
    return write_scene(path, 1, audio=None, seed=seed, video="rawvideo", size=(32, 32), rate=3)


def forget(job, *arguments, expect=0):
    return command("forget", *arguments, "--lake", job.lake, "--json", expect=expect).json


def label(job, name):
    (path := job.source.parent / "labels.csv").write_text(f"video,start_s,end_s\n{name},0,1\n")
    command("labels", "add", path, "--lake", job.lake)


def test_it_stays_out_under_any_name_until_it_is_let_back_and_other_content_comes_in(job, monkeypatch, s3_bucket):
    path, hashed, hash_of = write(job.source / "secret.avi"), [], kept_out.hash_of
    monkeypatch.setattr(kept_out, "hash_of", lambda file: hashed.append(file.name) or hash_of(file))
    job.run()
    forget(job, "secret.avi")
    assert job.run(redo=True, retry_failed=True).passed_over == OUT and not hashed
    os.utime(path := path.rename(job.source / "renamed.avi"))
    assert job.run(dry_run=True).planned["keep out"] == [str(path)]
    hashed.clear()
    copy_files(job.source, s3_bucket)
    for source in [job.source, s3_bucket] * 2:
        assert job.run(source).passed_over == OUT and not videos(job.lake)
    assert hashed == ["renamed.avi"] * 2 and not files_holding(job.lake, "secret", "renamed")

    write(job.source / "secret.avi", 1)
    assert counts(job.run()) == {"processed": 1} and len(forget(job, "--list")["videos"]) == 3
    assert "no forgotten video" in forget(job, "--let-back", "renamed", expect=2)["error"]
    assert len(forget(job, "--let-back", "renamed.avi")["videos"]) == 3 and not forget(job, "--list")["videos"]
    assert counts(job.run()) == {"processed": 1, "skipped": 1}


def test_a_file_that_failed_was_arriving_or_has_changed_stays_out_too(job):
    data = write(job.source / "changed.avi").read_bytes()
    (job.source / "bad.avi").write_text("not a video")
    job.run(max_failed=1)
    (job.source / "arriving.avi").write_bytes(data[:100])
    job.run(min_age="1h")
    write(job.source / "changed.avi", 1)
    forget(job, "*.avi")
    write(job.source / "arriving.avi", 2)
    for name in ("bad.avi", "changed.avi"):
        os.utime((job.source / name).rename(job.source / f"2 {name}"))
    (job.source / "copy.avi").write_bytes(data[:200])
    assert counts(job.run(min_age="1h")) == {"deferred": 1}
    (job.source / "copy.avi").write_bytes(data)
    assert job.run().passed_over == {"forgotten videos": 4} and not files_holding(job.lake, ".avi")


def test_a_file_that_cannot_be_told_from_a_forgotten_one_waits(job, monkeypatch):
    path = write(job.source / "a.avi")
    job.run()
    forget(job, "a.avi")
    path.rename(job.source / "b.avi")
    monkeypatch.setattr(kept_out, "hash_of", lambda _: None)
    assert counts(job.run()) == {"deferred": 1} and not job.decoded


def test_what_is_mistyped_or_ambiguous_forgets_nothing(job, monkeypatch):
    for seed, name in enumerate(["a/take [1].avi", "b/take [1].avi", "a/caf\u00e9.avi", "a/old.avi"]):
        write(job.source / name, seed)
    sources = job.source / "a", job.source / "b"
    job.run(*sources)
    (job.source / "a/old.avi").rename(job.source / "a/new.avi")
    job.run(*sources)
    before = Lake(job.lake).read("videos")
    for arguments, told in {
        ("new.avi", "nwe.avi"): "Did you mean 'new.avi'?",
        ("take [1].avi",): "names 2 videos",
        ("old.avi",): "has been renamed",
        ("ne?.avi",): "no video",
        ("*.mp4",): "no video",
        ("*source*",): "no video",
        ("",): "no video",
        (): "Name the videos",
        ("--older-than", "0"): "90d",
        ("--older-than", "0m"): "90d",
        ("--older-than", ""): "90d",
        ("nwe.avi", "--older-than", "0s"): "no video",
        ("new.avi", "--list"): "takes no videos",
    }.items():
        assert told in forget(job, *arguments, expect=2)["error"]
    with Publisher(Lake(job.lake)):
        forget(job, "new.avi", expect=4)
    assert Lake(job.lake).read("videos") == before
    monkeypatch.chdir(job.source)
    assert len(forget(job, "a/*", "--dry-run")["videos"]) == 4
    forget(job, "./b/take [1].avi", "cafe\u0301.avi", videos(job.lake)["new.avi"]["video_id"])
    assert Lake(job.lake).read("videos")["uri"].to_pylist() == [str(job.source / "a/take [1].avi")]


def test_retention_goes_by_arrival_and_what_it_took_does_not_return(job, monkeypatch):
    for seed, name in enumerate(["old.avi", "replaced.avi"]):
        age(write(job.source / name, seed), 400)
    with monkeypatch.context() as patch:
        patch.setattr(publish, "datetime", SimpleNamespace(now=lambda zone: datetime.now(zone) - timedelta(days=100)))
        job.run()
    age(write(job.source / "late delivery.avi", 2), 400)
    write(job.source / "replaced.avi", 3)
    job.run()
    assert not forget(job, "--older-than", "1y")["videos"] and not forget(job, "late*", "--older-than", "90d")["videos"]
    assert [video["name"] for video in forget(job, "--older-than", "90d")["videos"]] == ["old.avi"]
    record = job.run()
    assert counts(record) == {"skipped": 2} and record.passed_over == OUT
    assert not forget(job, "--older-than", "90d")["videos"]
    assert [video["reason"] for video in forget(job, "--let-back", "*")["videos"]] == ["retention"]


@pytest.mark.parametrize("then", ["clean", "prune", "forget"])
def test_a_pruned_video_keeps_its_words_only_while_it_has_labels(job, then):
    write(job.source / "stays.avi")
    write_scene(job.source / "goes.mp4", 9, audio=None).with_suffix(".srt").write_text(CUES.format("Zanzibar"))
    job.run()
    label(job, "goes.mp4")
    (job.source / "goes.mp4").unlink()
    job.run(prune=True)
    command("clean", "--lake", job.lake)
    assert files_holding(job.lake, "Zanzibar")
    command("labels", "remove", "--all", "--lake", job.lake)
    if then == "prune":
        job.run(prune=True)
    else:
        command(then, *["goes.mp4"] * (then == "forget"), "--lake", job.lake)
    assert not files_holding(job.lake, "Zanzibar") and len(Lake(job.lake).usable_videos()) == 1


def test_a_run_record_loses_only_what_is_about_the_video():
    mentions = Mentions(["day/1.mp4", "done"], ["0123456789abcdef0123"], kept_uris={"/other/1.mp4"})
    kept = [{"uri": uri, "error": "Bad."} for uri in ("/in/day/11.mp4", "/other/1.mp4", "/in/1.mp4x")]
    record = {
        "status": "done",
        "sources": ["/in", "/in/done"],
        "settings": {"include": ["1.*", "*.mov"]},
        "failures": [{"uri": "s3://earlier/day/1.mp4", "error": "It starts 'Dear'."}, *kept],
        "exports": ["/out/1-0123456789-0-9.mp4", "/out/clips.csv"],
        "not_exported": {"/in/day/1.mp4": "Gone.", "/in/2.mp4": "Gone."},
    }
    gone = "(forgotten)"
    assert mentions.taken_from(record) == {
        "status": "done",
        "sources": ["/in", gone],
        "settings": {"include": [gone, "*.mov"]},
        "failures": [{"uri": gone, "error": gone}, *kept],
        "exports": [gone, "/out/clips.csv"],
        "not_exported": {gone: gone, "/in/2.mp4": "Gone."},
    }
