"""Fitting a highlight model with Ray Train, on workers that may be lost and replaced."""

import json
import logging
import os
import signal
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import ray
import torch
from ray import train
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from safetensors.numpy import load_file, save_file

from sizzle.errors import SizzleError, StorageError, UsageError
from sizzle.gpu import NoGpuError
from sizzle.highlights.model import HighlightModel
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.workers import Workers
from sizzle.lake.lake import Lake
from sizzle.temporary import temporary_folder
from sizzle_pipelines.cluster.gpus import count_working_gpus
from sizzle_pipelines.cluster.resources import gpu_count
from sizzle_pipelines.cluster.session import log_ray_to_file
from sizzle_pipelines.settings.training import FitSettings
from sizzle_pipelines.training.feed import Cached, Feed
from sizzle_pipelines.training.fitting import Fitting
from sizzle_pipelines.training.scratch import local_copy, ray_scratch
from sizzle_pipelines.training.task import OnEpoch

log = logging.getLogger(__name__)

RESTARTS = 3
MOST_THREADS = 4
POLL_S = 0.5
STATE_FILE = "state.safetensors"


class _NoProcessGroup(Backend):
    share_cuda_visible_devices = True  # NCCL needs that.


class _OnOneMachine(TorchConfig):
    """Ray Train's own process group would listen on every address, so `_join_workers` makes one on loopback."""

    backend_cls = _NoProcessGroup


def fit_on_ray(lake: Lake, feed: Feed, learning: RecipeSettings, fit: FitSettings, on_epoch: OnEpoch) -> HighlightModel:
    """Needs a Ray session. `on_epoch` is called in this process, once for each epoch."""
    log_ray_to_file()
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.2")  # Each epoch's report waits for one.
    if embedded := [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]:
        os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")  # No cloud can take this node away.
    if extra := -(batch := learning.resolved_recipe().batch_videos) % fit.workers:
        log.info("Workers take equal shares, so an update is on %d videos, not %d.", batch + extra, batch)
    scaling = _scaling(fit)
    with ray_scratch(lake) as (scratch, storage), temporary_folder() as local_folder:
        trainer = TorchTrainer(
            lambda: _work(feed, learning, fit.train_cache_mb, scaling, scratch, local_folder),
            torch_config=_OnOneMachine() if embedded or fit.workers == 1 else TorchConfig(),
            scaling_config=scaling,
            run_config=train.RunConfig(
                **storage,
                failure_config=train.FailureConfig(RESTARTS, controller_failure_limit=2 * RESTARTS),  # type: ignore[call-arg]
                checkpoint_config=train.CheckpointConfig(num_to_keep=1),
            ),
        )
        with _relaying(lake, scratch, on_epoch):
            checkpoint = _fit(trainer)
        with local_copy(checkpoint) as folder:
            return HighlightModel.load(folder)


def _scaling(fit: FitSettings) -> Any:
    """As many workers as were asked for, or as still fit once a node is gone."""
    nodes, wanted = [node["Resources"] for node in ray.nodes() if node["Alive"]], fit.workers
    cpus, use_gpu = [node.get("CPU", 0) for node in nodes], _uses_gpus(fit)
    sizes = (*range(1 if use_gpu else MOST_THREADS, 0, -1), 0.5, 0.25)
    if not (cpus_each := next((size for size in sizes if sum(held // size for held in cpus) >= wanted), 0)):
        raise UsageError(f"--workers {wanted} is too many for Ray's {sum(cpus):g} CPUs.")
    return train.ScalingConfig(
        num_workers=(1, wanted) if len(nodes) > 1 and wanted > 1 else wanted,  # type: ignore[arg-type]
        use_gpu=use_gpu,
        resources_per_worker={"CPU": cpus_each} | ({"GPU": 1} if use_gpu else {}),
        placement_strategy="PACK" if use_gpu else "SPREAD",
    )


def _uses_gpus(fit: FitSettings) -> bool:
    if fit.train_device == "cpu" or (fit.train_device == "auto" and not gpu_count()):
        return False
    try:
        gpus = count_working_gpus()
    except NoGpuError as cause:
        if fit.train_device == "cuda":
            raise UsageError(f"--train-device cuda needs a GPU: {cause}.") from cause
        log.warning("Training uses no GPU: %s.", cause)
        return False
    if gpus < fit.workers:
        raise UsageError(
            f"--workers {fit.workers} needs as many GPUs, and Ray has {gpus} free. Lower it, or --train-device cpu."
        )
    return True


def _fit(trainer: TorchTrainer) -> Any:
    """Gives the last checkpoint. Where a worker met an error that a user can fix, that is raised."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        return trainer.fit().checkpoint
    except SystemExit:  # This is how Ray Train's handler answers Ctrl-C.
        raise KeyboardInterrupt from None
    except train.TrainingFailedError as error:
        for failure in getattr(error, "worker_failures", {}).values():
            while failure:
                if isinstance(cause := getattr(failure, "cause", failure), SizzleError):  # Ray wraps remote errors.
                    raise cause from error
                failure = cause.__cause__
        message = f"Training failed after {RESTARTS} restarts. Every node must be able to reach the lake."
        raise SizzleError(f"{message}\n{str(error)[-2000:]}") from error
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)


def _work(
    feed: Feed, learning: RecipeSettings, cache_mb: float, scaling: Any, scratch: str, local_folder: Path
) -> None:
    """Each worker's loop. After an epoch the first worker saves a checkpoint, and writes a report for `_relaying`."""
    torch.set_num_threads(max(1, int(scaling.resources_per_worker["CPU"])))
    workers = _join_workers(scaling.use_gpu, local_folder)
    places = workers.joined([f"process {os.getpid()} on node {ray.get_runtime_context().get_node_id()[:8]}"])
    videos = Cached(feed.read_with_ray_data, cache_mb)
    videos.fill(range(len(feed.videos)))  # Over the epochs, shuffling brings every video to every worker.
    fitting = Fitting(learning, feed, videos, workers)
    if checkpoint := train.get_checkpoint():
        with local_copy(checkpoint) as folder:
            fitting.trainer.load_state(load_file(Path(folder, STATE_FILE)))
    start = f"{'Resumed' if checkpoint else 'Started'} at epoch {fitting.trainer.epoch + 1} with {', '.join(places)}."
    for metrics in fitting.epochs():
        if workers.rank:
            train.report(metrics)
            continue
        with temporary_folder() as folder:
            save_file(fitting.trainer.state(), Path(folder, STATE_FILE))
            if fitting.trainer.done:
                fitting.trainer.model().save(folder)
            feed.features.store.write(f"{scratch}/{metrics['epoch']}.json", json.dumps([start, metrics]).encode())
            train.report(metrics, train.Checkpoint.from_directory(folder))


def _join_workers(use_gpu: bool, local_folder: Path) -> Workers:
    rank, count = train.get_context().get_world_rank(), train.get_context().get_world_size()
    if count > 1 and not torch.distributed.is_initialized():  # On one machine they find each other through a file.
        os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = socket.if_indextoname(1)  # lo, or lo0.
        file = broadcast_from_rank_zero(f"{local_folder}/{uuid.uuid4().hex}")  # A restart needs a new one.
        store = torch.distributed.FileStore(file, count)
        torch.distributed.init_process_group("nccl" if use_gpu else "gloo", store=store, rank=rank, world_size=count)
    alone = Workers(device=get_device() if use_gpu else "cpu")
    if count == 1:
        return alone
    return Workers(rank, count, torch.distributed.all_reduce, torch.distributed.all_gather_object, alone.device)


@contextmanager
def _relaying(lake: Lake, scratch: str, on_epoch: OnEpoch) -> Iterator[None]:
    """Pass on each epoch's report while the block runs. Ray Train's own reports reach this process only at the end."""
    finished, epoch, shown = threading.Event(), 1, None

    def relay() -> None:
        nonlocal epoch, shown
        with suppress(FileNotFoundError, StorageError):
            while True:
                start, metrics = json.loads(lake.store.read(f"{scratch}/{epoch}.json"))
                if start != shown:
                    log.info(shown := start)
                on_epoch(metrics)
                epoch += 1

    def watch() -> None:
        while not finished.wait(POLL_S):
            with suppress(Exception):  # If the error lasts, the final `relay` below raises it.
                relay()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
    relay()
