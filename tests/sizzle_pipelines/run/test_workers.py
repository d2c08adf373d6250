"""Small jobs run in worker processes without Ray, and give what one process gives."""

import os
import signal
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from tests.lakes import QUICK
from tests.media import write_scene

from sizzle.errors import SizzleError
from sizzle.media.windows import Span
from sizzle_pipelines import api
from sizzle_pipelines.cluster import machine, ray_internals
from sizzle_pipelines.run.on_machine import OnMachine
from sizzle_pipelines.run.workers import workers_without_ray
from sizzle_pipelines.settings.layers import load_settings
from sizzle_pipelines.settings.run import RunSettings


@pytest.mark.parametrize(
    ("sizes_mb", "stored_h", "settings", "has_gpu", "workers"),
    [
        ([20], 0, {}, False, 2),
        ([200] * 4, 0, {}, False, 2),
        ([2000], 0, {}, False, None),
        ([0.1] * 1000, 0, {}, False, None),
        ([20], 100, {}, False, None),
        ([20], 0, {"ray_address": "local"}, False, None),
        ([20], 0, {"ray_address": "auto"}, False, None),
        ([20], 0, {}, True, None),
        ([], 12, {}, True, 2),
    ],
)
def test_ray_is_started_for_a_large_job_a_gpu_or_an_address(
    monkeypatch, sizes_mb, stored_h, settings, has_gpu, workers
):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setattr(machine, "local_workers", lambda _: 2)
    monkeypatch.setattr(ray_internals, "machine_has_gpu", lambda: has_gpu)
    plan = SimpleNamespace(
        versions=SimpleNamespace(settings=load_settings(settings, None)),
        to_read=[SimpleNamespace(file=SimpleNamespace(entry=SimpleNamespace(size_bytes=mb * 1e6))) for mb in sizes_mb],
        to_score=[SimpleNamespace(row={"duration_s": 3600})] * stored_h,
    )
    assert workers_without_ray(plan) == workers


def stage(_, video):
    print("A library's chatter.", flush=True)
    if video.video_id == "dies":
        os.kill(os.getpid(), signal.SIGKILL)
    return 1 / video.video_id


def test_a_piece_that_always_ends_its_worker_is_dropped_and_an_error_ends_the_run():
    children = set(psutil.Process().children())
    with closing(OnMachine(SimpleNamespace(limits=RunSettings(attempts=1)), lambda: False, 1)) as executor:
        dies, four, zero = (SimpleNamespace(video_id=each) for each in ("dies", 4, 0))
        assert [each for each in executor.map(stage, [dies, four]) if isinstance(each, float)] == [0.25]
        with pytest.raises(SizzleError, match="ZeroDivisionError"):
            list(executor.map(stage, [zero]))
    assert set(psutil.Process().children()) <= children


def test_no_span_is_started_once_time_is_up():
    children = set(psutil.Process().children())
    with closing(OnMachine(SimpleNamespace(limits=RunSettings()), lambda: True, 2)) as executor:
        assert not list(executor.extract({"a": None}, [("a", Span())]))
        assert set(psutil.Process().children()) <= children


@pytest.mark.parametrize("duration_s", [8, 34])  # One span, whose sound has a thread of its own; and two spans.
def test_analyse_gives_the_same_on_one_core_and_on_two(tmp_path, monkeypatch, duration_s):
    path, analyses = write_scene(tmp_path / "a.mp4", duration_s, (3, 6), rate=1), []
    for workers in (1, 2):
        monkeypatch.setattr(machine, "local_workers", lambda _, workers=workers: workers)
        analyses.append(api.analyse(path, **QUICK))
    one, two = analyses
    assert one.clips == two.clips and one.highlights == two.highlights
    assert one.summary.segments == two.summary.segments
