"""An MLflow client for a lake's registry, and the one-time step that ties the two together."""

import logging
import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from sizzle_pipelines.registry.address import Address
from sizzle_pipelines.registry.database import prepare_database
from sizzle_pipelines.settings.training import TASKS

OWNER_TAG = "sizzle.lake"
_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",  # MLflow's own would wait four minutes for a server that is down.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


@contextmanager
def mlflow_client(address: Address, *, create: bool = False) -> Iterator[MlflowClient]:
    """MLflow's errors within the block become a RegistryError. With `create`, an SQLite file need not exist yet."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    uri = address.uri
    if address.login:  # Left in the URI, they would reach artifact addresses and messages.
        uri = address.recorded
        os.environ["MLFLOW_TRACKING_USERNAME"], os.environ["MLFLOW_TRACKING_PASSWORD"] = address.login
    try:
        if address.sqlite_file:
            prepare_database(address, address.sqlite_file, create=create)
        client = MlflowClient(uri, uri)
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError, ValueError, ImportError) as error:
        raise address.error(error) from None
    try:
        yield client
    except (MlflowException, SQLAlchemyError) as error:
        raise address.error(error) from None


def add_family(client: MlflowClient, name: str, family: str) -> None:
    """Make its registered model, unless that exists."""
    try:
        client.create_registered_model(name, description=f"Sizzle's {family} model.")
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def connect(address: Address, *, fresh: bool = False) -> None:
    """Record `address` as the lake's registry, and the lake as the owner of its models there.

    With `fresh` the lake takes a new id, and so leaves its earlier models to the lake that it was copied from.
    """
    lake = address.lake
    lake_id = uuid.uuid4().hex[:12] if fresh else lake.record.lake_id
    with mlflow_client(address, create=True) as client:
        for task in TASKS:
            add_family(client, name := address.model_name(task, lake_id), task)
            client.set_registered_model_tag(name, OWNER_TAG, lake.uri)
    lake.update_record(registry=address.recorded, lake_id=lake_id)
