import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from tests.commands import command
from tests.lakes import copy_files
from tests.planted_lake import QUICK, SPACES, label, plant, planted_lake

from sizzle.highlights.model import HighlightModel
from sizzle.labels.schema import label_table
from sizzle.labels.store import add_labels
from sizzle.labels.videos import lake_labels
from sizzle.lake.lake import Lake
from sizzle.lake.publishing import Publisher
from sizzle_pipelines.registry.address import Address, RegistryError
from sizzle_pipelines.registry.connection import mlflow_client
from sizzle_pipelines.registry.models import checksums, resolve
from sizzle_pipelines.run.moves import follow_lake

pytestmark = pytest.mark.usefixtures("quick_training")
UNTRAINED = ("--recipe", "paper", "--learning-rate", 1e-9, "--epochs", 1)


def train(lake, *flags, expect=0):
    return command("train", "--lake", lake.uri, "--json", *QUICK, *flags, expect=expect).json


def models(lake, *arguments, expect=0):
    return command("models", *arguments, "--lake", lake.uri, "--json", expect=expect).json


def champion(lake):
    model = resolve(Lake(lake.uri), "highlights")
    return model and model.name


def test_only_a_better_model_is_promoted_and_rollback_retraces_the_champions(lake):
    assert not train(lake, *UNTRAINED, "--promote")["promoted"]
    assert champion(lake) is None
    models(lake, "promote", "1")
    better = train(lake, "--promote")
    assert better["promoted"]
    assert "of highlights/1" in better["reason"]
    for flags, verdict in [((), "cannot tell"), (UNTRAINED, "worse")]:  # The first is the same model again.
        trained = train(lake, "--promote", *flags)
        assert not trained["promoted"]
        assert (trained["comparison"]["verdict"], trained["comparison"]["videos"]) == (verdict, 8)
    assert [model["champion"] for model in models(lake, "list")["models"]] == [False, True, False, False]
    assert "highlights/2  yes" in command("models", "list", "--lake", lake.uri).out
    assert resolve(lake, "highlights", "latest").name == "highlights/4"
    assert resolve(lake, "highlights", "label-free") is None
    assert "no highlights model '9'" in models(lake, "promote", "9", expect=2)["error"]

    assert models(lake, "rollback")["champion"] == champion(lake) == "highlights/1"
    assert (models(lake, "rollback")["champion"], champion(lake)) == ("label-free", None)
    assert "no earlier" in models(lake, "rollback", expect=2)["error"]


def test_a_rollback_holds_until_the_labels_change(lake):
    def retrained():
        return command("train", "--lake", lake.uri, "--json", "--promote").json

    assert retrained()["promoted"]
    with mlflow_client(address := resolve(lake.as_it_is_now(), "highlights").address) as client:  # As in MLflow's UI.
        client.delete_registered_model_alias(address.model_name("highlights"), "champion")
    assert "highlights/1 was rolled back" in retrained()["reason"]

    models(lake, "promote", "2")
    add_labels(lake, label_table([label(0, score=0.9)]))
    models(lake, "rollback")
    plant(lake, [10])  # Neither new videos nor the labels of a topic count as a change.
    add_labels(lake, label_table([label(10, topic="dunks")]))
    assert "highlights/2 was rolled back" in retrained()["reason"] and champion(lake) is None

    add_labels(lake, label_table([label(10)]))
    assert retrained()["promoted"]
    lake.store.write("labels/labels.parquet", b"damaged")
    assert models(lake, "rollback")["champion"] == "label-free"


def test_videos_that_the_champion_was_trained_on_decide_no_promotion(lake):
    train(lake, *UNTRAINED)
    models(lake, "promote", "1")
    swapped = {"train": "validation", "validation": "train", "test": "train"}
    splits = {int(video.row["name"][0]): swapped[video.split] for video in lake_labels(lake).videos}
    add_labels(lake, label_table(label(index, split=split) for index, split in splits.items()))
    trained = train(lake, "--promote")
    assert trained["comparison"]["videos"] == 4  # Those that the champion was not trained on.
    assert "too few to tell" in trained["reason"] and "as highlights/1 was trained on them" in trained["reason"]
    assert champion(lake) == "highlights/1"


def test_a_model_of_one_category_is_no_champion_for_a_lake_with_others(lake):
    plant(lake, [10])
    add_labels(lake, label_table(label(index, category="dog" if index < 10 else "ski") for index in range(11)))
    assert "['dog', 'ski']" in train(lake, "--category", "cat", expect=2)["error"]
    trained = train(lake, "--category", "dog", "--promote")
    assert sum(trained["videos"].values()) == 10
    assert "'dog' alone" in trained["reason"]
    assert "'dog' alone" in models(lake, "promote", "1", expect=2)["error"]
    assert champion(lake) is None


def test_a_model_of_other_features_is_refused_and_can_be_replaced(lake):
    train(lake, "--promote")
    plant(lake, range(10), replace(SPACES, visual="pictures-2"))
    for arguments in (["evaluate"], ["models", "promote", "1"]):
        error = command(*arguments, "--lake", lake.uri, expect=2).err
        assert "pictures-1" in error
        assert "pictures-2" in error
    assert train(lake, "--promote")["promoted"]
    assert "pictures-1" in models(lake, "rollback", expect=2)["error"]
    assert champion(lake) == "highlights/2"


def test_a_moved_lake_keeps_its_models_and_a_lost_registry_is_an_error(lake, tmp_path):
    train(lake, *UNTRAINED, "--promote")
    models(lake, "promote", "latest")
    moved = Lake(shutil.move(lake.uri, tmp_path / "moved, 100% (é)"))
    assert HighlightModel.load(resolve(moved, "highlights").folder).recipe.name == "paper"
    assert train(moved, "--promote")["promoted"]
    assert not Path(lake.uri).exists()

    slow = "{'mlflow', 'torch', 'ray'}"
    script = (
        "import sys; from sizzle.lake.lake import Lake; from sizzle_pipelines.registry.models import resolve; "
        f"print(resolve(Lake(sys.argv[1]), 'highlights').name, *{slow} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, moved.uri], text=True) == "highlights/2\n"

    Path(moved.uri, "mlflow/mlflow.db").unlink()
    with pytest.raises(RegistryError, match="file is missing"):
        resolve(moved, "highlights")
    assert "file is missing" in train(moved, expect=1)["error"]


def test_the_next_run_gives_mlflow_the_new_place_and_a_bucket_still_has_the_champion(lake, tmp_path, s3_bucket):
    def followed(place):
        shutil.rmtree(tmp_path / "cache")
        with Publisher(moved := Lake(place)) as publisher:
            follow_lake(moved, publisher)
        now = resolve(moved, "highlights")
        assert now.key == model.key and checksums(now.folder) == files
        with mlflow_client(now.address) as client:
            stored_at = client.get_model_version_download_uri(now.address.model_name("highlights"), "1")
            assert stored_at == f"{client.get_run(now.version.run_id).info.artifact_uri}/model"
        return stored_at

    train(lake, *UNTRAINED)
    models(lake, "promote", "latest")
    files = checksums((model := resolve(lake, "highlights")).folder)
    folder = shutil.move(lake.uri, tmp_path / "moved")
    assert Path(followed(folder).removeprefix("file://"), "MLmodel").is_relative_to(folder)
    copy_files(folder, s3_bucket)
    shutil.rmtree(folder)
    assert Lake(s3_bucket).store.stat(f"{followed(s3_bucket).removeprefix(f'{s3_bucket}/')}/MLmodel")
    assert "can only be read" in train(Lake(s3_bucket), expect=2)["error"]


@pytest.mark.parametrize(
    ("uri", "recorded"),
    [
        ("https://sam:p%40ss@127.0.0.1/mlflow/", "https://127.0.0.1/mlflow"),
        ("uc:https://sam:pass@127.0.0.1", "uc:https://127.0.0.1"),
        ("postgresql://sam:p@ss@127.0.0.1/db?password=x&sslmode=require", "postgresql://127.0.0.1/db?sslmode=require"),
    ],
)
def test_what_a_lake_records_of_its_registry_has_no_credentials(lake, uri, recorded):
    address = Address.of(lake, uri)
    assert address.recorded == recorded
    assert "sam" not in f"{address.error(f'no answer from {uri}')} {address!r}".replace(lake.uri, "")


@pytest.mark.parametrize(
    ("uri", "is_server"),
    [
        ("databricks", True),
        ("databricks://profile", True),
        ("arn:aws:sagemaker:eu-west-1:123456789012:mlflow-tracking-server/videos", True),
        ("azureml://127.0.0.1/mlflow/v1.0/workspaces/videos", True),
        ("mysql+pymysql://127.0.0.1/db", False),
    ],
)
def test_the_addresses_of_services_and_databases_go_to_mlflow_as_they_are(tmp_path, uri, is_server):
    address = Address.of(Lake(tmp_path, create=True), uri)
    assert (address.uri, address.recorded, address.is_server) == (uri, uri, is_server)


def test_a_folder_is_a_registry_only_where_mlflow_takes_one_and_an_unknown_scheme_never(tmp_path, monkeypatch):
    lake = planted_lake(tmp_path / "lake", 5)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "htp://127.0.0.1")
    assert "unsupported URI" in models(lake, "connect", expect=1)["error"]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "./ml runs")
    assert "not a folder" in models(lake, "connect", expect=2)["error"]
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    command("train", "--lake", lake.uri)
    monkeypatch.chdir(lake.uri)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    models(lake, "promote", "1")
    assert resolve(Lake(lake.uri), "highlights").seen("trained_on")


def test_lakes_that_share_a_server_do_not_share_a_champion(mlflow_server, s3_bucket, lake, tmp_path, monkeypatch):
    on_s3 = planted_lake(f"{s3_bucket}/lake")
    assert "MLFLOW_TRACKING_URI" in train(on_s3, expect=2)["error"]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server.uri.replace("//", "//sam:hunter2@"))
    train(on_s3, *UNTRAINED, "--promote")
    models(on_s3, "promote", "1")
    trained = train(on_s3, "--promote")
    assert trained["promoted"]
    assert b"hunter2" not in on_s3.store.read("lake.json")

    assert "models connect" in train(lake, expect=2)["error"]  # It has a registry of its own.
    assert models(lake, "connect") == {"registry": mlflow_server.uri, "models": []}
    assert train(lake, "--promote")["model"] == champion(lake) == "highlights/1"
    copy = Lake(shutil.copytree(lake.uri, tmp_path / "copy"))
    assert "--fresh" in models(copy, "rollback", expect=2)["error"]
    models(copy, "connect", "--fresh")
    assert (champion(copy), champion(lake), champion(on_s3)) == (None, "highlights/1", "highlights/2")

    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # The lake remembers its registry.
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "another machine"))
    assert command("evaluate", "--lake", on_s3.uri, "--json").json["model"] == "highlights/2"
    assert models(on_s3, "rollback")["champion"] == "highlights/1"

    mlflow_server.stop()
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with pytest.raises(RegistryError, match=mlflow_server.uri):
        champion(on_s3)
