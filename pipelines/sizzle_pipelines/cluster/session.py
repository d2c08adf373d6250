"""Joining a Ray cluster, or starting an embedded one that stays on loopback and calls nothing outside."""

import logging
import math
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sizzle.errors import SizzleError
from sizzle_pipelines.cluster.ray_folders import owning
from sizzle_pipelines.settings.run import ClusterSettings

log = logging.getLogger(__name__)


def given_address(settings: ClusterSettings) -> str | None:
    return settings.ray_address or os.environ.get("RAY_ADDRESS") or None


def cluster_address(settings: ClusterSettings) -> str | None:
    """None means an embedded Ray."""
    return None if (address := given_address(settings)) == "local" else address


@contextmanager
def ray_session(settings: ClusterSettings, *, extracts: bool = False) -> Iterator[None]:
    """Ray, for as long as the block runs. A Ray that the caller has started is used and left running."""
    import ray

    from sizzle_pipelines.cluster.ray_internals import quiet_driver

    if ray.is_initialized():
        yield
        return
    on_terminate = signal.getsignal(signal.SIGTERM)
    with ExitStack() as after_shutdown, ExitStack() as stack:
        stack.callback(ray.shutdown)
        with quiet_driver():
            if address := cluster_address(settings):
                _join(address)
            else:
                _start_embedded(settings.cpus, extracts=extracts)
                after_shutdown.enter_context(owning(ray_log_folder().parent))
        if threading.current_thread() is threading.main_thread() and callable(on_terminate):
            signal.signal(signal.SIGTERM, on_terminate)  # Ray has put its own in place.
        log_ray_to_file()
        yield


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


def _start_embedded(cpus: int | None, *, extracts: bool) -> None:
    import ray

    from sizzle_pipelines.cluster.machine import usable_cpus
    from sizzle_pipelines.cluster.ray_internals import private_node
    from sizzle_pipelines.cluster.resources import EXTRACTORS_PER_SCORER

    cpus = usable_cpus(cpus)
    # Beside the extracting actors, Ray would keep an idle worker for each CPU. Only those that score are needed.
    config = {"num_workers_soft_limit": math.ceil(cpus / EXTRACTORS_PER_SCORER)} if extracts else None
    try:
        with private_node():
            ray.init(
                "local",
                num_cpus=cpus,
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
                _system_config=config,
            )
    except Exception as error:  # Ray raises a bare Exception when the machine is too busy for it to start.
        raise SizzleError(f"Ray could not be started: {error}") from error


def ray_log_folder() -> Path:
    import ray

    context = ray.get_runtime_context()
    return Path(context.get_temp_dir(), context.get_session_name(), "logs")


def log_ray_to_file() -> None:
    """Keep Ray's chatter off the terminal. Each of Ray's libraries undoes this when it is first imported."""
    handler = logging.FileHandler(ray_log_folder() / f"sizzle-driver-{os.getpid()}.log", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(levelname)s %(message)s"))
    for name in ("ray", "ray.data", "ray.train", "ray.tune"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
