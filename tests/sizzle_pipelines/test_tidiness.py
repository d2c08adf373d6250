"""What killed runs leave on a machine is removed, and nothing else is."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from tests.jobs import age

from sizzle.lake.layout import DRAFTS
from sizzle.lake.location import open_store
from sizzle.temporary import remove_abandoned_folders
from sizzle_pipelines.cluster.ray_folders import owning
from sizzle_pipelines.run import attempts
from sizzle_pipelines.settings.run import RunSettings

USES_A_FOLDER = """
from sizzle.temporary import temporary_folder
with temporary_folder() as folder:
    (folder / "model").write_text("weights")
    print(folder.name, flush=True)
    input()
"""
STARTS_RAY = """
from sizzle_pipelines.cluster.session import ClusterSettings, ray_log_folder, ray_session
with ray_session(ClusterSettings(cpus=1)):
    print(*(path.name for path in ray_log_folder().parent.iterdir()))
"""


def names(folder):
    return {path.name for path in folder.iterdir()}


@contextmanager
def using_a_folder(root):
    """Yields the folder's name, and then kills the process."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", USES_A_FOLDER], env=os.environ | {"TMPDIR": root}, **pipes) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()
            process.wait()


def test_the_next_process_removes_the_folder_of_a_killed_one_and_no_other(tmp_path):
    (tmp_path / "sizzle-notes").mkdir()
    (tmp_path / "sizzle-notes/keep").touch()
    (tmp_path / f"sizzle-{'a' * 32}").mkdir()
    (tmp_path / f"sizzle-{'b' * 32}").symlink_to(tmp_path / "sizzle-notes")
    (tmp_path / f"sizzle-{'b' * 32}.lock").touch()
    others = names(tmp_path)
    with using_a_folder(tmp_path) as killed:
        pass
    assert names(tmp_path / killed) == {"model"}
    with using_a_folder(tmp_path) as live:
        assert names(tmp_path) == others | {live, f"{live}.lock"}
        remove_abandoned_folders(tmp_path)
        assert names(tmp_path / live) == {"model"}
    remove_abandoned_folders(tmp_path)
    assert (names(tmp_path), names(tmp_path / "sizzle-notes")) == (others, {"keep"})


def test_only_the_folders_of_sizzles_own_ended_rays_are_removed(tmp_path):
    old, recent, live, foreign, new = folders = [tmp_path / f"session_2027-01-02_{pid}" for pid in range(5)]
    for folder in folders:
        (folder / "logs").mkdir(parents=True)
        (folder / "ray_spilled_objects_0a").mkdir()
    for folder in (old, recent):
        with owning(folder):
            pass
    with owning(live):
        for folder, days in {old: 8, recent: 6, live: 30, foreign: 30}.items():
            for path in (*folder.iterdir(), folder):
                age(path, days)
        with owning(new):
            assert not old.exists()
            assert names(recent) == {"logs", "sizzle.lock"}
            assert all({"logs", "ray_spilled_objects_0a"} <= names(folder) for folder in (live, foreign, new))


def test_old_crash_reports_and_drafts_are_removed(tmp_path, monkeypatch):
    (drafts := tmp_path / "lake" / DRAFTS).mkdir(parents=True)
    old = [tmp_path / f"sizzle-{'a' * 12}.fault", drafts / ("a" * 32)]
    recent = [tmp_path / f"sizzle-{'b' * 12}.fault", drafts / ("b" * 32)]
    foreign = [tmp_path / "sizzle-mine.fault", drafts / "letter.txt"]
    for path in old + recent + foreign:
        path.touch()
        age(path, 0.5 if path in recent else 2)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    attempts._remove_old_reports.cache_clear()
    with attempts.attempt(open_store(tmp_path / "lake"), "marker", RunSettings()):
        pass
    assert {*tmp_path.glob("*.fault"), *drafts.iterdir()} == {*recent, *foreign}


def test_a_first_start_of_ray_is_silent_and_marks_its_folder(tmp_path):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("RAY_AUTH")}
    done = subprocess.run(
        [sys.executable, "-c", STARTS_RAY], env=variables | {"HOME": tmp_path}, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / ".ray/auth_token").is_file()
    assert "sizzle.lock" in done.stdout.split()
