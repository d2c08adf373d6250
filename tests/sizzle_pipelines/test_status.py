"""`sizzle status` and its check, on planted features and run records."""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from tests.commands import command
from tests.planted_lake import plant, planted_lake
from tests.scored_lake import publish, unread_row
from tests.training_fixtures import own_environment, quick_training  # noqa: F401

from sizzle.lake.lake import Lake
from sizzle.lake.lock import writer_lock
from sizzle.topics.store import add_topic
from sizzle.topics.topic import Topic
from sizzle_pipelines.run.record import RunRecord

DONE = {"status": "done", "exit_code": 0}
FAILED = {"status": "failed", "exit_code": 1, "error": "The disk\nis full."}


def leave_record(lake, hours_ago, max_failed=0, command="run", **fields):
    at = datetime.now(UTC) - timedelta(hours=hours_ago)
    record = RunRecord(f"{at:%Y%m%dT%H%M%S%f}Z-0000", command, [], {"max_failed": max_failed}, **fields)
    record.ended_at = None if record.status == "running" else at
    record.save(lake.store)
    return lake.store.uri_of(f"runs/{record.run_id}.json")


def checks(lake, *flags, expect):
    found = command("status", "--lake", lake.uri, "--check", "--json", *flags, expect=expect).json
    assert found["healthy"] == (expect == 0)
    return [alert["check"] for alert in found["alerts"]]


@pytest.fixture
def lake(tmp_path):
    return publish(tmp_path / "lake")


@pytest.mark.parametrize(
    ("nights", "exit_code", "alerts"),
    [
        ([], 5, ["age"]),
        ([FAILED, DONE], 0, []),
        ([DONE, FAILED], 5, ["last_run"]),
        ([DONE, {"status": "interrupted"}], 5, ["last_run"]),
        ([DONE, {}], 5, ["last_run"]),
        ([FAILED, *[DONE | {"command": "score"}] * 6], 5, ["last_run"]),
        ([DONE, FAILED | {"command": "score"}], 5, ["last_run"]),
        ([DONE, FAILED | {"command": "score"}, DONE], 0, []),
        ([DONE | {"failed": 2, "exit_code": 3}], 3, ["videos"]),
        ([DONE | {"failed": 2, "max_failed": 2}], 0, []),
        ([DONE | {"not_exported": {"a.mp4": "It is gone."}, "exit_code": 3}], 3, ["exports"]),
        ([FAILED | {"failed": 1}], 5, ["last_run", "videos"]),
    ],
)
def test_the_check_goes_by_how_the_last_runs_ended(lake, nights, exit_code, alerts):
    for place, fields in enumerate(nights):
        leave_record(lake, len(nights) - place, **fields)
    assert checks(lake, expect=exit_code) == alerts


def test_a_run_can_be_too_old_and_a_score_does_not_make_up_for_it(lake):
    leave_record(lake, 40, **DONE)
    leave_record(lake, 1, command="score", **DONE)
    assert "ended 40:00:0" in command("status", "--lake", lake.uri, "--check", expect=5).out
    assert command("status", "--lake", lake.uri, "--check", "--max-age", "2d").out == "Healthy.\n"
    for wrong in (["--check", "--max-age", "soon"], ["--check", "--max-age", "nan"], ["--max-age", "2d"]):
        assert "--max-age" in command("status", "--lake", lake.uri, *wrong, expect=2).err


@pytest.mark.parametrize("on_s3", [False, True])
def test_a_live_run_is_told_from_a_killed_one(request, tmp_path, on_s3):
    lake = publish(request.getfixturevalue("s3_bucket") if on_s3 else tmp_path / "lake")
    leave_record(lake, 70)
    leave_record(lake, 60, **DONE | {"exit_code": 3})
    record = leave_record(lake, 50)

    def outcomes():
        return [run["outcome"] for run in command("status", "--lake", lake.uri, "--json").json["runs"]]

    with writer_lock(lake.store):
        assert outcomes() == ["running", "partly failed", "killed"]
        assert checks(lake, expect=0) == []  # A long backlog, which has just published.
        if not on_s3:
            os.utime(record, (0, time.time() - 40 * 3600))
            assert "published nothing" in command("status", "--lake", lake.uri, "--check", expect=5).out
    assert outcomes()[0] == "killed"
    assert "done" not in command("status", "--lake", lake.uri).out.replace(lake.uri, "")


def test_a_bad_file_counts_while_its_failure_is_new_and_one_that_is_retried_always(lake):
    def fail(name, hours_ago, retry):
        at = datetime.now(UTC) - timedelta(hours=hours_ago)
        publish(lake.uri, unread_row("/videos", name, status="failed", error="Bad.", retry=retry, processed_at=at))

    leave_record(lake, 1, **DONE)
    fail("last month.mp4", 700, retry=False)
    assert checks(lake, expect=0) == []
    fail("last night.mp4", 25, retry=False)
    fail("tonight.mp4", 1, retry=False)
    assert (checks(lake, expect=3), checks(lake, "--max-failed", 1, expect=0)) == (["videos"], [])
    fail("unreadable.mp4", 700, retry=True)
    assert checks(lake, "--max-failed", 1, expect=3) == ["videos"]


def test_status_imports_no_heavy_library_and_arrow_can_still_use_pandas_afterwards(tmp_path):
    script = (
        "import sys, pyarrow; from sizzle_pipelines.cli.main import main; main(sys.argv[1:]); print(*sys.modules); "
        "pyarrow.table({'a': [1]}).to_pandas()"
    )
    line = [sys.executable, "-c", script, "status", "--lake", planted_lake(tmp_path / "lake", 1).uri]
    printed = subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()
    assert "saliency" in printed and not {"av", "mlflow", "pandas", "ray", "scipy", "torch"} & set(printed)


def test_tables_lag_behind_a_champion_or_a_topic_until_they_are_scored(tmp_path, quick_training):  # noqa: F811
    lake = planted_lake(tmp_path / "lake", 5)
    leave_record(lake, 1, **DONE)

    def status(*flags):
        return command("status", "--lake", lake.uri, "--json", *flags).json

    command("score", "--lake", lake.uri, "--summary-rates", "")
    assert (checks(lake, expect=0), status()["stale"]) == ([], [])

    command("train", "--lake", lake.uri)
    command("models", "promote", "1", "--lake", lake.uri)
    assert checks(lake, expect=6) == ["lag"] and checks(lake, "--model", "label-free", expect=0) == []
    assert status()["stale"][0] == {"uri": "/videos/0.mp4", "why": "Not scored by highlights/1 for highlights."}
    with writer_lock(lake.store):
        live = leave_record(lake, 0, command="score")
        assert checks(lake, expect=0) == []
    Path(live).unlink()

    add_topic(Lake(lake.uri), Topic.of("cheers", prompts=["hooray"], within="speech"))
    assert status()["behind"] == {"highlights": 5, "saliency": 0, "topics/cheers": 5}
    command("score", "--lake", lake.uri)
    assert checks(lake, expect=0) == []
    shown = command("status", "--lake", lake.uri).out
    assert "Topics: cheers." in shown and "highlights/1" in shown and "0 stale" in shown

    plant(Lake(lake.uri), [6], status="deleted")
    assert checks(lake, expect=0) == []
    plant(Lake(lake.uri), [5], visual_space="earlier")
    assert {"uri": "/videos/5.mp4", "why": "It has only other features."} in status()["stale"]

    (tmp_path / "lake/mlflow/mlflow.db").unlink()
    assert "the file is missing" in command("status", "--lake", lake.uri).out
    assert checks(lake, expect=5) == ["registry"]
