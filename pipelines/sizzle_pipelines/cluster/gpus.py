"""The GPUs that a command gets from Ray, and the seats beside each for workers that decode and transcribe on it."""

import logging
import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import ray
from filelock import BaseFileLock, FileLock, Timeout
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from sizzle.gpu import Gpu, NoGpuError, working_gpu
from sizzle.media.hardware.spans import MOST_DECODERS
from sizzle.text.on_gpu import load_cublas
from sizzle_pipelines.cluster.resources import gpu_count
from sizzle_pipelines.cluster.session import ray_log_folder

log = logging.getLogger(__name__)
QUIET_WAIT_S, WAIT_S = 3.0, 60.0  # For a GPU that another job holds: before that is said, and in all.
TRIAL_S = 180.0  # Importing torch from a cold network disk can take a minute.
ENCODER_BYTES, SEAT_BYTES = 4 * 10**9, 3 * 10**9  # Estimates of what each takes of a GPU's memory.


@dataclass(frozen=True)
class Card:
    """A GPU on which torch has computed, and where it is."""

    gpu: Gpu
    node_id: str
    visible_as: str  # In CUDA_VISIBLE_DEVICES.
    can_transcribe: bool


@dataclass(frozen=True)
class Reserved:
    cards: Sequence[Card]
    placement: Any  # The scheduling strategy that puts a task or actor on one of them.


@contextmanager
def reserved_gpus(least_free_bytes: int = 0) -> Iterator[Reserved]:
    """The GPUs that no other job holds, for as long as the block runs. Raises NoGpuError unless all of them work."""
    if not gpu_count():
        raise NoGpuError("Ray has none")
    if _count_free() < gpu_count():
        time.sleep(1)  # Ray's count lags behind a job that has just ended.
    group = ray.util.placement_group([{"GPU": 1}] * max(_count_free(), 1))
    try:
        if not group.wait(QUIET_WAIT_S):
            log.warning("Other jobs hold Ray's GPUs. Waiting up to %.0f s for them.", WAIT_S)
            if not group.wait(WAIT_S):
                raise NoGpuError("other jobs hold Ray's GPUs")
        cards = _tried(group)
        if (fullest := min((card.gpu for card in cards), key=lambda gpu: gpu.free_bytes)).free_bytes < least_free_bytes:
            raise NoGpuError(f"the {fullest.name} has only {fullest.free_bytes / 1e9:.1f} GB free")
        yield Reserved(cards, PlacementGroupSchedulingStrategy(group))
    finally:
        ray.util.remove_placement_group(group)


def count_working_gpus() -> int:
    """For Ray Train and Tune, which then reserve their own. Raises NoGpuError in place of giving 0."""
    with reserved_gpus() as reserved:
        return len(reserved.cards)


def _count_free() -> int:
    return int(ray.available_resources().get("GPU", 0))


def _tried(group: Any) -> list[Card]:
    trial = ray.remote(num_gpus=1, num_cpus=0, max_retries=0)(_try_card)
    places = (PlacementGroupSchedulingStrategy(group, index) for index in range(group.bundle_count))
    try:
        return ray.get([trial.options(scheduling_strategy=place).remote() for place in places], timeout=TRIAL_S)
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), NoGpuError):
            raise cause from None
        raise NoGpuError(f"a trial of the GPU crashed or hung ({type(error).__name__})") from error


def _try_card() -> Card:
    node_id = ray.get_runtime_context().get_node_id()
    return Card(working_gpu(), node_id, os.environ.get("CUDA_VISIBLE_DEVICES", ""), load_cublas())


def seats_beside(cards: Sequence[Card], workers: int) -> list[Card]:
    """One entry for each seat. Such a worker still needs about half a core, for the sound and the shots."""
    most = min(MOST_DECODERS, math.ceil(workers / 2 / len(cards)))
    return [card for card in cards for _ in range(min(most, (card.gpu.free_bytes - ENCODER_BYTES) // SEAT_BYTES))]


def take_seat(seats: Sequence[Card]) -> BaseFileLock | None:
    """Make a GPU of this node the only one that this process sees, if a seat is free. It is held until the lock goes.

    Ray Data gives all actors of a pool the same resources, so those that share a GPU are chosen here.
    """
    node_id = ray.get_runtime_context().get_node_id()
    for number, card in enumerate(seats):
        if card.node_id == node_id:
            lock = FileLock(ray_log_folder().parent / f"sizzle-{node_id[:8]}-{card.visible_as}-{number}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            os.environ["CUDA_VISIBLE_DEVICES"] = card.visible_as
            return lock
    return None
