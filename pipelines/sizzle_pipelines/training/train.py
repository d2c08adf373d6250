"""`sizzle train`: from a lake's labels to a registered model and, if it earns that, a new champion."""

import json
import logging
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.models import CATEGORY_TAG, METRICS_TAG, RECIPE_TAG, SEEN_FILE, spaces_for
from sizzle_pipelines.registry.tracking import Experiment, Run, open_experiment
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.settings.training import FitSettings
from sizzle_pipelines.training.dataset import Splits, labelled_splits, without_training_labels
from sizzle_pipelines.training.promotion import promote_if_better
from sizzle_pipelines.training.scorecard import Metrics, overall
from sizzle_pipelines.training.task import Task
from sizzle_pipelines.training.tasks import task_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    model: str  # Such as "highlights/3".
    model_uri: str
    mlflow_run_id: str
    videos: dict[str, int]  # By split.
    metrics: Metrics
    promoted: bool
    reason: str


def train(lake: Lake, settings: Settings) -> Trained:
    """It takes no lock, so it works during a run."""
    task = task_of(lake, settings)
    splits = checked_splits(lake, task, settings.fit.category)
    with open_experiment(lake, task.family) as experiment:
        return train_in(experiment, task, settings.fit, splits)


def checked_splits(lake: Lake, task: Task, category: str | None) -> Splits:
    splits = labelled_splits(lake, task.takes, category, task.topic)
    if task.needs_labels:
        splits.require_enough()
    else:
        splits = without_training_labels(lake, splits, category, task.topic)
    if len(labels := splits.labels):
        from sizzle_pipelines.gates.checks import check_labels

        check_labels(lake, labels)
    log.info("Videos: %s.", ", ".join(f"{count} {split}" for split, count in splits.counts.items()))
    return splits


def train_in(experiment: Experiment, task: Task, fit: FitSettings, splits: Splits, sweep: Run | None = None) -> Trained:
    """`sweep` is the run of the search that chose the settings."""
    lake, recipe = experiment.address.lake, task.parameters.get("recipe", "knn")
    with experiment.start_run(f"{task.family} {recipe}", sweep) as run, tempfile.TemporaryDirectory() as scratch:
        run.log_parameters(task.parameters | describe_data(lake, task, fit.category, splits))
        files, artifacts = Path(scratch, "files"), Path(scratch, "artifacts")
        (artifacts / "plots").mkdir(parents=True)
        fitted = task.fit(splits, files, artifacts, lambda metrics: run.log_metrics([metrics]))
        metrics = fitted.metrics | {
            f"{split}_{metric}": value
            for split in ("validation", "test")
            for metric, value in overall(task.score_model(files, getattr(splits, split))).items()
        }
        run.log_metrics([metrics | {"epoch": task.parameters.get("epochs", 0)}])
        seen = {
            "trained_on": [video.content_id for video in splits.train if len(video.labels)],
            "chosen_on": [video.content_id for video in splits.validation],
        }
        (files / SEEN_FILE).write_text(json.dumps(seen))
        videos = [{"name": one.row["name"], "content_id": one.content_id, "split": one.split} for one in splits.videos]
        (artifacts / "videos.json").write_text(json.dumps(videos, indent=1))
        run.client.log_artifacts(run.run_id, str(artifacts))

        tags = {METRICS_TAG: json.dumps(metrics), RECIPE_TAG: recipe, CATEGORY_TAG: fit.category}
        model = experiment.register(run, files, fitted.inputs, fitted.outputs, tags)
        log.info("Registered %s.", model.name)
        promoted, reason = promote_if_better(lake, task, model) if fit.promote else (False, "--promote was not given.")
        run.client.set_tag(run.run_id, "sizzle.promotion", reason)
    return Trained(model.name, model.uri, run.run_id, dict(splits.counts), metrics, promoted, reason)


def describe_data(lake: Lake, task: Task, category: str | None, splits: Splits) -> dict[str, object]:
    return {
        "task": task.name,
        **({"topic": task.topic} if task.topic else {}),
        "category": category,
        "data_fingerprint": splits.fingerprint(),
        "sizzle_version": version("sizzle"),
        **{f"{kind}_space": space for kind, space in spaces_for(task.name, lake.spaces).items()},
        **{f"{split}_videos": count for split, count in splits.counts.items()},
    }
