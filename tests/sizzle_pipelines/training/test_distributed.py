import logging
import os
import re
import signal
from contextlib import ExitStack, contextmanager
from unittest import mock

import mlflow
import numpy as np
import psutil
import pytest
from tests.commands import command, started, wait_for_line
from tests.planted_lake import QUICK, label, plant, planted_lake

from sizzle.highlights.examples import Example
from sizzle.highlights.model import HighlightModel
from sizzle.labels.schema import label_table
from sizzle.labels.store import add_labels
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.models import resolve

EPOCHS = 16
FLAGS = (*QUICK, "--epochs", EPOCHS, "--learning-rate", 0.001, "--batch-videos", 2)


def train(lake, *flags):
    return command("train", "--lake", lake.uri, "--json", *FLAGS, *flags)


def scores(lake, ref):
    lake = Lake(lake.uri)
    model = HighlightModel.load(resolve(lake, "highlights", ref).folder)
    videos = map(lake.features.read, lake.usable_videos().to_pylist())
    return np.concatenate([model.score(Example.of(one, None)).scores for one in videos])


@contextmanager
def mid_run(act):
    """Calls `act` with the workers' (process id, node) once the third epoch is over."""
    workers = []

    def watch(record):
        workers.extend(re.findall(r"process (\d+) on node (\w+)", record.getMessage()))
        if record.getMessage().startswith("Epoch 3 "):
            act(workers)
        return True

    with ExitStack() as stack:
        for module in ("distributed", "highlight_task"):
            logger = logging.getLogger(f"sizzle_pipelines.training.{module}")
            stack.enter_context(mock.patch.object(logger, "filters", [watch]))
        yield


@pytest.mark.soak
def test_two_workers_of_which_one_is_killed_register_the_model_that_one_worker_does(lake):
    plant(lake, [10], has_audio=False)
    add_labels(lake, label_table([label(10, split="train")]))  # Seven videos, so the shards are uneven.
    train(lake)
    with mid_run(lambda workers: os.kill(int(workers[1][0]), signal.SIGKILL)):
        done = train(lake, "--workers", 2, "--train-device", "cpu")
    assert int(re.search(r"Resumed at epoch (\d+)", done.err)[1]) > 1
    assert np.ptp(scores(lake, "1")) > 0.1
    np.testing.assert_allclose(scores(lake, "2"), scores(lake, "1"), atol=1e-4)
    client = mlflow.MlflowClient(f"sqlite:///{lake.uri}/mlflow/mlflow.db")
    losses = client.get_metric_history(done.json["mlflow_run_id"], "loss")
    assert sorted(point.step for point in losses) == list(range(1, EPOCHS + 1))
    assert not list(lake.store.list("training"))


@pytest.mark.soak
def test_an_interrupted_run_leaves_nothing_behind_and_the_next_trains_with_its_own_settings(lake):
    with started("train", "--lake", lake.uri, *FLAGS, "--epochs", 10_000, "--workers", 2) as process:
        wait_for_line(process, "Epoch 2 ")
        helpers = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(300) == 130
    assert not psutil.wait_procs(helpers, 60)[1]
    other = ("--recipe", "self-supervised", "--epochs", 2)
    overflowing = ("--train-cache-mb", 0.008)
    assert train(lake, *other, "--workers", 2, *overflowing).json["model"] == "highlights/1"
    train(lake, *other)
    np.testing.assert_allclose(scores(lake, "1"), scores(lake, "2"), atol=1e-4)


@pytest.mark.soak
def test_training_uses_both_nodes_and_survives_losing_one(mlflow_server, s3_bucket, tmp_path, monkeypatch):
    from ray.cluster_utils import Cluster

    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server.uri)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")  # The head then asks no cloud where it is.
    lake = planted_lake(f"{s3_bucket}/lake")
    train(lake)
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    try:
        head, second = cluster.head_node, cluster.add_node(num_cpus=1)
        used = set()

        def lose_a_node(workers):
            used.update(node for _, node in workers)
            cluster.remove_node(second, allow_graceful=False)

        with mid_run(lose_a_node):
            done = train(lake, "--workers", 2, "--train-device", "cpu", "--ray-address", cluster.address, "--promote")
    finally:
        cluster.shutdown()
    assert used == {head.node_id[:8], second.node_id[:8]}
    assert re.search(rf"Resumed at epoch \d+ with process \d+ on node {head.node_id[:8]}\.", done.err)
    assert done.json["promoted"]
    np.testing.assert_allclose(scores(lake, "2"), scores(lake, "1"), atol=1e-4)
    assert not list(lake.store.list("training"))
