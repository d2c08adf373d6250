"""The private interfaces of Ray that Sizzle uses, each where Ray has no public switch.

pyproject.toml holds Ray to one minor version, and tests/sizzle_pipelines/test_ray_internals.py fails when they change.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ray._private import ray_constants, utils, worker
from ray._private.accelerators import AMDGPUAcceleratorManager, NvidiaGPUAcceleratorManager
from ray._private.node import Node


def cpus_in_container() -> int:
    return int(utils.get_num_cpus())


def free_bytes_in_container() -> int:
    return int(utils.estimate_available_memory())


def machine_has_gpu() -> bool:
    """Of a make that torch drives through CUDA or ROCm."""
    return any(
        make.get_current_process_visible_accelerator_ids() != [] and make.get_current_node_num_accelerators()
        for make in (NvidiaGPUAcceleratorManager, AMDGPUAcceleratorManager)
    )


@contextmanager
def private_node() -> Iterator[None]:
    """A Ray that is started in the block listens on loopback alone, and calls nothing outside."""
    with ExitStack() as undo:
        _set_variable(undo, ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, "0")  # Loopback, for Ray's other processes,
        _replace(undo, ray_constants, "ENABLE_RAY_CLUSTER", False)  # and for this one.
        # The API server probes cloud metadata addresses, even with usage reports off. One node needs no monitors.
        for name in ("start_api_server", "start_monitor", "start_log_monitor"):
            _replace(undo, Node, name, lambda *_, **__: None)
        # Ray then starts its minimal agent, which spends no CPU on metrics for a dashboard.
        _replace(undo, utils, "get_dashboard_dependency_error", ImportError)
        yield


@contextmanager
def quiet_driver() -> Iterator[None]:
    """Ray's C++ core logs a harmless error about Ray Data's actors, so its log level is raised in this process alone.

    It announces the new level on stderr, and on a first run the token that it has made, so stderr is muted for both.
    """
    with ExitStack() as undo:
        for name in ("connect", "ensure_token_if_auth_enabled"):
            _replace(undo, worker, name, _muted(getattr(worker, name)))
        yield


def _muted(function: Callable[..., None]) -> Callable[..., None]:
    def call(*arguments: object, **keywords: object) -> None:
        with ExitStack() as undo, Path(os.devnull).open("w") as nowhere:
            _set_variable(undo, "RAY_BACKEND_LOG_LEVEL", "fatal")
            undo.callback(os.close, standard_error := os.dup(2))
            undo.callback(os.dup2, standard_error, 2)
            os.dup2(nowhere.fileno(), 2)
            function(*arguments, **keywords)

    return call


def stop_dataset(dataset: Any) -> None:
    """End a dataset that another thread is waiting on. The public way, closing its iterator, needs that thread idle."""
    if executor := dataset._current_executor:
        executor.shutdown(force=True)


def _replace(undo: ExitStack, owner: object, name: str, value: object) -> None:
    undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def _set_variable(undo: ExitStack, name: str, value: str) -> None:
    undo.callback(os.environ.update, {name: os.environ[name]} if name in os.environ else {})
    undo.callback(os.environ.pop, name)
    os.environ[name] = value
