"""Fitting the highlight network with Ray Train, on workers that may be lost and replaced."""

import json
import logging
import os
import signal
import socket
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import ray
import torch
from ray import train
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.train.v2.api.config import FailureConfig, ScalingConfig
from safetensors.torch import load_file, save_file

from sizzle.errors import SizzleError, StorageError, UsageError
from sizzle.highlights.model import HighlightModel
from sizzle.highlights.workers import Workers
from sizzle.lake.lake import Lake
from sizzle_pipelines.cluster.session import cluster_address, log_ray_to_file
from sizzle_pipelines.training.feed import Cached, Job
from sizzle_pipelines.training.fitting import Fitting, Point
from sizzle_pipelines.training.scratch import ray_scratch

log = logging.getLogger(__name__)

RESTARTS = 3
MOST_THREADS = 4
POLL_S = 0.5
_STATE, _CURVE, _MODEL = "state.safetensors", "curve.json", "model"


class _NoProcessGroup(Backend):
    share_cuda_visible_devices = True  # NCCL needs that.


class _OnOneMachine(TorchConfig):
    """Ray Train starts no process group, since its first worker would listen on every address. `_meet` does."""

    backend_cls = _NoProcessGroup


def fit_on_ray(lake: Lake, job: Job, on_epoch: Callable[[Point], object]) -> HighlightModel:
    """Needs a Ray session. `on_epoch` is called in this process, once for each epoch."""
    log_ray_to_file()
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.2")  # Each epoch's report waits for one.
    if not cluster_address(job.settings.cluster):  # It would be one more process, with nothing to watch.
        os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")
    batch, workers = job.settings.learning.resolved_recipe().batch_videos, job.settings.fit.workers
    if batch % workers:
        log.info("Workers take equal shares, so an update is on %d videos, not %d.", batch + -batch % workers, batch)
    scaling, cpus = _scaling(job)
    embedded = [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    with ray_scratch(lake) as scratch, tempfile.TemporaryDirectory() as meeting_folder:
        progress_path = f"{scratch.folder}/progress.json"
        trainer = TorchTrainer(
            _work,
            train_loop_config={
                "job": ray.put(job),
                "progress_path": progress_path,
                "threads": max(1, int(cpus)),
                "use_gpu": scaling.use_gpu,
                "meeting_folder": meeting_folder,
            },
            torch_config=_OnOneMachine() if embedded or workers == 1 else TorchConfig(),
            scaling_config=scaling,
            run_config=train.RunConfig(
                **scratch.run_config,
                failure_config=FailureConfig(max_failures=RESTARTS, controller_failure_limit=2 * RESTARTS),
                checkpoint_config=train.CheckpointConfig(num_to_keep=1),
            ),
        )
        try:
            with _interruptible(), _relaying(lake, progress_path, on_epoch):
                result = trainer.fit()
        except train.TrainingFailedError as error:
            raise _cause(error) from error
        assert result.checkpoint is not None
        with result.checkpoint.as_directory() as folder:
            return HighlightModel.load(Path(folder, _MODEL))


def _scaling(job: Job) -> tuple[ScalingConfig, float]:
    """As many workers as were asked for, or as still fit once a node is gone; and the CPUs of each."""
    wanted, device = job.settings.fit.workers, job.settings.fit.train_device
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    use_gpu = device == "cuda" or (device == "auto" and gpus > 0)
    if use_gpu and gpus < wanted:
        raise UsageError(f"--workers {wanted} needs as many GPUs, and Ray has {gpus}. Lower it, or --train-device cpu.")
    cpus = [node.get("CPU", 0) for node in nodes]
    sizes = (*range(1 if use_gpu else MOST_THREADS, 0, -1), 0.5, 0.25)
    each = next((size for size in sizes if sum(held // size for held in cpus) >= wanted), None)
    if each is None:
        raise UsageError(f"--workers {wanted} is too many for Ray's {sum(cpus):g} CPUs.")
    scaling = ScalingConfig(
        num_workers=(1, wanted) if len(nodes) > 1 and wanted > 1 else wanted,
        use_gpu=use_gpu,
        resources_per_worker={"CPU": each} | ({"GPU": 1} if use_gpu else {}),
        placement_strategy="PACK" if use_gpu else "SPREAD",
    )
    return scaling, each


def _work(config: dict[str, Any]) -> None:
    job: Job = ray.get(config["job"])
    context = train.get_context()
    torch.set_num_threads(config["threads"])
    together = context.get_world_size() > 1
    if together and not torch.distributed.is_initialized():
        _meet(config["meeting_folder"], "nccl" if config["use_gpu"] else "gloo")
    workers = Workers(
        context.get_world_rank(),
        context.get_world_size(),
        torch.distributed.all_reduce if together else None,
        get_device() if config["use_gpu"] else "cpu",
    )
    here = f"process {os.getpid()} on node {ray.get_runtime_context().get_node_id()[:8]}"
    places = [here] * workers.count
    if together:
        torch.distributed.all_gather_object(places, here)

    videos = Cached(job.read_with_ray_data, job.settings.fit.train_cache_mb)
    videos.fill(range(len(job.videos)))  # Over the epochs, shuffling brings every video to every worker.
    fitting = Fitting(job, videos, workers)
    curve: list[Point] = []
    if checkpoint := train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            fitting.trainer.load_state(load_file(Path(folder, _STATE)))
            curve = json.loads(Path(folder, _CURVE).read_bytes())
    first_epoch = len(curve) + 1
    while not fitting.trainer.done:
        curve.append(fitting.step())
        if workers.rank:
            train.report(curve[-1])
            continue
        with tempfile.TemporaryDirectory() as folder:
            save_file(fitting.trainer.state(), Path(folder, _STATE))
            Path(folder, _CURVE).write_text(json.dumps(curve))
            if fitting.trainer.done:
                fitting.trainer.model().save(Path(folder, _MODEL))
            progress = {"curve": curve, "workers": places, "first_epoch": first_epoch}
            job.features.store.write(config["progress_path"], json.dumps(progress).encode())
            train.report(curve[-1], train.Checkpoint.from_directory(folder))


def _meet(folder: str, backend: str) -> None:
    """Join this machine's workers in a process group. They find each other through a file, and talk on loopback."""
    context = train.get_context()
    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = socket.if_indextoname(1)  # lo, or lo0.
    file = broadcast_from_rank_zero(f"{folder}/{uuid.uuid4().hex}")  # A restart must not read the old addresses.
    rank, count = context.get_world_rank(), context.get_world_size()
    store = torch.distributed.FileStore(file, count)
    torch.distributed.init_process_group(backend, store=store, rank=rank, world_size=count)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ray Train takes over Ctrl-C for good, and answers it by exiting without a word, with code 0 or 1."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)


@contextmanager
def _relaying(lake: Lake, path: str, on_epoch: Callable[[Point], object]) -> Iterator[None]:
    """Pass on what the first worker writes to `path` while the block runs."""
    finished, relayed, workers = threading.Event(), 0, None

    def relay() -> None:
        nonlocal relayed, workers
        with suppress(FileNotFoundError, StorageError):
            progress = json.loads(lake.store.read(path))
            if workers != progress["workers"]:
                verb, workers = "Resumed" if workers else "Started", progress["workers"]
                log.info("%s at epoch %d with %s.", verb, progress["first_epoch"], ", ".join(workers))
            for point in progress["curve"][relayed:]:
                on_epoch(point)
                relayed += 1

    def watch() -> None:
        while not finished.wait(POLL_S):
            with suppress(Exception):  # The last relay, below, meets the same trouble and raises it.
                relay()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
    relay()


def _cause(error: train.TrainingFailedError) -> SizzleError:
    """The worker's own error where it is one that a user can fix."""
    for failure in getattr(error, "worker_failures", {}).values():
        while failure is not None:
            failure = getattr(failure, "cause", failure)  # What a Ray task raised.
            if isinstance(failure, SizzleError):
                return failure
            failure = getattr(failure, "_base_exc", None) or failure.__cause__
    return SizzleError(
        f"Training failed after {RESTARTS} restarts. Every node must be able to reach the lake.\n{str(error)[-2000:]}"
    )
