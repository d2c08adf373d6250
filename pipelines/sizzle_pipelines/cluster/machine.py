"""What this machine has for a run, counted as an embedded Ray would count it."""

import os

from sizzle_pipelines.cluster.ray_internals import cpus_in_container, free_bytes_in_container
from sizzle_pipelines.cluster.resources import WORKER_BYTES


def usable_cpus(most: int | None) -> int:
    cpus = most or cpus_in_container()
    # Ray heeds a container's quota, but not `taskset`.
    return min(cpus, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cpus


def local_workers(most: int | None) -> int:
    return max(min(usable_cpus(most), free_bytes_in_container() // WORKER_BYTES), 1)
