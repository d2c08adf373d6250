"""The command, on Ray and without it."""

import os
import shutil
import signal

import numpy as np
import psutil
import pytest
from tests.checkpoints import write_cnn14
from tests.lakes import QUICK_FLAGS, read_glob, videos
from tests.media import write_scene
from tests.processes import FAULTY, ON_RAY, Started, wait_for

from sizzle.cache import cache_root
from sizzle.lake.lake import Lake
from sizzle.lake.location import open_store


def test_from_a_bucket_to_a_bucket_with_panns_gives_the_features_of_one_local_span(sizzle, s3_bucket, tmp_path):
    sizzle("weights", "pull", *QUICK_FLAGS)
    for folder in (cache_root() / "models").glob("[rw][eo]*/"):  # Those of resnet18 and the words.
        shutil.copytree(folder, tmp_path / "cache/models" / folder.name)
    own = {"SIZZLE_CACHE": str(tmp_path / "cache")}
    write_cnn14(tmp_path / "cnn14.pth")
    sizzle("weights", "add", "panns", tmp_path / "cnn14.pth", "--any-hash", env=own)
    scene, source = (
        write_scene(tmp_path / "a b.mp4", 64, (57, 63), sample_rate_hz=48_000),
        open_store(f"{s3_bucket}/in"),
    )
    source.write("day 1/a b.mp4", scene)
    source.write("broken.mp4", b"<html>403</html>")
    lake, flags = f"{s3_bucket}/lake", ("--visual-encoder", "resnet18", "--no-speech", "--json")

    done = sizzle("run", source.uri, "--lake", lake, "--span-s", 30, "--reels", *flags, *ON_RAY, env=own, expect=3)
    assert (done.json["processed"], done.json["failed"]) == (1, 1) and "Traceback" not in done.err
    assert sum(done.json["pieces_by_node"]["extract"].values()) == 3
    assert "text, not media" in videos(lake)["broken.mp4"]["error"]
    (best, *_) = read_glob(lake, "highlights").sort_by("rank").to_pylist()
    assert 57 <= best["start_s"] < best["end_s"] <= 64.1
    store = Lake(lake).store
    assert store.stat(read_glob(lake, "summary_segments")["summary_uri"][0].as_py().removeprefix(f"{lake}/"))
    assert store.stat(f"reels/{best['video_id']}.mp4")

    again = sizzle("run", source.uri, "--lake", lake, "--json", env=own).json
    assert (again["skipped"], again["processed"], again["ray_logs"]) == (2, 0, None)

    local = sizzle("extract", scene, "--lake", tmp_path / "local", "--cpus", 1, *flags, env=own)
    assert done.json["ray_logs"] and not local.json["ray_logs"]
    apart = Lake(lake).features.read(videos(lake)["day 1/a b.mp4"])
    whole = Lake(tmp_path / "local").features.read(videos(tmp_path / "local")["a b.mp4"])
    for name in ("visual_embeddings", "audio_embeddings", "perceptual"):
        np.testing.assert_allclose(getattr(apart, name), getattr(whole, name), atol=1e-4, rtol=0)


@pytest.mark.parametrize("where", [(), pytest.param(ON_RAY, marks=pytest.mark.soak)], ids=["without Ray", "on Ray"])
def test_a_disk_that_fills_during_extraction_ends_the_run_with_its_cause(tmp_path, where):
    write_scene(tmp_path / "in/a.mp4", 120, None, rate=1, audio=None)
    arguments = ("run", tmp_path / "in", "--lake", tmp_path / "lake", *QUICK_FLAGS, *where)
    with Started(*arguments, env=FAULTY | {"DISK_IS_FULL": "1"}) as run:
        assert run.wait(120) == 1 and "the disk is full" in run.stderr.read()
        wait_for(lambda: not run.family(), 10)


@pytest.mark.parametrize("stop", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.soak)])
def test_a_run_stays_on_loopback_holds_its_lake_and_stops_cleanly(sizzle, tmp_path, stop):
    write_scene(tmp_path / "in/a.mp4", 900, None, rate=1, audio=None)
    arguments = ("run", tmp_path / "in", "--lake", tmp_path / "lake", *QUICK_FLAGS, *ON_RAY)
    with Started(*arguments, env={"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}) as run:
        wait_for(lambda: any(tmp_path.glob("lake/staging/*/*/0")))
        run.send_signal(signal.SIGSTOP)
        pids = {process.pid for process in run.family()}
        sockets = [each for each in psutil.net_connections() if each.pid in pids]
        addresses = {
            address.ip.removeprefix("::ffff:") for each in sockets for address in (each.laddr, each.raddr) if address
        }
        assert len(pids) > 3 and addresses and addresses <= {"127.0.0.1", "::1"}
        assert "Another run" in sizzle(*arguments, expect=4).err
        os.kill(run.pid, stop), run.send_signal(signal.SIGCONT)
        assert run.wait(120) == 128 + stop and "Traceback" not in run.stderr.read()
        wait_for(lambda: not run.family(), 10)


@pytest.mark.parametrize("stop", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.soak)])
def test_without_ray_a_worker_ends_with_its_run_even_if_it_hangs(tmp_path, stop):
    write_scene(tmp_path / "in/hangs.mp4", 1, None, rate=1, audio=None)
    with Started("run", tmp_path / "in", "--lake", tmp_path / "lake", *QUICK_FLAGS, env=FAULTY) as run:
        wait_for(lambda: any(tmp_path.glob("lake/staging/*/*.span-0")))
        assert len(run.family()) == 2
        run.send_signal(stop)
        wait_for(lambda: not run.family(), 60)
        assert "Traceback" not in run.stderr.read()
