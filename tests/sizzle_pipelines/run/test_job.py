import shutil

import av
import pytest
from tests.jobs import CUES, counts
from tests.lakes import QUICK, contents, query, table_files, videos
from tests.media import write_scene
from threadpoolctl import threadpool_limits

from sizzle.errors import UsageError
from sizzle.lake.lake import Lake
from sizzle_pipelines import api
from sizzle_pipelines.cli.main import main
from sizzle_pipelines.run.publish import Batches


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
    assert [row["run_id"] == record.run_id for row in best] == [True, True, False]
    assert [row["start_s"] for row in best] == [3, pytest.approx(5.7, abs=0.2), 6]  # Sound alone has no cut.
    assert not any((job.lake / "staging").iterdir())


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


def test_a_long_run_publishes_as_it_goes(job, monkeypatch):
    for name in "ab":
        write_scene(job.source / f"{name}.mp4", 1, audio=None, seed=ord(name))
    seen, add = [], Batches.add
    monkeypatch.setattr(Batches, "add", lambda *given: (add(*given), seen.append(len(videos(job.lake)))))
    job.run(publish_every=0)
    assert seen == [0, 1] and len(videos(job.lake)) == 2


def test_the_run_record_holds_no_credentials(job):
    job.source.mkdir()
    job.run(ray_address="redis://user:hunter2@127.0.0.1:1")
    assert "hunter2" not in (text := next(job.lake.glob("runs/*")).read_text()) and "127.0.0.1:1" in text


def test_score_counts_videos_with_other_features_as_remaining(job):
    write_scene(job.source / "a.mp4", 1, audio=None)
    job.run()
    job.run(clip_s=2, max_runtime=0)
    assert counts(api.score(job.lake)) == {"remaining": 1}


def test_clean_removes_reels_once_they_are_no_longer_made(job):
    write_scene(job.source / "a.mp4", audio=None)
    for reels in (True, False):
        job.run(reels=reels)
        main(["clean", "--lake", str(job.lake)])
        assert len(list(job.lake.glob("reels/*"))) == reels


def test_analyse_refuses_a_folder_and_prompts_that_it_would_ignore(job):
    path = write_scene(job.source / "a.mp4", 1)
    with pytest.raises(UsageError, match="not one file"):
        api.analyse(job.source, **QUICK)
    with pytest.raises(UsageError, match="siglip2"):
        api.analyse(path, prompts="a goal", **QUICK)


def test_a_lake_from_before_shots_gets_them_only_when_asked_and_keeps_its_other_features(job):
    for name in ("a.mp4", "b.mp4"):
        write_scene(job.source / name, 12, (5.2, 9.3), seed=ord(name[0]))
    job.run(shots=False)
    lake = Lake(job.lake)
    lake.update_record(settings={key: value for key, value in lake.record.settings.items() if key != "shots"})
    features = {path: path.read_bytes() for path in job.lake.glob("features/*/*/*")}
    assert counts(job.run()) == {"skipped": 2} and not contents(job.lake)["shots"]

    job.run(job.source / "a.mp4", shots=True)
    assert job.decoded == [("a.mp4", 0, False)] and features == {path: path.read_bytes() for path in features}
    assert api.score(job.lake, max_highlights=3).processed == 2  # The other video still does without.
    shots = query(job.lake, "select shot_index, start_s from '@/shots/*.parquet' order by 1")
    assert [tuple(row.values()) for row in shots] == [(0, 0), (1, 5.2), (2, 9.3)]
    assert query(job.lake, "select start_s, end_s from '@/highlights/*.parquet' where name = 'a.mp4'") == [
        {"start_s": 5.2, "end_s": 9.3}
    ]
    assert counts(job.run()) == {"processed": 1, "skipped": 1}


def test_the_number_of_blas_threads_changes_no_feature_and_no_row(job, tmp_path):
    path = write_scene(job.source / "a.mp4", 6, (3, 6))
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            api.run(path, lake=tmp_path / str(threads), **QUICK)
    one, two = ([path.read_bytes() for path in sorted(tmp_path.glob(f"{n}/features/*/*/*"))] for n in "12")
    assert one == two != [] and contents(tmp_path / "1") == contents(tmp_path / "2")
