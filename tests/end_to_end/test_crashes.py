"""Whatever is killed, and whenever, readers see sound tables and the next run ends as an undisturbed one does."""

import random
import re
import time
from contextlib import suppress

import psutil
import pytest
from tests.lakes import QUICK_FLAGS, assert_no_wrong_rows, contents, videos
from tests.media import write_scene
from tests.processes import ON_RAY, Started, wait_for

from sizzle.lake.lake import Lake

DURATIONS_S = (64, 9, 33)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, sizzle):
    folder = tmp_path_factory.mktemp("undisturbed")
    for seed, duration_s in enumerate(DURATIONS_S):
        write_scene(folder / f"in/{seed}.mp4", duration_s, seed=seed, rate=2)
    sizzle("run", folder / "in", "--lake", folder / "lake", *QUICK_FLAGS)
    return folder / "in", contents(folder / "lake")


def files_in(lake, folder):
    with suppress(Exception):
        return [entry.path for entry in Lake(lake).store.list(folder)]
    return []


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.soak] * (seed != 1)) for seed in range(24)])
def test_kill_9(undisturbed, sizzle, tmp_path, request, seed):
    (source, expected), chance = undisturbed, random.Random(seed)
    lake = f"{request.getfixturevalue('s3_bucket')}/lake" if seed % 2 else tmp_path / "lake"
    kills_driver = seed % 4 in (0, 1)
    arguments = ("run", source, "--lake", lake, "--span-s", 30, "--publish-every", 0, "--json", *QUICK_FLAGS)
    arguments += ON_RAY * (seed < 16)
    folder = chance.choice(["staging", "features", "summaries", "pending"] if kills_driver else ["staging", "features"])
    with Started(*arguments) as run:
        wait_for(
            lambda: (
                run.poll() is not None
                or any("/20" not in path or folder == "pending" for path in files_in(lake, folder))
            )
        )
        time.sleep(chance.uniform(0, 0.02 if folder == "pending" else 0.5))
        workers = [each for each in run.family() if re.search("MapWorker|worker_process", " ".join(each.cmdline()))]
        (psutil.Process(run.pid) if kills_driver else chance.choice(workers)).kill()
        while run.poll() is None:
            assert_no_wrong_rows(lake, [expected])
        assert run.returncode == (-9 if kills_driver else 0)
    assert_no_wrong_rows(lake, [expected])
    if kills_driver:
        finished = {path.split("/")[1] for path in files_in(lake, "staging") if path.endswith(".last")}
        published = len(videos(lake))
        again = sizzle(*arguments).json
        assert again["skipped"] >= published and (
            again["decoded_s"] < sum(DURATIONS_S) - 1 or not (finished or published)
        )
    assert contents(lake) == expected


@pytest.mark.soak
def test_a_run_outlasts_30_s_without_its_store(undisturbed, s3_server, s3_bucket):
    if not s3_server.is_real:
        pytest.skip("moto forgets its objects when it stops")
    source, expected = undisturbed
    with Started("run", source, "--lake", s3_bucket, *QUICK_FLAGS) as run:
        wait_for(lambda: any(path.endswith("/0") for path in files_in(s3_bucket, "staging")))
        s3_server.stop()
        time.sleep(30)
        s3_server.start()
        assert run.wait(600) == 0
    assert contents(s3_bucket) == expected
