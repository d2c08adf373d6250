"""The launcher with a real daemon, web server and Ray."""

import signal
import sys
import time
from contextlib import contextmanager, suppress

import dagster as dg
import duckdb
import psutil
import pytest
import requests
from tests.media import write_scene
from tests.servers import free_port

from sizzle.lake.lake import Lake
from sizzle_pipelines.health.runs import past_runs

pytestmark = pytest.mark.soak
Status = dg.DagsterRunStatus
GRAPH = "{assetNodes {assetKey {path} dependencyKeys {path}}}"


def wait_until(condition, launcher, seconds=900):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert launcher.poll() is None and time.monotonic() < deadline
        time.sleep(1)
    return found


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


def has_ray(launcher):
    with suppress(psutil.NoSuchProcess):
        return any(process.name() == "raylet" for process in launcher.children(recursive=True))


def listening_on(processes):
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found |= {each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
    return {address.removeprefix("::ffff:") for address in found}


@contextmanager
def launched(folder, port):
    """It fires every minute. SIGINT starts out ignored, as it does in a script's background job."""
    command = [sys.executable, "-m", "sizzle_pipelines.orchestration", "videos", "--lake", "lake"]
    command += ["--config", "sizzle.toml", "--nightly", "* * * * *", "--weekly", "never", "--port", str(port)]
    launcher = psutil.Popen(command, cwd=folder, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    try:
        wait_until(lambda: listening_on(launcher.children(recursive=True)), launcher)
        with dg.DagsterInstance.from_config(str(folder / ".dagster")) as instance:
            yield launcher, instance
    finally:
        if launcher.poll() is None:
            launcher.terminate()
            launcher.wait()


def stop(launcher, number):
    family = launcher.children(recursive=True)
    launcher.send_signal(number)
    assert launcher.wait(120) == 0
    assert alive(family) == []


def test_the_daemon_publishes_on_schedule_after_a_cancelled_run_and_an_abandoned_one(tmp_path):
    write_scene(tmp_path / "videos/early.mp4", event_s=(3, 6))
    write_scene(tmp_path / "videos/late.mp4", event_s=(6, 9), seed=1)
    (tmp_path / "sizzle.toml").write_text(
        'visual_encoder = "resnet18"\naudio_encoder = "whisper"\nspeech = false\ncpus = 1\nray_address = "local"'
    )
    port = free_port()

    with launched(tmp_path, port) as (launcher, instance):
        wait_until(lambda: has_ray(launcher), launcher)
        stop(launcher, signal.SIGTERM)
        assert [run.status for run in instance.get_runs()] == [Status.CANCELED]
        assert next(past_runs(Lake(tmp_path / "lake").store)).outcome == "interrupted"
        abandoned = instance.add_run(dg.DagsterRun("nightly", status=Status.STARTED))  # As a power cut leaves one.

    with launched(tmp_path, port) as (launcher, instance):
        assert instance.get_run_by_id(abandoned.run_id).status == Status.FAILURE
        wait_until(lambda: has_ray(launcher), launcher)
        assert listening_on(launcher.children(recursive=True)) == {"127.0.0.1"}
        run = wait_until(lambda: instance.get_runs(dg.RunsFilter(statuses=[Status.SUCCESS])), launcher)[-1]
        nodes = requests.post(f"http://127.0.0.1:{port}/graphql", json={"query": GRAPH}, timeout=120).json()
        stop(launcher, signal.SIGINT)
        checks = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)

    assert run.tags["dagster/schedule_name"] == "nightly_schedule"
    results = [entry.dagster_event.event_specific_data for entry in checks]
    assert {result.check_name: result.passed for result in results} == {"features_gate": True, "tables_gate": True}
    assert {
        node["assetKey"]["path"][0]: {key["path"][0] for key in node["dependencyKeys"]}
        for node in nodes["data"]["assetNodes"]
    } == {"features": set(), "model": {"features"}, "tables": {"features", "model"}}
    best = f"select name, start_s, end_s from '{tmp_path}/lake/highlights/*.parquet' where rank = 1 order by name"
    early, late = duckdb.sql(best).fetchall()
    assert early[1] < 4.5 < early[2] and late[1] < 7.5 < late[2]


def test_the_daemon_posts_a_failed_night_and_keeps_the_hooks_address_nowhere(tmp_path, hook, capfd):
    (tmp_path / "videos").mkdir()
    (tmp_path / "sizzle.toml").touch()
    with launched(tmp_path, free_port()) as (launcher, _):
        (tmp_path / "sizzle.toml").write_text("max_runtim = 5")
        *_, message = wait_until(lambda: hook.received, launcher)[0]
        stop(launcher, signal.SIGTERM)
    assert message["job"] == "nightly" and message["error"].startswith("Unknown setting 'max_runtim'")
    assert "T0-secret" not in "".join(capfd.readouterr())
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"T0-secret" in file.read_bytes()]
