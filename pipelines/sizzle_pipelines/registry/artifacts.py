"""Moving a run's files to and from MLflow's artifact store.

MLflow's own S3 client knows only the default AWS settings, so files in a bucket go through Sizzle's.
"""

import os
import shutil
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts

from sizzle.lake.location import open_store
from sizzle.lake.storage import Store
from sizzle.temporary import temporary_folder


def upload_artifacts(client: MlflowClient, run_id: str, folder: Path) -> None:
    if not (store := store_of(client.get_run(run_id).info.artifact_uri)):
        return client.log_artifacts(run_id, str(folder))
    for file in filter(Path.is_file, folder.rglob("*")):
        store.write(file.relative_to(folder).as_posix(), file)


def fetch_artifacts(client: MlflowClient, uri: str, folder: Path) -> None:
    """Copy what lies below `uri` into `folder`."""
    if not (store := store_of(uri)):
        with temporary_folder() as scratch:
            fetched = download_artifacts(uri, dst_path=str(scratch), tracking_uri=client.tracking_uri)
            shutil.copytree(fetched, folder, dirs_exist_ok=True)
        return
    for entry in store.list():
        if (file := folder / entry.path).resolve().is_relative_to(folder.resolve()):  # A key may hold `..`.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(store.read(entry.path))


def store_of(uri: str) -> Store | None:
    """None leaves it to MLflow: outside S3, or where MLflow's own S3 variables are set and no profile applies."""
    if not uri.startswith("s3://"):
        return None
    from sizzle.lake.s3.clients import profile_for

    is_set_up_for_mlflow = any(name.startswith(("MLFLOW_S3_", "MLFLOW_BOTO_")) for name in os.environ)
    return None if is_set_up_for_mlflow and not profile_for(uri.split("/")[2]) else open_store(uri)
