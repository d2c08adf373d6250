"""`run --redo`."""

import shutil

import pyarrow as pa
import pytest
from tests.commands import command
from tests.jobs import CUES, counts
from tests.lakes import contents, videos
from tests.media import write_scene

from sizzle.labels.store import stored_labels
from sizzle.lake.features import FeatureStore
from sizzle.lake.lake import Lake
from sizzle.search.opening import open_index


@pytest.fixture
def job(job, without_gates):
    """Two videos whose stored words are wrong, as an earlier release may have left them."""
    for name in "ab":
        write_scene(job.source / f"{name}.mp4", 9, audio=None, seed=ord(name))
        (job.source / f"{name}.srt").write_text(CUES.format("Goal!"))
    job.extract()
    features = Lake(job.lake).features
    for video in videos(job.lake).values():
        words, stamp = features.table("words", video["video_id"])
        misread = [row | {"written": "Coal!"} for row in words.to_pylist()]
        features.write("words", video["video_id"], pa.Table.from_pylist(misread, words.schema), stamp)
    shutil.rmtree(job.lake / "index")
    job.run()
    return job


def said(job):
    """By name: in the `words` table, and in the search index."""
    index, rows = open_index(Lake(job.lake)), videos(job.lake)
    words = {row["video_id"]: row["written"].strip() for row in contents(job.lake)["words"]}
    return {
        name: {words[row["video_id"]], index.said(index.entry_of(row["video_id"]), 0, 9)} for name, row in rows.items()
    }


def test_it_replaces_features_and_words_of_the_chosen_videos_and_keeps_what_they_are_known_by(job, tmp_path):
    (tmp_path / "labels.csv").write_text("video,start_s,end_s\na.mp4,6,9\n")
    command("labels", "add", tmp_path / "labels.csv", "--lake", job.lake)
    before, labels = videos(job.lake), stored_labels(Lake(job.lake))
    assert counts(job.run(redo=True, include="a.mp4")) == {"processed": 1}
    assert job.decoded == [("a.mp4", 0, True)] and said(job) == {"a.mp4": {"Goal!"}, "b.mp4": {"Coal!"}}
    for column in ("video_id", "content_id", "footage_id", "first_seen_at"):
        assert videos(job.lake)["a.mp4"][column] == before["a.mp4"][column]
    assert stored_labels(Lake(job.lake)) == labels and counts(job.run()) == {"skipped": 2}


def test_a_redo_that_is_cut_short_is_finished_by_a_plain_run_even_after_a_rename(job, monkeypatch):
    def dying(features, kind, *more):
        if kind == "words":
            raise KeyboardInterrupt
        write(features, kind, *more)

    write = FeatureStore.write
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(FeatureStore, "write", dying)
        job.run(redo=True)
    assert said(job) == {"a.mp4": {"Coal!"}, "b.mp4": {"Coal!"}}
    for suffix in ("mp4", "srt"):
        (job.source / f"a.{suffix}").rename(job.source / f"c.{suffix}")
    assert counts(job.run()) == {"processed": 2}
    assert [name for name, *_ in job.decoded] == ["c.mp4"]  # The other had been decoded before the kill.
    assert {row["written"].strip() for row in contents(job.lake)["words"]} == {"Goal!"}
    assert counts(job.run()) == {"skipped": 2}
