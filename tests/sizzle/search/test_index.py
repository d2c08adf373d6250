"""Keeping the index: what a run writes and removes, and what a search makes of any state that it is left in."""

import itertools
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from tests.jobs import in_process_job
from tests.media import write_scene
from tests.scored_lake import publish
from tests.searchable_lake import add_video, index_bytes, new_lake

from sizzle.errors import StorageError
from sizzle.lake.lake import Lake
from sizzle.lake.local import LocalStore
from sizzle.search import opening, segments, updating
from sizzle.search.stamp import STAMP, index_is_current
from sizzle.search.updating import update_index
from sizzle_pipelines import api


def add(lake, word, **columns):
    return add_video(lake, f"{word}.mp4", 4, says={1: f"The password is {word}."}, **columns)


def prune(lake, video):
    publish(lake.uri, video | {"status": "deleted"})


def said(lake):
    return sorted(api.search(lake.uri, "password", 50, within="speech")["text"].to_pylist())


def passwords(*words):
    return sorted(f"The password is {word}." for word in words)


@pytest.fixture
def lake(tmp_path):
    return new_lake(tmp_path / "lake", "resnet18")


def test_a_night_adds_a_segment_and_reads_only_its_own_features(lake, monkeypatch):
    add(lake, "walrus")
    update_index(lake)
    before = index_bytes(lake)
    shutil.rmtree(Path(lake.uri, "features"))
    add(lake, "otter")
    assert not index_is_current(lake)
    update_index(lake)
    after = index_bytes(lake)
    assert index_is_current(lake) and len(after) == len(before) + 1
    assert all(after[path] == data for path, data in before.items() if path != STAMP)

    monkeypatch.setattr(updating, "MOST_SMALL_SEGMENTS", 1)
    add(lake, "heron")
    update_index(lake)
    assert len(index_bytes(lake)) == 2 and said(lake) == passwords("walrus", "otter", "heron")


@pytest.mark.parametrize("place", ["folder", "bucket"])
def test_a_pruned_or_changed_video_leaves_no_byte(request, tmp_path, monkeypatch, place):
    monkeypatch.setattr(segments, "cache_root", lambda: tmp_path / "cache")
    lake = new_lake(request.getfixturevalue("s3_bucket") if place == "bucket" else tmp_path / "lake", "resnet18")
    walrus, *_ = [add(lake, word) for word in ("walrus", "otter", "heron")]
    update_index(lake)
    assert said(lake) == passwords("walrus", "otter", "heron")

    prune(lake, walrus)
    add_video(lake, "otter.mp4", 4, says={1: "The password is badger."})
    assert said(lake) == passwords("badger", "heron")  # Even before the index is brought up to date.
    update_index(lake)
    copies = [path.read_bytes() for path in (tmp_path / "cache").rglob("*.arrow")]
    held = b"".join([*index_bytes(lake).values(), *copies])
    assert b"heron" in held and not any(gone.encode() in held for gone in ("walrus", "otter", walrus["video_id"]))
    assert said(lake) == passwords("badger", "heron")


DAMAGE = {
    "lost": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "altered": lambda path: path.write_bytes(path.read_bytes().replace(b"walrus", b"waldos")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_search_and_a_run_each_mend_a_damaged_index(lake, damage):
    add(lake, "walrus")
    update_index(lake)
    whole = {path: data for path, data in index_bytes(lake).items() if path != STAMP}
    for mend, paths in itertools.product((said, update_index), (whole, [*whole, STAMP])):
        update_index(lake)
        for path in paths:
            DAMAGE[damage](Path(lake.uri, path))
        assert not index_is_current(lake)
        mend(lake)
        assert whole.items() <= index_bytes(lake).items() and said(lake) == passwords("walrus")


def test_a_video_whose_words_are_still_of_an_earlier_space_is_searched(lake):
    add(lake, "walrus")
    lake.update_record(spaces=replace(lake.spaces, words="words-2"))
    assert said(lake) == passwords("walrus")


class Killed(BaseException):
    pass


def test_a_kill_at_any_step_leaves_searches_right_and_the_next_run_finishes(tmp_path, monkeypatch):
    for step in itertools.count():
        lake = new_lake(tmp_path / str(step), "resnet18")
        walrus, _ = add(lake, "walrus"), add(lake, "otter")
        update_index(lake)
        prune(lake, walrus)
        add(lake, "heron")
        steps = itertools.count()

        def dying(change, step=step, steps=steps):
            def changed(*arguments):
                if next(steps) == step:
                    raise Killed
                return change(*arguments)

            return changed

        with monkeypatch.context() as patch:
            patch.setattr(segments, "SEGMENT_BYTES", 1)
            for name in ("write", "delete"):
                patch.setattr(LocalStore, name, dying(getattr(LocalStore, name)))
            try:
                update_index(lake)
                break
            except Killed:
                assert not index_is_current(lake)
        assert said(lake) == passwords("otter", "heron")
        update_index(lake)
        held = b"".join(index_bytes(lake).values())
        assert b"walrus" not in held and held.count(b"otter") == held.count(b"heron") == 1
    assert step >= 4


def test_a_search_survives_a_run_that_replaces_its_segments(lake, monkeypatch):
    walrus, _ = add(lake, "walrus"), add(lake, "otter")
    update_index(lake)

    def map_after_a_run(*arguments, **options):
        monkeypatch.undo()
        prune(lake, walrus)
        update_index(lake)
        return segments.map_segment(*arguments, **options)

    monkeypatch.setattr(opening, "map_segment", map_after_a_run)
    assert passwords("otter")[0] in said(lake)
    assert said(lake) == passwords("otter")


def test_a_lake_that_cannot_be_written_is_searched_and_damaged_features_cost_only_their_video(lake, monkeypatch):
    walrus, _ = add(lake, "walrus"), add(lake, "otter")
    Path(lake.uri, lake.features.path("words", walrus["video_id"])).write_bytes(b"torn")

    def refuse(*_):
        raise StorageError("Read-only file system.")

    monkeypatch.setattr(LocalStore, "write", refuse)
    assert said(lake) == passwords("otter") and not index_bytes(lake)


def test_runs_keep_the_index_and_spare_files_that_are_not_its_own(tmp_path, monkeypatch):
    job = in_process_job(tmp_path, monkeypatch)
    for seed, word in enumerate(("walrus", "otter")):
        write_scene(job.source / f"{word}.mp4", 4, (1, 2), seed=seed)
        (job.source / f"{word}.srt").write_text(f"1\n00:00:01,000 --> 00:00:03,000\nThe password is {word}.\n")
    job.run()
    lake = Lake(job.lake)
    assert index_is_current(lake) and b"walrus" in b"".join(index_bytes(lake).values())

    (mine := job.lake / "index/mine.arrow").write_text("Not Sizzle's.")
    (job.source / "walrus.mp4").unlink()
    job.run(prune=True)
    assert mine.exists() and b"walrus" not in b"".join(index_bytes(lake).values())

    shutil.rmtree(job.lake / "index")
    job.run()
    assert not job.decoded and b"otter" in b"".join(index_bytes(lake).values())
    monkeypatch.setitem(sys.modules, "sizzle.search.updating", None)  # A run with nothing new does not import it.
    job.run()
    assert said(lake) == passwords("otter")
