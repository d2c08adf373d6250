"""A lake's experiment in MLflow: its runs, and registering what they made."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from sizzle.cache import digest
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.address import EMBEDDED_ARTIFACTS, Address, address_for_training
from sizzle_pipelines.registry.catalogue import refresh_cache
from sizzle_pipelines.registry.connection import check_owner, connect, mlflow_client


@dataclass(frozen=True)
class Run:
    client: MlflowClient
    run_id: str

    def log_parameters(self, values: Mapping[str, Any]) -> None:
        texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in values.items()}
        self.client.log_batch(self.run_id, params=[Param(key, text) for key, text in texts.items()])

    def log_metrics(self, points: Iterable[Mapping[str, float]]) -> None:
        """A point's `epoch`, if it has one, is the step of its other values."""
        now_ms = int(time.time() * 1000)
        metrics = [
            Metric(key, value, now_ms, int(point.get("epoch", 0)))
            for point in points
            for key, value in point.items()
            if key != "epoch"
        ]
        self.client.log_batch(self.run_id, metrics=metrics)

    def log_folder(self, folder: Path) -> None:
        self.client.log_artifacts(self.run_id, str(folder))

    @contextmanager
    def running(self) -> Iterator["Run"]:
        """Ends the run, with the status that fits how the block ends."""
        try:
            yield self
        except BaseException as error:
            with suppress(MlflowException):
                self.client.set_terminated(self.run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self.client.set_terminated(self.run_id)


@dataclass(frozen=True)
class Experiment:
    address: Address
    client: MlflowClient
    experiment_id: str

    def start_run(self, name: str, parent: Run | None = None, started_s: float | None = None) -> Run:
        tags = {"mlflow.parentRunId": parent.run_id} if parent else {}
        started_ms = int((started_s or time.time()) * 1000)
        return Run(self.client, self.client.create_run(self.experiment_id, started_ms, tags, name).info.run_id)

    def reopen_run(self, run_id: str) -> Run | None:
        """None if it has been deleted, or is of another registry."""
        with suppress(MlflowException):
            self.client.update_run(run_id, "RUNNING")
            return Run(self.client, run_id)
        return None

    def register(self, run: Run, task: str, artifact: str, tags: dict[str, str]) -> int:
        """Make the MLflow model that `run` has logged as `artifact` the task's next version."""
        source = f"{self.client.get_run(run.run_id).info.artifact_uri}/{artifact}"
        return int(self.client.create_model_version(self.address.model_name(task), source, run.run_id, tags).version)


@contextmanager
def open_experiment(lake: Lake, task: str) -> Iterator[Experiment]:
    """The first call gives the lake its registry."""
    address = address_for_training(lake)
    if not lake.record.registry:
        connect(address)
    with mlflow_client(address) as client:
        check_owner(address, client, task)
        # An experiment's artifact folder is fixed, so a lake that has moved, or been copied, starts another.
        name = f"sizzle-{lake.uri.rpartition('/')[2][:100]}-{digest(lake.record.lake_id, lake.uri, length=8)}"
        try:
            experiment_id = client.create_experiment(name, _artifact_location(address))
        except MlflowException:
            if not (experiment := client.get_experiment_by_name(name)):
                raise
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(experiment.experiment_id)
            experiment_id = experiment.experiment_id
        yield Experiment(address, client, experiment_id)
    refresh_cache(address)


def _artifact_location(address: Address) -> str | None:
    """A server has a place of its own. With a bare database, MLflow would use the working folder."""
    if address.is_server:
        return None
    location = address.lake.store.uri_of(EMBEDDED_ARTIFACTS)
    return Path(location).as_uri() if address.lake.store.is_local else location  # MLflow decodes `%` in a bare path.
