"""What cluster/ray_internals.py relies on. A failure here means that Ray has changed, and that file must follow."""

import inspect
import os

import psutil
import pytest
import ray
from ray._private import ray_constants, services, utils, worker
from ray._private.accelerators import NvidiaGPUAcceleratorManager
from ray._private.node import Node
from ray.data import Dataset
from ray.data._internal.execution.streaming_executor import StreamingExecutor

from sizzle_pipelines.cluster.ray_internals import (
    cpus_in_container,
    free_bytes_in_container,
    machine_has_gpu,
    private_node,
    quiet_driver,
)


@pytest.mark.parametrize(
    ("function", "uses"),
    [
        (
            Node.start_head_processes,
            {"start_gcs_server", "start_monitor", "start_ray_client_server", "start_api_server"},
        ),
        (Node.start_ray_processes, {"start_log_monitor", "start_raylet"}),
    ],
)
def test_a_node_starts_no_process_that_has_not_been_looked_at(function, uses):
    assert {name for name in inspect.unwrap(function).__code__.co_names if name.startswith("start_")} == uses


def test_ray_still_calls_what_is_replaced():
    assert {"connect", "ensure_token_if_auth_enabled"} <= set(inspect.unwrap(ray.init).__code__.co_names)
    assert "get_dashboard_dependency_error" in services.start_raylet.__code__.co_names
    assert "ENABLE_RAY_CLUSTER" in services.get_node_ip_address.__code__.co_names


def test_ray_still_counts_what_the_machine_has(monkeypatch):
    assert 1 <= cpus_in_container() <= os.cpu_count()
    assert 0 < free_bytes_in_container() <= psutil.virtual_memory().total
    monkeypatch.setattr(NvidiaGPUAcceleratorManager, "get_current_node_num_accelerators", lambda: 1)
    for visible in ("0", ""):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert machine_has_gpu() == bool(visible)


def test_a_dataset_still_has_an_executor_that_can_be_stopped():
    assert "_current_executor" in Dataset.__init__.__code__.co_names
    assert "force" in inspect.signature(StreamingExecutor.shutdown).parameters


@pytest.mark.parametrize("variable", [None, "1"])
def test_every_replacement_is_undone(monkeypatch, variable):
    monkeypatch.delenv(ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, raising=False)
    if variable:
        monkeypatch.setenv(ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, variable)

    def state():
        return [dict(os.environ), *(dict(vars(owner)) for owner in (Node, ray_constants, utils, worker))]

    before = state()
    with private_node(), quiet_driver():
        assert services.get_node_ip_address() == "127.0.0.1"
        assert state() != before
    assert state() == before
