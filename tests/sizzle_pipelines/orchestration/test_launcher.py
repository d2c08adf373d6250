"""What the launcher refuses before it starts anything."""

import fcntl
import signal
import socket
from pathlib import Path

import pytest
from tests.servers import free_port

from sizzle_pipelines.orchestration.__main__ import main


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    Path("videos").mkdir()

    def refuse(*arguments):
        assert main(["--lake", "lake", "--port", str(free_port()), "videos", *arguments]) == 2
        assert not Path("lake").exists()
        return capsys.readouterr().err

    return refuse


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["vidoes"], "vidoes does not exist"),
        (["--nightly", "at two"], "at two"),
        (["--timezone", "Paris"], "no time zone 'Paris'"),
        (["--retries", "-1"], "cannot be negative"),
        (["--config", "absent.toml"], "Cannot read the settings file"),
        (["--port", "70000"], "Cannot listen"),
    ],
)
def test_a_mistake_is_named_at_once(refusal, arguments, message):
    assert message in refusal(*arguments)
    assert not Path(".dagster").exists()


def test_a_dry_run_is_not_taken_for_a_real_one(refusal, monkeypatch):
    monkeypatch.setenv("SIZZLE_DRY_RUN", "true")
    assert "cannot be a dry run" in refusal()


def test_a_port_in_use_is_refused(refusal):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert "Choose another --port" in refusal("--port", str(server.getsockname()[1]))


def test_the_home_of_another_deployment_is_left_alone(refusal):
    Path("theirs").mkdir()
    Path("theirs/dagster.yaml").touch()
    assert "another Dagster deployment" in refusal("--home", "theirs")
    assert [path.name for path in Path("theirs").iterdir()] == ["dagster.yaml"]


def test_a_second_launcher_does_not_redirect_the_first(refusal):
    Path(".dagster").mkdir()
    Path(".dagster/sizzle.json").write_text("the first one's")
    with Path(".dagster/sizzle.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "already running" in refusal()
    assert Path(".dagster/sizzle.json").read_text() == "the first one's"
