"""Fixtures for the tests of training, tuning and the registry."""

import os
import shutil
from pathlib import Path
from unittest import mock

import pytest
from tests.commands import command
from tests.mlflow_server import MlflowServer
from tests.planted_lake import planted_lake

from sizzle.lake.lake import Lake


@pytest.fixture(autouse=True)
def own_environment(tmp_path):
    """Models are fetched into a cache of the test's own, and no registry or cluster of the developer's is used."""
    with mock.patch.dict(os.environ, SIZZLE_CACHE=str(tmp_path / "cache"), MLFLOW_TRACKING_URI="", RAY_ADDRESS=""):
        yield


@pytest.fixture
def quick_training(monkeypatch):
    """Without the plots and the labels' gate, which take two thirds of a small training. test_train.py covers both."""
    monkeypatch.setattr("sizzle_pipelines.training.highlight_task.PLOTTED_VIDEOS", 0)
    monkeypatch.setattr("sizzle_pipelines.gates.checks.check_labels", lambda *_: None)


@pytest.fixture
def lake(own_environment, tmp_path_factory, tmp_path):
    """Ten labelled videos, and a registry with no models. Making MLflow's tables is slow, so it is done once."""
    pristine = tmp_path_factory.getbasetemp() / "pristine"
    if not Path(pristine, "mlflow").exists():
        command("models", "connect", "--lake", planted_lake(pristine).uri)
    return Lake(shutil.copytree(pristine, tmp_path / "lake"))


@pytest.fixture(scope="module")
def mlflow_server(tmp_path_factory):
    server = MlflowServer(tmp_path_factory.mktemp("mlflow"))
    try:
        server.start()
        yield server
    finally:
        server.stop()
