"""The wall time and peak memory of a whole command, start-up included."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil
from benchmarks.media_sets import ROOT

SIZZLE = (sys.executable, "-m", "sizzle_pipelines.cli")
# Seeded weights stand in for PANN and the 3D ResNet, so they are kept out of the user's own cache.
VARIABLES = {
    "SIZZLE_CACHE": str(ROOT / "cache"),
    "DAFT_ANALYTICS_ENABLED": "0",
    "DO_NOT_TRACK": "1",
    "DAFT_PROGRESS_BAR": "0",
}


@dataclass(frozen=True)
class Measured:
    wall_s: float
    peak_gb: float  # Resident memory of all its processes, less the pages that they share with files or each other.
    out: str


def measure(*command: object, cores: int | None = None) -> Measured:
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))] if cores else []
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started, peak = time.monotonic(), 0
        process = psutil.Popen([*pinned, *map(str, command)], stdout=out, stderr=err, env=os.environ | VARIABLES)
        while True:
            with suppress(psutil.Error):
                sizes = [each.memory_info() for each in [process, *process.children(recursive=True)]]
                peak = max(peak, sum(size.rss - size.shared for size in sizes))
            with suppress(psutil.TimeoutExpired):
                code = process.wait(0.5)
                break
        wall_s = time.monotonic() - started
        out.seek(0), err.seek(0)
        if code:
            raise RuntimeError(f"{command} ended with {code}:\n{err.read()[-3000:]}")
        return Measured(wall_s, peak / 1e9, out.read())


def fresh_folder(name: str):
    shutil.rmtree(folder := ROOT / "out" / name, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def prepare(*flags: str) -> None:
    """Fetch and convert the networks, as a machine does once."""
    from tests.checkpoints import write_cnn14, write_r3d34

    for name, write in {"panns": write_cnn14, "r3d34": write_r3d34}.items():
        if not (ROOT / "cache/weights" / name).exists():
            write(path := fresh_folder("weights") / "seeded.pth")
            measure(*SIZZLE, "weights", "add", name, path, "--any-hash")
    subprocess.run([*SIZZLE, "weights", "pull", *flags], env=os.environ | VARIABLES, check=True, capture_output=True)
