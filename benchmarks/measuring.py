"""The time and peak memory of a whole command, start-up included."""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

import psutil

SIZZLE = (sys.executable, "-m", "sizzle_pipelines.cli")
WHISPER = ("--audio-encoder", "whisper")
SAMPLE_EVERY_S = 0.5, 3.0  # At first, and at most: counting memory takes time from the command.


@dataclass(frozen=True)
class Measured:
    wall_s: float
    cpu_s: float
    peak_gb: float  # Resident memory of all its processes, with libraries and weights. A shared page counts once.
    out: str

    def __str__(self) -> str:
        return f"{self.wall_s:.1f} s, {self.cpu_s:.1f} CPU-s, {self.peak_gb:.2f} GB"


def _finished_children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(*command: object, cores: int | None = None, variables: Mapping[str, str] | None = None) -> Measured:
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))] if cores else []
    environment = {**os.environ, **(variables or {})}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started_s, cpu_before_s, peak_bytes, sampled_cpu_s = time.monotonic(), _finished_children_cpu_s(), 0, {}
        process = psutil.Popen([*pinned, *map(str, command)], stdout=out, stderr=err, env=environment)
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(each.memory_full_info().pss for each in family))
                sampled_cpu_s |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            with suppress(psutil.TimeoutExpired):
                code = process.wait(median([*SAMPLE_EVERY_S, (time.monotonic() - started_s) / 10]))
                break
        wall_s = time.monotonic() - started_s
        out.seek(0), err.seek(0)
        if code:
            raise RuntimeError(f"{command} ended with {code}:\n{err.read()[-3000:]}")
        # Both counts are low: the kernel's misses Ray's workers, which nobody waits for, and samples miss the end.
        cpu_s = max(_finished_children_cpu_s() - cpu_before_s, sum(sampled_cpu_s.values()))
        return Measured(wall_s, cpu_s, peak_bytes / 1e9, out.read())


def prepare(*encoder_flags: str, variables: Mapping[str, str] | None = None) -> None:
    """Fetch and convert the networks, as a machine does once, so that no timing includes it."""
    measure(*SIZZLE, "weights", "pull", *encoder_flags, variables=variables)
