"""Joining a Ray cluster, or starting an embedded one that stays on loopback and calls nothing outside."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from sizzle.errors import SizzleError
from sizzle_pipelines.settings.run import ClusterSettings

log = logging.getLogger(__name__)


def cluster_address(settings: ClusterSettings) -> str | None:
    """None means an embedded Ray."""
    address = settings.ray_address or os.environ.get("RAY_ADDRESS")
    return None if address in ("", "local") else address


@contextmanager
def ray_session(settings: ClusterSettings) -> Iterator[None]:
    """Ray, for as long as the block runs. A Ray that the caller has started is used and left running."""
    import ray

    if ray.is_initialized():
        yield
        return
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        with mock.patch.object(ray._private.worker, "connect", _quietly()(ray._private.worker.connect)):
            if address := cluster_address(settings):
                _join(address)
            else:
                _start_embedded(settings.cpus)
        if threading.current_thread() is threading.main_thread() and callable(on_terminate):
            signal.signal(signal.SIGTERM, on_terminate)  # Ray has put its own in place.
        log_ray_to_file()
        yield
    finally:
        ray.shutdown()


@contextmanager
def _quietly() -> Iterator[None]:
    """The driver's C++ core would print a false alarm for Ray Data's actors. Told not to, it would print that."""
    standard_error = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere, mock.patch.dict(os.environ, RAY_BACKEND_LOG_LEVEL="fatal"):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


def _join(address: str) -> None:
    import ray

    if address.startswith(("ray://", "http://", "https://")):
        raise SizzleError(
            f"Ray Data needs the driver on a node of the cluster, which {address.partition('//')[0]}// does not give. "
            "Run Sizzle on the head node with --ray-address auto, or submit it with `ray job submit`."
        )
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise SizzleError(f"Cannot join the Ray cluster at {address}: {error}") from error


def _start_embedded(cpus: int | None) -> None:
    import ray
    from ray._private import ray_constants
    from ray._private.node import Node
    from ray._private.utils import get_num_cpus

    if hasattr(os, "sched_getaffinity"):  # Ray heeds a container's quota, but not `taskset`.
        cpus = min(cpus or int(get_num_cpus()), len(os.sched_getaffinity(0)))
    with (
        # Every process then binds to loopback.
        mock.patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # The API server probes cloud metadata addresses, whatever it is told. One node needs no autoscaler either.
        mock.patch.object(Node, "start_api_server"),
        mock.patch.object(Node, "start_monitor"),
        mock.patch.object(Node, "start_log_monitor"),
        # With no dashboard, its agent need not spend seconds of CPU on gathering metrics.
        mock.patch.object(ray._private.utils, "get_dashboard_dependency_error", return_value=ImportError()),
    ):
        try:
            ray.init("local", num_cpus=cpus, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
        except Exception as error:  # Ray raises this very class when the machine is too busy for it to start.
            raise SizzleError(f"Ray could not be started: {error}") from error


def ray_log_folder() -> Path:
    import ray

    node: Any = ray._private.worker._global_node
    return Path(node.get_logs_dir_path())


def log_ray_to_file() -> None:
    """Keep Ray's chatter off the terminal. Each of Ray's libraries undoes this when it is first imported."""
    handler = logging.FileHandler(ray_log_folder() / f"sizzle-driver-{os.getpid()}.log", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(levelname)s %(message)s"))
    for name in ("ray", "ray.data", "ray.train", "ray.tune"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
