"""The machine's troubles are not held against videos, and do not make a run endless."""

import pytest
from tests.jobs import counts
from tests.lakes import QUICK_FLAGS, videos
from tests.media import write_scene
from tests.processes import FAULTY, ON_RAY


@pytest.mark.parametrize("where", [(), ON_RAY], ids=["without Ray", "on Ray"])
@pytest.mark.parametrize("other", ["crashes.mp4", pytest.param("hangs.mp4", marks=pytest.mark.soak)])
def test_only_a_file_that_crashes_its_worker_fails_for_good(sizzle, job, other, where):
    for seed, name in enumerate(["a.mp4", "killed.mp4", other]):
        write_scene(job.source / name, 3, seed=seed, audio=None)
    flags = ("--attempts", 1 + (other == "hangs.mp4"), "--stall-timeout", 20, *QUICK_FLAGS, *where)
    sizzle("run", job.source, "--lake", job.lake, *flags, env=FAULTY, expect=3)
    rows = videos(job.lake)
    assert {name: row["status"] for name, row in rows.items()} == {
        "a.mp4": "ok",
        "killed.mp4": "failed",
        other: "failed",
    }
    assert (
        "memory" in rows["killed.mp4"]["error"] and ("hung" if "hang" in other else "crashed") in rows[other]["error"]
    )
    assert counts(job.run()) == ({"processed": 2, "skipped": 1} if "hang" in other else {"processed": 1, "skipped": 2})


@pytest.mark.soak
def test_a_run_under_lasting_memory_pressure_ends_and_says_why(sizzle, job):
    write_scene(job.source / "a.mp4", 60, audio=None)
    pressure = {"RAY_memory_usage_threshold": "0.01"}  # Ray then ends every worker that it starts.
    flags = (*QUICK_FLAGS, *ON_RAY, "--max-runtime", 60)
    done = sizzle("run", job.source, "--lake", job.lake, *flags, env=pressure, expect=None, timeout=240)
    assert done.exit_code in (1, 3) and "memory" in done.err and "Traceback" not in done.err
    assert counts(job.run()) == {"processed": 1}


def test_a_video_that_never_completes_has_a_row_and_an_exit_code(job, monkeypatch):
    from sizzle_pipelines.run.executor import InProcess

    write_scene(job.source / "a.mp4", 1, audio=None)
    with monkeypatch.context() as patch:
        patch.setattr(InProcess, "extract", lambda *_: iter(()))
        assert job.run().exit_code == 3 and "lost" in videos(job.lake)["a.mp4"]["error"]
    assert counts(job.run()) == {"processed": 1}


@pytest.mark.parametrize(
    ("nodes", "most", "workers"),
    [
        ([(16, 3.5)], None, 3),
        ([(2, 64)], None, 2),
        ([(8, 2), (4, 32)], None, 6),
        ([(8, 64)], 3, 3),
        ([(4, 0.3)], None, 1),
        ([(0, 8)], 5, 5),
    ],
)
def test_pools_are_sized_by_cpus_and_by_memory(monkeypatch, nodes, most, workers):
    from sizzle_pipelines.cluster import resources

    listed = [{"Alive": True, "Resources": {"CPU": cpus, "memory": gb * 1e9}} for cpus, gb in nodes]
    monkeypatch.setattr(resources.ray, "nodes", lambda: listed)
    assert resources.count_workers(most) == workers


def test_a_lost_gpu_ends_the_run_and_signs_of_life_keep_it_going(monkeypatch):
    from sizzle.errors import SizzleError
    from sizzle_pipelines.cluster import resources

    now_s, signs = [0.0], iter([1, 2, 2])
    monkeypatch.setattr(resources, "time", type("Clock", (), {"monotonic": lambda: now_s[0]}))
    monkeypatch.setattr(resources, "gpu_count", lambda: 0)
    watchdog = resources.Watchdog(signs.__next__, stall_s=600, needs_gpu=True)
    for now_s[0] in (100, 200):
        assert not watchdog.gives_up(is_out_of_time=True)
    now_s[0] = 300
    with pytest.raises(SizzleError, match="lost its GPUs"):
        watchdog.gives_up(is_out_of_time=False)
