"""The registry after a kill, an MLflow upgrade or damage, and in a lake with an awkward path."""

import itertools
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import mlflow.store.db.utils
import pytest
from sqlalchemy import Engine, event
from tests.commands import command
from tests.planted_lake import QUICK, planted_lake
from tests.servers import free_port
from tests.training_fixtures import lake, own_environment  # noqa: F401

KILLED_WHILE_WRITING = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")  # Changed pages reach the file before the commit.
database.execute("UPDATE registered_model_aliases SET version = 1")
database.execute("UPDATE model_versions SET description = hex(zeroblob(200000))")
os.kill(os.getpid(), 9)
"""
NEXT_MIGRATION = """
import sqlalchemy, alembic
revision, down_revision = "0123456789ab", "{}"
def upgrade():
    for name in ("first", "second"):
        alembic.op.add_column("experiments", sqlalchemy.Column(name, sqlalchemy.Integer))
"""


def sizzle(folder, *arguments, expect=0):
    done = command(*arguments, "--lake", folder, "--json", expect=expect)
    return done.out and done.json


def champion(folder):
    return next((one["model"] for one in sizzle(folder, "models", "list")["models"] if one["champion"]), "label-free")


@contextmanager
def stopped_before(statement, number):
    """Ends the command just before MLflow's `number`th SQL statement that starts so. Nothing is written after that."""
    count = itertools.count(1)

    def stop(connection, cursor, text, *_):
        if text.strip().startswith(statement) and next(count) >= number:
            raise KeyboardInterrupt

    event.listen(Engine, "before_cursor_execute", stop)
    try:
        yield
    finally:
        event.remove(Engine, "before_cursor_execute", stop)


@pytest.fixture
def trained(request, tmp_path, tmp_path_factory):
    """A lake in which highlights/1 and then highlights/2 were promoted."""
    original = tmp_path_factory.getbasetemp() / "two champions"
    if not original.exists():
        folder = request.getfixturevalue("lake").uri
        for seed in (1, 2):
            sizzle(folder, "train", *QUICK, "--epochs", 1, "--seed", seed)
            sizzle(folder, "models", "promote", seed)
        shutil.move(folder, original)
    return shutil.copytree(original, tmp_path / "trained")


def test_a_write_that_a_kill_cut_short_is_undone(trained):
    assert champion(trained) == "highlights/2"
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, trained / "mlflow/mlflow.db"], check=False)
    assert (trained / "mlflow/mlflow.db-journal").exists()
    assert champion(trained) == "highlights/2"


@pytest.mark.parametrize("write", [2, 3])
@pytest.mark.parametrize(
    ("action", "histories"),
    [(["rollback"], [["2", "1"], ["1"]]), (["promote", "label-free"], [["2", "1"], ["label-free", "2", "1"]])],
)
def test_the_history_of_champions_is_the_old_or_the_new_wherever_a_change_stops(trained, action, histories, write):
    with stopped_before(("INSERT", "UPDATE", "DELETE"), write):
        sizzle(trained, "models", *action, expect=130)
    history = [champion(trained)]
    while history[-1] != "label-free" or len(history) == 1:
        history.append(sizzle(trained, "models", "rollback")["champion"])
    assert [name.removeprefix("highlights/") for name in history[:-1]] in histories


def test_a_registry_whose_making_was_stopped_is_made_again(tmp_path):
    folder = planted_lake(tmp_path / "lake", 1).uri
    with stopped_before("ALTER TABLE _alembic_tmp", 1):
        sizzle(folder, "models", "connect", expect=130)
    with closing(sqlite3.connect(f"{folder}/mlflow/mlflow.db")) as database:  # Half made, as earlier versions left it.
        database.execute("CREATE TABLE IF NOT EXISTS _alembic_tmp_metrics (key TEXT)")
    assert sizzle(folder, "models", "connect")["models"] == []


@contextmanager
def newer_mlflow(folder):
    """The installed MLflow, with one more migration."""
    utilities = mlflow.store.db.utils
    migrations = shutil.copytree(Path(utilities.__file__).parents[1] / "db_migrations", folder / "store/db_migrations")
    (migrations / "versions/next.py").write_text(NEXT_MIGRATION.format(utilities._get_latest_schema_revision()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(utilities, "_get_package_dir", lambda: str(folder))
        if database := sys.modules.get("sizzle_pipelines.registry.database"):  # It asks once in a process.
            patch.setattr(database, "_needed_schema", lambda: "0123456789ab")
        yield


def test_an_mlflow_upgrade_migrates_the_registry_even_if_the_first_try_is_stopped(trained, tmp_path):
    with newer_mlflow(tmp_path / "mlflow"):
        with stopped_before("ALTER TABLE", 2):
            sizzle(trained, "models", "rollback", expect=130)
        assert sizzle(trained, "train", *QUICK, "--epochs", 1)["model"] == "highlights/3"
        assert champion(trained) == "highlights/2"
    assert "upgrade MLflow" in sizzle(trained, "models", "rollback", expect=1)["error"]


def test_a_lake_with_an_awkward_path_keeps_its_registry_inside_and_readable_by_all(lake, tmp_path):
    folder = tmp_path / "parent" / "100%25 what?x=1#é"
    shutil.move(lake.uri, folder)
    for task in ("highlights", "saliency"):
        sizzle(folder, "train", *QUICK, "--epochs", 1, "--task", task)
    assert sizzle(folder, "evaluate")["model"] == "highlights/1"
    assert list(folder.parent.iterdir()) == [folder]
    listed = sizzle(folder, "models", "list")
    assert len(mlflow.MlflowClient(listed["registry"]).search_model_versions()) == 2


def test_model_files_have_the_modes_of_the_rest_of_the_lake(trained):
    sizzle(trained, "train", "--task", "saliency")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (trained / "mlflow/artifacts").rglob("*")}
    assert modes == {stat.S_IMODE((trained / name).stat().st_mode) for name in ("lake.json", "videos")}


@pytest.mark.parametrize("name", ["model.safetensors", "model.json", "seen.json"])
def test_a_damaged_model_file_is_named_and_works_again_once_restored(trained, tmp_path, monkeypatch, name):
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "new cache"))
    whole = {file: file.read_bytes() for file in trained.rglob(name)}
    for file in whole:
        os.truncate(file, 20)
    error = sizzle(trained, "evaluate", expect=1)["error"]
    assert any(str(file) in error for file in whole)
    assert "models rollback" in error
    for file, data in whole.items():
        file.write_bytes(data)
    scores = sizzle(trained, "evaluate")["scores"]
    os.truncate(next((tmp_path / "new cache").rglob(name)), 20)  # This machine's copy is simply fetched again.
    assert sizzle(trained, "evaluate")["scores"] == scores


@pytest.mark.parametrize("size_bytes", [0, 10_000])
def test_a_damaged_registry_is_named_and_left_as_it_is(trained, size_bytes):
    os.truncate(file := trained / "mlflow/mlflow.db", size_bytes)
    error = sizzle(trained, "models", "list", expect=1)["error"]
    assert str(file) in error
    assert "restore it" in error
    assert file.stat().st_size == size_bytes


@pytest.mark.parametrize(
    "uri",
    ["http://sam:hunter2@{}", "http://{}/?token=hunter2", "postgresql://sam:hunter2@{}/db", "odd://sam:hunter2@{}"],
)
def test_the_credentials_of_a_registry_that_is_away_are_neither_shown_nor_stored(lake, monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.format(f"127.0.0.1:{free_port()}"))
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    done = command("models", "connect", "--lake", lake.uri, expect=1)
    assert "127.0.0.1" in done.err
    assert "hunter2" not in done.out + done.err + lake.store.read("lake.json").decode()
