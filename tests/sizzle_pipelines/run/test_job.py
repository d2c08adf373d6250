import json
import os
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from tests.lakes import QUICK, contents, query, table_files, videos
from tests.media import write_scene

from sizzle.encoders import resnet18
from sizzle.errors import SizzleError, StorageError, UsageError
from sizzle.lake.lake import Lake
from sizzle.lake.local import LocalStore
from sizzle.scoring import Scorer
from sizzle_pipelines import api
from sizzle_pipelines.cli.main import main
from sizzle_pipelines.gates import GateError
from sizzle_pipelines.run.ledger import Ledger
from sizzle_pipelines.run.staging import Staging

CUES = "1\n00:00:06,200 --> 00:00:08,000\n{}\n"


def counts(record):
    return {
        name: count
        for name in ("processed", "skipped", "failed", "deferred", "remaining")
        if (count := getattr(record, name))
    }


def age(path, days):
    os.utime(path, (path.stat().st_mtime - days * 86_400,) * 2)


def test_only_new_and_changed_files_are_processed_and_leave_no_old_rows(job):
    write_scene(job.source / "same.mp4", audio=None)
    write_scene(job.source / "changed.mp4", 24, (15, 18))
    job.run()
    before = table_files(job.lake)
    assert counts(job.run()) == {"skipped": 2} and not job.decoded and table_files(job.lake) == before

    write_scene(job.source / "changed.mp4", 6, (3, 6), audio=None)
    write_scene(job.source / "new.wav", video=None, audio="pcm_s16le")
    record = job.run()
    assert counts(record) == {"processed": 2, "skipped": 1}
    assert {name for name, *_ in job.decoded} == {"changed.mp4", "new.wav"}
    changed = f"where video_id = '{videos(job.lake)['changed.mp4']['video_id']}'"
    for folder, rows in {
        "clips": 2,
        "summary_segments": 0,
        "features/visual/*": 2,
        "features/audio/*": 0,
        "features/perceptual/*": 0,
    }.items():
        assert len(query(job.lake, f"select 1 from '@/{folder}/*.parquet' {changed}")) == rows
    best = query(job.lake, "select name, start_s, run_id from '@/highlights/*.parquet' where rank = 1 order by name")
    assert [(row["start_s"], row["run_id"] == record.run_id) for row in best] == [(3, True), (6, True), (6, False)]
    assert not any((job.lake / "staging").rglob("*/*"))


def test_new_subtitles_redo_only_words_and_bad_ones_cost_only_themselves(job):
    write_scene(job.source / "a.mp4")
    job.run()
    (job.source / "a.en.srt").write_text(CUES.format("Goal!"))
    job.run()
    assert job.decoded == [("a.mp4", 0, False)]
    assert query(job.lake, "select text from '@/highlights/*.parquet'") == [{"text": "Goal!"}]
    (job.source / "a.en.srt").write_text("not subtitles")
    assert job.run().exit_code == 0
    assert videos(job.lake)["a.mp4"]["status"] == "ok" and "subtitles" in videos(job.lake)["a.mp4"]["error"]


def test_a_renamed_file_is_not_decoded_and_replaces_its_rows(job):
    write_scene(job.source / "old.mp4")
    job.run()
    (job.source / "old.mp4").rename(job.source / "new.mp4")
    assert counts(job.run()) == {"processed": 1} and not job.decoded
    assert {name: row["status"] for name, row in videos(job.lake).items()} == {"old.mp4": "deleted", "new.mp4": "ok"}
    assert query(job.lake, "select name from '@/highlights/*.parquet'") == [{"name": "new.mp4"}]
    assert len(list(job.lake.glob("features/visual/*/*"))) == 1


def test_a_bad_file_is_not_retried_until_asked_but_a_storage_error_is(job, monkeypatch):
    write_scene(job.source / "locked.mp4", audio=None)
    (job.source / "bad.mp4").write_text("<html>")
    real_open = LocalStore.open

    def refusing(store, entry):
        if entry.path == "locked.mp4":
            raise StorageError("Permission denied.")
        return real_open(store, entry)

    with monkeypatch.context() as patch:
        patch.setattr(LocalStore, "open", refusing)
        assert (job.run().exit_code, job.run(max_failed=1).exit_code) == (3, 0)
    assert counts(job.run()) == {"processed": 1, "skipped": 1}
    assert counts(job.run(retry_failed=True)) == {"failed": 1, "skipped": 1}


def test_young_and_changing_files_are_deferred_and_keep_their_old_rows(job, monkeypatch):
    path = write_scene(job.source / "a.mp4", audio=None)
    assert counts(job.run(min_age="10m")) == {"deferred": 1} and videos(job.lake)["a.mp4"]["status"] == "deferred"
    job.run()
    highlights, embed = contents(job.lake)["highlights"], resnet18.ENCODER.embed
    age(path, 1)
    with monkeypatch.context() as patch:
        patch.setattr(
            resnet18, "ENCODER", replace(resnet18.ENCODER, embed=lambda *given: (age(path, 1), embed(*given))[1])
        )
        assert counts(job.run()) == {"deferred": 1}
    assert contents(job.lake)["highlights"] == highlights != []
    assert counts(job.run()) == {"processed": 1} and videos(job.lake)["a.mp4"]["error"] is None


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
    assert set(usable["name"].to_pylist()) == {"stays.mp4", "labelled.mp4", "elsewhere.mp4"}
    assert {path.stem for path in job.lake.glob("features/visual/*/*")} == set(usable["video_id"].to_pylist())


def test_a_lake_inside_its_source_is_not_read_as_input(job):
    write_scene(job.source / "a.mp4")
    for expected in ({"processed": 1}, {"skipped": 1}):
        assert counts(api.run(job.source, lake=job.source / "lake", **QUICK)) == expected
    assert list(job.source.glob("lake/summaries/*/*.mp3"))


def test_extract_then_score_equals_run_and_equals_analyse(job, tmp_path):
    path = write_scene(job.source / "a.mp4", 20, (9, 12))
    job.extract()
    assert not contents(job.lake)["clips"]
    api.score(job.lake)
    api.run(path, lake=tmp_path / "whole", **QUICK)
    assert (tables := contents(job.lake)) == contents(tmp_path / "whole")

    analysis = api.analyse(path, lake=job.lake)
    assert analysis.clips["score"].to_pylist() == pytest.approx([row["score"] for row in tables["clips"]], abs=1e-6)
    assert [each.start_s for each in analysis.highlights] == [9]
    with av.open(analysis.write_summary(tmp_path / "summary.mp3")) as container:
        assert container.duration / 1e6 == pytest.approx(
            sum(row["end_s"] - row["start_s"] for row in tables["summary_segments"]), abs=0.1
        )


def test_scoring_needs_the_source_only_for_a_new_summary(job):
    write_scene(job.source / "a.mp4", 30, (9, 18))
    job.run()
    shutil.rmtree(job.source)
    assert counts(api.score(job.lake)) == {"skipped": 1}
    assert counts(api.score(job.lake, highlight_share=0.3)) == {"processed": 1}
    assert [(row["start_s"], row["end_s"]) for row in contents(job.lake)["highlights"]] == [(9, 18)]
    segments = contents(job.lake)["summary_segments"]
    assert counts(api.score(job.lake, summary_rates=[2])) == {"deferred": 1}
    assert contents(job.lake)["summary_segments"] == segments


def test_a_new_encoder_setting_supersedes_features_and_clean_removes_them(job):
    write_scene(job.source / "a.mp4", audio=None)
    job.run()
    job.run(clip_s=2)
    assert len(contents(job.lake)["clips"]) == 6 and len(list(job.lake.glob("features/visual/*/*"))) == 2
    assert Lake(job.lake).record.settings["clip_s"] == 2
    main(["clean", "--lake", str(job.lake)])
    assert [path.parent.name for path in job.lake.glob("features/visual/*/*")] == [Lake(job.lake).spaces.visual]


def test_an_interrupted_video_goes_on_where_it_stopped(job, monkeypatch):
    write_scene(job.source / "a.mp4", 70, audio=None)
    write = Staging.write_window

    def interrupted(staging, features):
        if features.index == 2:
            raise KeyboardInterrupt
        write(staging, features)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Staging, "write_window", interrupted)
        job.run()
    assert job.run().decoded_s == 10 and len(contents(job.lake)["clips"]) == 24
    assert [json.loads(path.read_text())["status"] for path in sorted(job.lake.glob("runs/*"))] == [
        "interrupted",
        "done",
    ]


def test_a_long_run_publishes_as_it_goes(job, monkeypatch):
    for name in "ab":
        write_scene(job.source / f"{name}.mp4", 1, audio=None, seed=ord(name))
    seen, add = [], Ledger.add
    monkeypatch.setattr(Ledger, "add", lambda *given: (add(*given), seen.append(len(videos(job.lake)))))
    job.run(publish_every=0)
    assert 1 in seen and seen[-1] == 2


def test_features_with_nan_set_their_video_aside(job, monkeypatch):
    write_scene(job.source / "good.mp4", audio=None)
    write_scene(job.source / "nan.mp4", 3, audio=None)
    embed = resnet18.ENCODER.embed

    def broken(network, window):
        return {"embedding": embed(network, window)["embedding"] * (np.nan if window.end_s < 4 else 1)}

    monkeypatch.setattr(resnet18, "ENCODER", replace(resnet18.ENCODER, embed=broken))
    record = job.run()
    assert counts(record) == {"processed": 1, "failed": 1} and record.gates == {"features": False, "tables": True}
    assert "finite" in videos(job.lake)["nan.mp4"]["error"] and len(list(job.lake.glob("features/visual/*/*"))) == 1


def test_collapsed_scores_are_not_published(job, monkeypatch):
    write_scene(job.source / "a.mp4", audio=None)
    job.run()
    before, score = table_files(job.lake), Scorer.score
    monkeypatch.setattr(Scorer, "score", lambda *given: replace(score(*given), scores=np.full(4, 0.5)))
    with pytest.raises(GateError, match="collapsed"):
        api.score(job.lake, max_highlights=3)
    assert table_files(job.lake) == before


def test_missing_weights_stop_the_run_before_any_work_and_are_not_remembered(job, tmp_path, monkeypatch):
    write_scene(job.source / "a.mp4", 1)
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "cache"))
    with pytest.raises(SizzleError, match="weights add r3d34"):
        job.run(visual_encoder="r3d34")
    assert not job.decoded and Lake(job.lake).record.settings == {}


def test_the_run_record_holds_no_credentials(job):
    job.source.mkdir()
    job.run(ray_address="redis://user:hunter2@127.0.0.1:1")
    assert "hunter2" not in (text := next(job.lake.glob("runs/*")).read_text()) and "127.0.0.1:1" in text


def test_a_source_in_the_lake_is_refused(job):
    with pytest.raises(UsageError, match="folder of its own"):
        job.run(job.lake / "summaries")
