import errno
import io
import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from tests.jobs import age, counts
from tests.lakes import contents, table_files, videos
from tests.media import write_scene

from sizzle.encoders import resnet18
from sizzle.errors import SizzleError, StorageError
from sizzle.ingest import rendering
from sizzle.ingest.staging import Staging
from sizzle.lake.lake import Lake
from sizzle.lake.local import LocalStore
from sizzle.scoring import Scorer
from sizzle_pipelines import api
from sizzle_pipelines.gates.checks import GateError
from sizzle_pipelines.run import record as run_record
from sizzle_pipelines.run.executor import InProcess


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
    highlights, prepare = contents(job.lake)["highlights"], resnet18.ENCODER.prepare
    write_scene(path, audio=None, seed=1)
    with monkeypatch.context() as patch:
        patch.setattr(
            resnet18, "ENCODER", replace(resnet18.ENCODER, prepare=lambda window: (age(path, 1), prepare(window))[1])
        )
        assert counts(job.run()) == {"deferred": 1}
    assert contents(job.lake)["highlights"] == highlights != []
    assert counts(job.run()) == {"processed": 1} and videos(job.lake)["a.mp4"]["error"] is None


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


def test_features_with_nan_set_their_video_aside(job, monkeypatch):
    write_scene(job.source / "good.mp4", audio=None)
    write_scene(job.source / "nan.mp4", 3, audio=None)
    pool = resnet18.ENCODER.pool

    def broken(outputs, prepared):
        return {"embedding": pool(outputs, prepared)["embedding"] * (np.nan if len(prepared["shown"]) == 1 else 1)}

    monkeypatch.setattr(resnet18, "ENCODER", replace(resnet18.ENCODER, pool=broken))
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


def test_a_disk_error_in_the_first_read_is_tried_again(job, monkeypatch):
    write_scene(job.source / "a.mp4", 1, audio=None)

    class Failing(io.FileIO):
        def read(self, size):
            if size > 1 << 20:  # As hashing reads.
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return super().read(size)

    with monkeypatch.context() as patch:
        patch.setattr(LocalStore, "open", lambda store, entry: Failing(store.uri_of(entry.path)))
        assert counts(job.run()) == {"failed": 1}
    assert counts(job.run()) == {"processed": 1}


def test_a_broken_model_or_a_full_temporary_folder_fails_the_run_and_not_its_videos(job, monkeypatch):
    write_scene(job.source / "a.mp4")

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(SizzleError, match="cannot be loaded"):
        patch.setattr(Scorer, "with_models", lambda *_: json.loads("{"))
        job.run()
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="is full"):
        patch.setattr(rendering, "write_mp3", full)
        job.run()
    assert counts(job.run()) == {"processed": 1} and not job.decoded


def test_a_video_with_rows_recovers_from_features_with_nan(job, monkeypatch):
    write_scene(job.source / "a.mp4", 4, audio=None)
    job.run()
    pool = resnet18.ENCODER.pool
    broken = replace(resnet18.ENCODER, pool=lambda *given: {"embedding": pool(*given)["embedding"] * np.nan})
    with monkeypatch.context() as patch:
        patch.setattr(resnet18, "ENCODER", broken)
        assert counts(job.run(clip_s=1)) == {"failed": 1} and len(contents(job.lake)["clips"]) == 2
    assert counts(job.run()) == {"processed": 1} and len(contents(job.lake)["clips"]) == 4


def test_a_setback_adds_to_what_else_is_wrong_and_goes_when_scoring_succeeds(job, tmp_path):
    write_scene(job.source / "a.mp4")
    (job.source / "a.srt").write_text("not subtitles")
    job.run()
    remark = videos(job.lake)["a.mp4"]["error"]
    job.source.rename(tmp_path / "away")
    for _ in range(2):
        assert counts(api.score(job.lake, summary_rates=[2])) == {"deferred": 1}
    assert (error := videos(job.lake)["a.mp4"]["error"]).startswith(remark) and error.count("is gone") == 1
    (tmp_path / "away").rename(job.source)
    api.score(job.lake)
    assert videos(job.lake)["a.mp4"]["error"] == remark


def test_retry_failed_makes_lost_features_again(job):
    write_scene(job.source / "a.mp4", 1, audio=None)
    job.run()
    assert counts(job.run(retry_failed=True)) == {"skipped": 1}
    shutil.rmtree(job.lake / "features/visual")
    assert counts(job.run(retry_failed=True)) == {"processed": 1} and list(job.lake.glob("features/visual/*/*"))


def test_deferred_videos_crowd_no_failure_out_of_the_record(job, monkeypatch):
    monkeypatch.setattr(run_record, "MAX_FAILURES_LISTED", 1)
    job.source.mkdir()
    for name in ("young.mp4", "younger.mp4", "bad.mp4"):
        (job.source / name).touch()
    age(job.source / "bad.mp4", 1)
    assert [each["status"] for each in job.run(min_age="1h").failures] == ["deferred", "failed"]


def test_a_video_whose_answer_is_lost_is_finished_in_the_same_run(job, monkeypatch):
    write_scene(job.source / "a.mp4", audio=None)
    extract = InProcess.extract
    monkeypatch.setattr(InProcess, "extract", lambda *given: list(extract(*given))[:0])
    assert counts(job.run()) == {"processed": 1} and len(job.decoded) == 1
