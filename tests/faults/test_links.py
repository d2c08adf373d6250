"""Links and mounts in a source."""

import pytest
from tests.jobs import counts
from tests.lakes import videos
from tests.media import write_scene

pytestmark = pytest.mark.usefixtures("without_gates")


def write(path, seed=0):
    return write_scene(path, 1, audio=None, seed=seed)


def statuses(job):
    return {name: row["status"] for name, row in videos(job.lake).items()}


def test_a_dangling_link_shields_only_what_lay_behind_it(job, tmp_path):
    for seed, name in enumerate(["source/old.mp4", "source/goes.mp4", "disk/behind.mp4"]):
        write(tmp_path / name, seed)
    (job.source / "link").symlink_to(tmp_path / "disk")
    job.run()
    (tmp_path / "disk").rename(tmp_path / "unplugged")
    (job.source / "goes.mp4").unlink()
    (job.source / "old.mp4").rename(job.source / "new.mp4")
    assert job.run(prune=True).pruned == 1 and not job.decoded
    assert statuses(job) == {"old.mp4": "deleted", "new.mp4": "ok", "goes.mp4": "deleted", "link/behind.mp4": "ok"}


def test_an_empty_mount_point_keeps_its_rows_until_it_is_removed(job, tmp_path):
    write(job.source / "a.mp4")
    write(job.source / "disk/day/b.mp4", 1)
    job.run()
    (job.source / "disk/day").rename(tmp_path / "unmounted")
    (job.source / "disk/NOT_MOUNTED").touch()
    assert job.run(prune=True).pruned == 0
    (job.source / "disk").rename(tmp_path / "removed")
    assert job.run(prune=True).pruned == 1


def test_a_file_has_one_id_by_whatever_links_it_is_reached(job, tmp_path):
    write(tmp_path / "disk/a.mp4")
    (job.source / "favourite.mp4").symlink_to(write(job.source / "real/b.mp4", 1))
    (job.source / "link").symlink_to(tmp_path / "disk")
    job.run()
    assert statuses(job) == {"link/a.mp4": "ok", "real/b.mp4": "ok"}
    ids = {row["video_id"] for row in videos(job.lake).values()}
    assert counts(job.run(tmp_path / "disk")) == {"skipped": 1}
    write(tmp_path / "disk/a.mp4", 2)
    assert counts(job.run(tmp_path / "disk")) == {"processed": 1}
    assert counts(job.run(job.source, tmp_path / "disk", prune=True)) == {"skipped": 2}
    assert {row["video_id"] for row in videos(job.lake).values() if row["status"] == "ok"} == ids
