"""A dry run's forecast, against what the run then does, and the documented query of what it cost."""

import os
import re
import shutil
from pathlib import Path

import pytest
from tests.commands import command
from tests.lakes import query
from tests.media import write_scene

from sizzle_pipelines.run import forecast


def names(work):
    return {Path(uri).name for uri in work["uris"]}


def test_a_dry_run_names_the_files_that_a_run_decodes_and_writes_nothing(job):
    for seconds, name in enumerate(["copied", "touched", "subtitled", "edited"], 1):
        write_scene(job.source / f"{name}.mp4", seconds, audio=None)
    job.extract()
    shutil.copy(job.source / "copied.mp4", job.source / "copy.mp4")
    os.utime(job.source / "touched.mp4")
    (job.source / "subtitled.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    write_scene(job.source / "edited.mp4", 5, audio=None)
    write_scene(job.source / "new.mp4", 6, audio=None)
    (job.source / "bad.mp4").write_text("not a video")

    before = {path: path.stat().st_mtime_ns for path in job.lake.rglob("*")}
    found = job.extract(dry_run=True).forecast
    assert before == {path: path.stat().st_mtime_ns for path in job.lake.rglob("*")}
    assert names(found["reuse"]) == {"copy.mp4", "touched.mp4"}
    assert [found[action]["media_s"] for action in ("reuse", "decode")] == pytest.approx([1 + 2, 3 + 5 + 6], abs=0.1)
    record = job.extract(max_failed=1)
    assert names(found["decode"]) == {name for name, *_ in job.decoded} | {"bad.mp4"}

    [sql] = re.findall(r"```sql\n([^`]*/costs/[^`]*)```", (Path(__file__).parents[3] / "docs/tables.md").read_text())
    rows = [row for row in query(job.lake, sql.replace("'lake/", "'@/")) if row["run_id"] == record.run_id]
    costs = {row["uri"] and Path(row["uri"]).name: row for row in rows}
    assert [3600 * costs[name]["media_hours"] for name in ("new.mp4", "copy.mp4")] == pytest.approx([6, 0], abs=0.1)
    assert 3600 * costs[None]["cpu_hours"] == pytest.approx(sum(record.worker_cpu_s.values()), abs=0.02)
    wall_s = (record.ended_at - record.started_at).total_seconds()
    assert costs[None]["times_real_time"] == pytest.approx(record.decoded_s / wall_s)

    shown = command("extract", job.source, "--lake", job.lake, "--dry-run", "--clip-s", 2).out
    assert "Would decode 6 videos: 0.01 hours of media." in shown and "reuse" not in shown


def test_the_length_of_a_large_backlog_is_estimated_from_a_sample(job, monkeypatch):
    monkeypatch.setattr(forecast, "MOST_NEW_FILES_OPENED", 2)
    for seconds in (1, 2, 4, 8):
        write_scene(job.source / f"{seconds}.wav", seconds, video=None, audio="pcm_s16le")
    work = job.run(dry_run=True).forecast["decode"]
    assert work["is_estimate"] and work["media_s"] == pytest.approx(15, rel=0.01) and not job.lake.exists()
