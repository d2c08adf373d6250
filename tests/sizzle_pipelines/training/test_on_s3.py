"""Training on a lake that only its own AWS profile reaches."""

import pickle
import shutil

import pytest
from pyarrow import fs
from tests.commands import command
from tests.planted_lake import QUICK, planted_lake
from tests.store_front import SECRET

from sizzle.lake.lake import Lake
from sizzle_pipelines.training.scratch import ray_scratch


def test_checkpoints_go_by_the_lakes_own_endpoint(lake_of_profile, tmp_path):
    (tmp_path / "up/inner").mkdir(parents=True)
    (tmp_path / "up/inner/state").write_bytes(b"weights")
    (tmp_path / "down").mkdir()
    with ray_scratch(lake := Lake(lake_of_profile, create=True)) as (folder, storage):
        sent = pickle.dumps(storage["storage_filesystem"])
        assert SECRET.encode() not in sent
        files, path = pickle.loads(sent), f"{storage['storage_path']}/{storage['name']}/checkpoint"
        fs.copy_files(str(tmp_path / "up"), path, destination_filesystem=files)
        assert lake.store.read(f"{folder}/checkpoint/inner/state") == b"weights"
        assert [info.base_name for info in files.get_file_info(fs.FileSelector(path))] == ["inner"]
        fs.copy_files(path, str(tmp_path / "down"), source_filesystem=files)
        assert (tmp_path / "down/inner/state").read_bytes() == b"weights"
        files.delete_dir(path)
        assert files.get_file_info(path).type == fs.FileType.NotFound


@pytest.mark.parametrize(
    "line",
    [
        ("train",),
        pytest.param(("train", "--workers", 2, "--epochs", 2), marks=pytest.mark.soak),
        pytest.param(("tune", "--trials", 3, "--epochs", 2), marks=pytest.mark.soak),
    ],
)
@pytest.mark.usefixtures("quick_training")
def test_models_are_trained_and_fetched_through_the_lakes_profile(lake, lake_of_profile, tmp_path, monkeypatch, line):
    shutil.copy(f"{lake.uri}/mlflow/mlflow.db", tmp_path)  # Making MLflow's tables is slow.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    lake = planted_lake(lake_of_profile)
    command(*line, "--lake", lake_of_profile, *QUICK)
    assert any(entry.path.endswith(".safetensors") for entry in lake.store.list("mlflow/artifacts"))
    assert not list(lake.store.list("training"))
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "another machine"))
    assert command("evaluate", "--lake", lake_of_profile, "--model", "1", "--json").json["model"] == "highlights/1"
    assert SECRET.encode() not in (tmp_path / "mlflow.db").read_bytes()
