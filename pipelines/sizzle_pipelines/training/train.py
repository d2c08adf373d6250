"""`sizzle train`: from a lake's labels to a registered model and, if it earns that, a new champion."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version

from sizzle.labels.videos import LabelledVideo
from sizzle.lake.lake import Lake
from sizzle.temporary import temporary_folder
from sizzle_pipelines.registry.models import CATEGORY_TAG, METRICS_TAG, RECIPE_TAG, SEEN_FILE, VIDEOS_FILE, spaces_for
from sizzle_pipelines.registry.tracking import Experiment, Run, open_experiment
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.settings.training import FitSettings
from sizzle_pipelines.training.comparison import Comparison
from sizzle_pipelines.training.dataset import Splits, labelled_splits, without_training_labels
from sizzle_pipelines.training.held_out import Mistake, cross_validate
from sizzle_pipelines.training.promotion import challenge, promote_if_better
from sizzle_pipelines.training.scorecard import Metrics, Score, overall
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
    comparison: Comparison  # With the champion, or else the baseline.
    mistakes: list[Mistake]


def train(lake: Lake, settings: Settings) -> Trained:
    """It takes no lock, so it works during a run."""
    task = task_of(lake, settings)
    splits = checked_splits(lake, task, settings.fit.category)
    with open_experiment(lake, task.family) as experiment:
        return train_in(experiment, task, settings.fit, splits)


def checked_splits(lake: Lake, task: Task, category: str | None) -> Splits:
    splits = labelled_splits(lake, task.takes, category, task.topic)
    if task.needs_labels:
        task.require_enough(splits)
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
    title = f"{recipe} on {len(splits.train)} videos"
    with experiment.start_run(f"{task.family} {title}", sweep) as run, temporary_folder() as scratch:
        run.log_parameters(task.parameters | describe_data(lake, task, fit.category, splits))
        files, artifacts = scratch / "files", scratch / "artifacts"
        (artifacts / "plots").mkdir(parents=True)
        fitted = task.fit(splits, files, artifacts, lambda metrics: run.log_metrics([metrics]))
        metrics = fitted.metrics | _by_split(splits, "", lambda videos: task.score_model(files, videos))
        of_baseline = _by_split(splits, "baseline_", lambda videos: task.score_baseline(splits, videos))
        last = {"epoch": task.parameters.get("epochs", 0)}
        run.log_metrics([metrics | of_baseline | last])
        if task.needs_labels and (task.is_quick or fit.promote):
            cross_validate(task, splits, files)
        seen = {
            "trained_on": [video.content_id for video in splits.train if len(video.labels)],
            "chosen_on": [video.content_id for video in splits.validation],
        }
        (files / SEEN_FILE).write_text(json.dumps(seen))
        videos = [{"name": one.row["name"], "content_id": one.content_id, "split": one.split} for one in splits.videos]
        (artifacts / VIDEOS_FILE).write_text(json.dumps(videos, indent=1))
        run.log_files(artifacts)

        tags = {METRICS_TAG: json.dumps(metrics), RECIPE_TAG: recipe, CATEGORY_TAG: fit.category} | fitted.tags
        model = experiment.register(run, files, fitted.inputs, fitted.outputs, tags)
        log.info("Registered %s.", model.name)
        run.client.update_run(run.run_id, name=f"{model.name} {title}")
        found = challenge(lake, task, model)
        run.log_metrics([_logged(found.comparison) | last])
        promoted, reason = promote_if_better(lake, model, found) if fit.promote else (False, "--promote was not given.")
        notes = {"baseline": task.baseline, "comparison": found.comparison.summary, "promotion": reason}
        for name, note in notes.items():
            run.client.set_tag(run.run_id, f"sizzle.{name}", note)
    outcome = promoted, reason, found.comparison, found.mistakes
    return Trained(model.name, model.uri, run.run_id, dict(splits.counts), metrics, *outcome)


def _by_split(splits: Splits, prefix: str, score: Callable[[list[LabelledVideo]], list[Score]]) -> Metrics:
    held_out = {"validation": splits.validation, "test": splits.test}
    return {
        f"{prefix}{split}_{metric}": value
        for split, videos in held_out.items()
        for metric, value in overall(score(videos)).items()
    }


def _logged(comparison: Comparison) -> Metrics:
    name, (low, high) = comparison.metric.lower(), comparison.gain_interval or (None, None)
    values = {f"held_out_{name}": comparison.own, f"rival_{name}": comparison.other, "gain_low": low, "gain_high": high}
    return {key: value for key, value in values.items() if value is not None}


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
