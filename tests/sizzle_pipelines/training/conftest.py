import os
import shutil
from unittest import mock

import pytest
from tests.mlflow_server import MlflowServer
from tests.planted_lake import planted_lake

from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.address import named_address


@pytest.fixture(autouse=True)
def own_environment(tmp_path):
    """Models are fetched into a cache of the test's own, and no registry or cluster of the developer's is used."""
    with mock.patch.dict(os.environ, SIZZLE_CACHE=str(tmp_path / "cache"), MLFLOW_TRACKING_URI="", RAY_ADDRESS=""):
        yield


@pytest.fixture(scope="session")
def pristine_lake(tmp_path_factory):
    """Making MLflow's tables is slow, so it is done once."""
    from sizzle_pipelines.registry.connection import connect

    lake = planted_lake(tmp_path_factory.mktemp("pristine"))
    with mock.patch.dict(os.environ, MLFLOW_TRACKING_URI=""):
        connect(named_address(lake))
    return lake


@pytest.fixture
def lake(pristine_lake, tmp_path):
    """Ten labelled videos, and a registry with no models."""
    return Lake(shutil.copytree(pristine_lake.uri, tmp_path / "lake"))


@pytest.fixture(scope="module")
def mlflow_server(tmp_path_factory):
    server = MlflowServer(tmp_path_factory.mktemp("mlflow"))
    try:
        server.start()
        yield server
    finally:
        server.stop()
