"""Training and tuning leave the user's files alone, stay on loopback, and name a damaged journal."""

import os
import time
from contextlib import suppress
from pathlib import Path

import mlflow
import psutil
import pytest
from tests.commands import command
from tests.planted_lake import QUICK
from tests.training_fixtures import lake, own_environment  # noqa: F401

from sizzle.errors import UsageError
from sizzle.lake.lake import Lake
from sizzle_pipelines.orchestration.deployment import Deployment
from sizzle_pipelines.training import scratch

YEAR_S = 365 * 86_400


def write_old(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("kept")
    os.utime(file, (time.time() - YEAR_S,) * 2)
    return file


def listening_addresses(process):
    found = set()
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            found |= {one.laddr.ip for one in each.net_connections("tcp") if one.status == psutil.CONN_LISTEN}
    return {address.removeprefix("::ffff:") for address in found}


def test_two_workers_train_on_loopback_and_delete_only_what_a_killed_training_left(lake, tmp_path, monkeypatch):
    for name in ("GLOO_SOCKET_IFNAME", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"):
        monkeypatch.delenv(name, raising=False)
    training = Path(lake.uri, "training")
    users = [write_old(training / name) for name in ("notes.txt", "2025/plan.pdf", f"{'a' * 32}/mine.csv")]
    users.append(write_old(tmp_path / "elsewhere/photo.jpg"))
    abandoned = write_old(training / f"sizzle-{'b' * 32}/checkpoint/state.safetensors").parents[1]
    links = [training / "shortcut", training / f"sizzle-{'c' * 32}"]
    for link in [*links, abandoned / "link"]:
        link.symlink_to(tmp_path / "elsewhere")

    addresses, programs = set(), set()
    with pytest.MonkeyPatch.context() as patch:  # Look while the workers report, so that their group is up.
        log_batch = mlflow.MlflowClient.log_batch

        def look(*arguments, **keywords):
            addresses.update(listening_addresses(psutil.Process()) - before)
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    programs.update(Path(word).name for word in process.cmdline()[:3])
            return log_batch(*arguments, **keywords)

        before = listening_addresses(psutil.Process()) - {"127.0.0.1"}
        patch.setattr(mlflow.MlflowClient, "log_batch", look)
        done = command("train", "--lake", lake.uri, "--json", *QUICK, "--workers", 2, "--train-device", "cpu")

    assert (addresses, [file for file in users if not file.exists()]) == ({"127.0.0.1"}, [])
    assert programs & {"raylet", "dashboard.py", "monitor.py"} == {"raylet"}  # The dashboard would call outside.
    assert done.err.count("process ") == 2
    assert done.json["metrics"]["validation_map"] > 0.9
    assert set(training.iterdir()) == {users[0], users[1].parent, users[2].parent, *links}


def test_a_clock_that_has_jumped_does_not_take_a_live_training_for_abandoned(lake):
    with scratch.ray_scratch(lake) as (live, _):
        checkpoint = write_old(Path(lake.uri, live, "checkpoint"))
        for file in checkpoint.parent.iterdir():
            write_old(file)
        with scratch.ray_scratch(lake):
            assert checkpoint.exists()
    assert not list(Path(lake.uri, "training").iterdir())


def test_on_s3_the_age_of_a_training_is_by_the_stores_clock(s3_bucket, monkeypatch):
    on_s3 = Lake(f"{s3_bucket}/lake", create=True)
    on_s3.store.write("training/notes.txt", b"kept")
    with scratch.ray_scratch(on_s3) as (live, _):
        on_s3.store.write(f"{live}/checkpoint", b"")
        with scratch.ray_scratch(on_s3):
            assert on_s3.store.stat(f"{live}/checkpoint")
        monkeypatch.setattr(scratch, "ABANDONED_AFTER", -scratch.ABANDONED_AFTER)
        with scratch.ray_scratch(on_s3):
            assert [entry.path for entry in on_s3.store.list("training") if entry.size_bytes] == ["training/notes.txt"]
            assert not on_s3.store.stat(f"{live}/checkpoint")


def test_a_linked_training_folder_loses_nothing(lake, tmp_path):
    theirs = write_old(tmp_path / f"elsewhere/sizzle-{'a' * 32}/photo.jpg")
    Path(lake.uri, "training").symlink_to(tmp_path / "elsewhere")
    with scratch.ray_scratch(lake):
        pass
    assert list(theirs.parent.iterdir()) == [theirs]


def test_a_damaged_journal_is_named_with_its_cure(lake, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("ray.is_initialized", interrupt)  # The journal is written before Ray starts.
    command("tune", "--lake", lake.uri, expect=130)
    (journal,) = Path(lake.uri, "sweeps").iterdir()
    for damaged in ("", "[]", journal.read_text()[:20], '{"mlflow_run_id": null, "trials": [{"origin": "paper"}]}'):
        journal.write_text(damaged)
        error = command("tune", "--lake", lake.uri, expect=1).err
        assert str(journal) in error
        assert "delete it" in error


def test_dagster_is_given_no_credentials_to_keep(tmp_path):
    for sources, place in (["s3://KEY:hunter2@footage"], tmp_path), ([tmp_path], "s3://KEY:hunter2@lake"):
        with pytest.raises(UsageError) as refusal:
            Deployment(sources, place)
        assert "hunter2" not in str(refusal.value)
