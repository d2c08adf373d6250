"""`sizzle forget` names the models that learned from a video, and takes its name out of their MLflow runs."""

from pathlib import Path

import pytest
from tests.commands import command
from tests.planted_lake import planted_lake
from tests.traces import files_holding

from sizzle.labels.videos import lake_labels
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.models import checksums, resolve

pytestmark = pytest.mark.usefixtures("quick_training")


@pytest.mark.parametrize("registry", ["embedded", pytest.param("server", marks=pytest.mark.soak)])
def test_the_models_are_named_and_stay_whole(lake, tmp_path, monkeypatch, request, registry):
    def forget(name, *flags):
        return command("forget", name, *flags, "--lake", lake.uri, "--json").json["models"]

    artifacts = Path(lake.uri, "mlflow")
    if registry == "server":
        server = request.getfixturevalue("mlflow_server")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.uri)
        lake, artifacts = planted_lake(tmp_path / "served"), server.folder
    monkeypatch.setattr("sizzle_pipelines.training.highlight_task.PLOTTED_VIDEOS", 1)
    command("train", "--lake", lake.uri)
    files = checksums(resolve(Lake(lake.uri), "highlights", "1").folder)
    names = {video.split: video.row["name"] for video in reversed(lake_labels(lake).videos)}
    (plot,) = artifacts.rglob("attention-1.png")

    assert forget(names["test"]) == [] and forget(names["train"], "--dry-run") == ["highlights/1"]
    assert files_holding(artifacts, names["train"]) and plot.stat().st_size
    assert forget(names["train"]) == forget(names["validation"]) == ["highlights/1"]
    assert not files_holding(artifacts, *names.values()) and not plot.stat().st_size
    assert not files_holding(lake.uri, *names.values())
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "another machine"))
    assert checksums(resolve(Lake(lake.uri), "highlights", "1").folder) == files
    listed = command("forget", "--list", "--lake", lake.uri, "--json").json["videos"]
    assert [video["models"] for video in listed] == [["highlights/1"], ["highlights/1"], []]
