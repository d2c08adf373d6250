"""`sizzle tune`: search settings on the validation videos, then refit and register the best."""

import json
import logging
import os
from dataclasses import dataclass
from typing import Any

from sizzle.cache import digest
from sizzle.errors import SizzleError, UsageError
from sizzle.highlights.recipe import RecipeSettings
from sizzle.lake.lake import Lake
from sizzle.lake.layout import SWEEPS
from sizzle_pipelines.cluster.session import log_ray_to_file, ray_session
from sizzle_pipelines.registry.tracking import Experiment, Run, open_experiment
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.dataset import Splits
from sizzle_pipelines.training.scratch import ray_scratch
from sizzle_pipelines.training.task import Task, task_of
from sizzle_pipelines.training.train import Trained, checked_splits, describe_data, train_in
from sizzle_pipelines.tuning.journal import Journal, Trial
from sizzle_pipelines.tuning.search_space import PAPERS, SEARCHABLE, SearchSpace, Values

log = logging.getLogger(__name__)

_TUNE_VARIABLES = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # The journal and MLflow hold the results.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # With it, Ctrl-C would end the search and go on to the refit.
}


@dataclass(frozen=True)
class Tuned:
    metric: str
    leaderboard: list[tuple[int, Trial]]  # With each trial's number, best first.
    resumed: int  # How many trials were finished already.
    settings_toml: str
    settings_uri: str
    trained: Trained


def tune(lake: Lake, settings: Settings) -> Tuned:
    """The same call again resumes. Other data, settings or search space make another sweep."""
    space, task = SearchSpace.of(settings), task_of(lake, settings)
    splits = checked_splits(lake, settings, task)
    if not task.score_random(splits.validation):
        raise UsageError(
            "Tuning needs a validation video with both labelled and unlabelled moments. Label more videos."
        )
    shared = {key: value for key, value in task.parameters().items() if key != "workers"}
    described = {**describe_data(lake, settings, splits), "search": {k: str(v) for k, v in space.domains.items()}}
    stem = f"{SWEEPS}/{settings.target.task}-{digest(shared, described, settings.learning.seed)}"
    journal = Journal.open(lake.store, f"{stem}.json")
    if resumed := len(journal.trials):
        log.info("Resuming: %d of %d trials are finished.", resumed, settings.sweep.trials)

    with open_experiment(lake, settings.target.task) as experiment:
        run = experiment.reopen_run(journal.mlflow_run_id) if journal.mlflow_run_id else None
        if not run:
            run = experiment.start_run(f"{settings.target.task} sweep")
            run.log_parameters(described)
            journal.mlflow_run_id = run.run_id
            journal.save()
        with run.running():
            if resumed < settings.sweep.trials:
                with ray_session(settings.cluster):
                    _search(experiment, run, journal, settings, task, splits, space)
            _, best = journal.ranked()[0]
            if best.score is None:
                lake.delete([journal.path])  # So that the next attempt tries them again.
                raise SizzleError(f"Every trial failed. The first said: {best.error}")
            winner = settings.changed(**best.settings)
            text = _as_toml(winner)
            lake.store.write(f"{stem}.toml", text.encode())
            run.client.log_text(run.run_id, text, "settings.toml")
            run.log_metrics([{f"validation_{task.metric}": best.score}])
            trained = train_in(experiment, winner, splits, run)
    return Tuned(task.metric_label, journal.ranked(), resumed, text, lake.store.uri_of(f"{stem}.toml"), trained)


def _search(
    experiment: Experiment,
    run: Run,
    journal: Journal,
    settings: Settings,
    task: Task,
    splits: Splits,
    space: SearchSpace,
) -> None:
    def on_trial(trial: Trial, curves: list[dict[str, float]], started_s: float) -> None:
        journal.trials.append(trial)
        journal.save()
        number = len(journal.trials)
        outcome = trial.error if trial.score is None else f"{task.metric_label} {trial.score:.4f}"
        log.info("Trial %d of %d %s: %s", number, settings.sweep.trials, trial.status, outcome)
        child = experiment.start_run(f"trial {number}", run, started_s)
        child.log_parameters(task.parameters() | trial.settings | {"origin": trial.origin})
        child.log_metrics(curves)
        child.client.set_tag(child.run_id, "sizzle.trial", trial.error or trial.status)
        child.client.set_terminated(child.run_id, "FAILED" if trial.status == "failed" else "FINISHED")

    for name, value in _TUNE_VARIABLES.items():
        os.environ.setdefault(name, value)
    import ray.tune

    from sizzle_pipelines.tuning.sweep import run_trials

    log_ray_to_file()
    needs = {"CPU": settings.sweep.trial_cpus} | (
        {"GPU": settings.sweep.trial_gpus} if settings.sweep.trial_gpus else {}
    )
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    at_once = int(sum(min(node.get(kind, 0) // amount for kind, amount in needs.items()) for node in nodes))
    if not at_once:
        raise UsageError(f"No node of Ray has what a trial needs, {needs}. Lower --trial-cpus or --trial-gpus.")
    with ray_scratch(experiment.address.lake) as scratch:
        run_trials(
            ray.tune.with_resources(_trainable(task, settings, splits), needs),
            space,
            _fixed_trials(settings, task, space),
            list(journal.trials),
            on_trial,
            count=settings.sweep.trials - len(journal.trials),
            at_once=at_once,
            epochs=task.parameters().get("epochs", 1),
            seed=settings.learning.seed,
            run_config=scratch.run_config,
        )


def _fixed_trials(settings: Settings, task: Task, space: SearchSpace) -> dict[str, Values]:
    """The paper's values, and those that `train` would use, so that the winner is no worse than either."""
    paper = PAPERS[settings.target.task]
    own = {key: task.parameters()[key] for key in [*space.domains, *paper]}
    return {"paper": paper} | ({} if own == own | paper else {"default": own})


def _trainable(task: Any, settings: Settings, splits: Splits) -> Any:
    """The features are read here, once, into Ray's object store. The test videos are not among them."""
    import ray.tune

    from sizzle_pipelines.tuning.trials import HighlightTrial, SaliencyTrial

    if settings.target.task == "saliency":
        train, validation = task.examples(splits.train), task.examples(splits.validation)
        return ray.tune.with_parameters(SaliencyTrial, settings=settings, train=train, validation=validation)
    job = task.job(splits)
    arrays = [ray.put(one) for one in job.read_here(range(len(job.videos)))]
    return ray.tune.with_parameters(HighlightTrial, job=job, arrays=arrays)


def _as_toml(settings: Settings) -> str:
    """Numbers, text, truth values and lists of them are written in TOML as in JSON."""
    keys = RecipeSettings.model_fields if settings.target.task == "highlights" else SEARCHABLE["saliency"]
    wanted = {"task", "category", *keys}
    values = {key: value for key, value in settings.values().items() if key in wanted and value is not None}
    return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
