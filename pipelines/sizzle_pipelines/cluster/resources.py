"""What Ray's nodes have for a run: CPUs, memory, GPUs and a view of the lake and the sources."""

import logging
import os
import time
from collections.abc import Callable, Iterable

import psutil
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sizzle.errors import SizzleError, UsageError
from sizzle.lake.storage import Store

log = logging.getLogger(__name__)
WORKER_BYTES = 10**9
EXTRACTORS_PER_SCORER = 8
PATIENCE_S = 40.0
LOOK_EVERY_S = 10.0


def _cpus_and_memory() -> list[tuple[int, int]]:
    """For each node, how many workers its CPUs allow and how many its memory does."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [(int(node.get("CPU", 0)), int(node.get("memory", 0) // WORKER_BYTES)) for node in nodes]


def count_workers(most: int | None, cpus_each: float = 1) -> int:
    """On at most `most` CPUs. A cluster that scales up from no workers is asked for that many, or for one."""
    nodes = _cpus_and_memory()
    if not any(cpus for cpus, _ in nodes):
        return most or 1
    room = max(sum(min(int(cpus / cpus_each), by_memory) for cpus, by_memory in nodes), 1)
    return min(room, int(most / cpus_each)) if most else room


def memory_to_reserve() -> int | None:
    """For each worker, where Ray would otherwise put more of them on a node than its memory holds."""
    nodes = _cpus_and_memory()
    is_tight = len(nodes) > 1 and any(by_memory < cpus for cpus, by_memory in nodes) and any(map(min, nodes))
    return WORKER_BYTES if is_tight else None


def gpu_count() -> int:
    return int(ray.cluster_resources().get("GPU", 0))


def _cannot_see(store: Store, path: str) -> str | None:
    try:
        return None if store.stat(path) else "it is not there"
    except Exception as error:
        return str(error)


def check_nodes_see(files: Iterable[tuple[Store, str]]) -> None:
    """Refuse a lake or source of which some node cannot read the given file."""
    seen_here, look = [each for each in files if not _cannot_see(*each)], ray.remote(num_cpus=0)(_cannot_see)
    for node in (node for node in ray.nodes() if node["Alive"]):
        there = look.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], True))
        for (store, _), cause in zip(seen_here, ray.get([there.remote(*each) for each in seen_here]), strict=True):
            if cause:
                advice = "Mount it at the same path on every node, or use s3://"
                raise UsageError(
                    f"The node {node['NodeManagerHostname']} cannot see {store.uri}: {cause.rstrip('.')}. "
                    f"{advice if store.is_local else 'Give every node the AWS settings'}."
                )


class Watchdog:
    """Ends the wait for workers that Ray would restart for ever, as when memory stays short or a GPU is gone."""

    def __init__(self, signs_of_life: Callable[[], object], stall_s: float, needs_gpu: bool) -> None:
        """`signs_of_life` gives something else whenever any worker has made progress."""
        self._signs_of_life, self._stall_s, self._needs_gpu = signs_of_life, stall_s, needs_gpu
        self._seen: object = None
        self.note_progress()

    def note_progress(self) -> None:
        self._progress_at = self._looked_at = time.monotonic()

    def gives_up(self, *, is_out_of_time: bool) -> bool:
        """True if a run whose time is up should wait no longer. Raises SizzleError if the run cannot go on."""
        if time.monotonic() - self._looked_at < LOOK_EVERY_S:
            return False
        self._looked_at = time.monotonic()
        if (signs := self._signs_of_life()) != self._seen:
            self._seen, self._progress_at = signs, self._looked_at
        idle_s = self._looked_at - self._progress_at
        if idle_s < PATIENCE_S:
            return False
        stalled = f"No worker has made progress for {idle_s:.0f} s"
        used = psutil.virtual_memory().percent
        if used / 100 > float(os.environ.get("RAY_memory_usage_threshold", 0.95)):  # noqa: SIM112 (Ray's spelling)
            raise SizzleError(
                f"{stalled}: {used:.0f}% of memory is in use, so Ray ends them. Free some, or lower --cpus."
            )
        if self._needs_gpu and not gpu_count():
            raise SizzleError(f"{stalled}, and the cluster has lost its GPUs. Run again.")
        if idle_s > 2 * self._stall_s + 3 * PATIENCE_S:
            raise SizzleError(
                f"{stalled}. Ray may lack memory or free CPUs or GPUs: see its logs, named in the run record."
            )
        if is_out_of_time:
            log.warning("%s, and --max-runtime has passed. Ray may lack memory or free CPUs.", stalled)
        return is_out_of_time
