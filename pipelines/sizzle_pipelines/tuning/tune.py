"""`sizzle tune`: search settings on the validation videos, then refit and register the best."""

import json
import logging
from dataclasses import dataclass

from sizzle.cache import digest
from sizzle.errors import SizzleError, UsageError
from sizzle.lake.lake import Lake
from sizzle.lake.layout import SWEEPS
from sizzle.temporary import temporary_folder
from sizzle_pipelines.cluster.session import ray_session
from sizzle_pipelines.registry.tracking import open_experiment
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.scorecard import Metrics
from sizzle_pipelines.training.scratch import ray_scratch
from sizzle_pipelines.training.tasks import task_of
from sizzle_pipelines.training.train import Trained, checked_splits, describe_data, train_in
from sizzle_pipelines.tuning.journal import Journal, Trial
from sizzle_pipelines.tuning.objectives import HighlightObjective, SaliencyObjective
from sizzle_pipelines.tuning.search_space import SEARCHABLE, SearchSpace, Values, changed
from sizzle_pipelines.tuning.sweep import Search, run_trials

log = logging.getLogger(__name__)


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
    task, sweep, seed = task_of(lake, settings), settings.sweep, settings.learning.seed
    space = SearchSpace.of(task, sweep.search)
    splits = checked_splits(lake, task, settings.fit.category)
    if not task.score_random(splits.validation):
        raise UsageError(
            "Tuning needs a validation video with both labelled and unlabelled moments. Label some videos whole. "
            "With judgements alone, use `sizzle train`, which chooses its main settings by cross-validation."
        )
    described = describe_data(lake, task, settings.fit.category, splits)
    described["search"] = {key: str(domain) for key, domain in space.domains.items()}
    shared = {key: value for key, value in task.parameters.items() if key != "workers"}
    stem = f"{SWEEPS}/{task.name}-{digest(shared, described, seed)}"
    title = f"{task.family} sweep {stem[-6:]}"
    journal = Journal.open(lake.store, f"{stem}.json")
    if resumed := len(journal.trials):
        log.info("Resuming: %d of %d trials are finished.", resumed, sweep.trials)

    def epochs_of(values: Values) -> int:
        return changed(task.settings, values).resolved_recipe().epochs if task.name == "highlights" else 1

    def record(trial: Trial, curves: list[Metrics], started_s: float) -> None:
        journal.trials.append(trial)
        journal.save()
        outcome = trial.error or f"{task.metric_label} {trial.score:.4f}"
        log.info("Trial %d of %d %s: %s", len(journal.trials), sweep.trials, trial.status, outcome)
        child = experiment.start_run(f"{title} trial {len(journal.trials)}", run, started_s)
        child.log_parameters(task.parameters | trial.settings | {"origin": trial.origin})
        child.log_metrics(curves)
        child.client.set_tag(child.run_id, "sizzle.trial", trial.error or trial.status)
        child.client.set_terminated(child.run_id, "FAILED" if trial.error else "FINISHED")

    with open_experiment(lake, task.family) as experiment:
        if not (run := experiment.reopen_run(journal.mlflow_run_id) if journal.mlflow_run_id else None):
            run = experiment.start_run(title)
            run.log_parameters(described)
            journal.mlflow_run_id = run.run_id
            journal.save()
        with run:
            if resumed < sweep.trials:
                search = Search(space, journal.trials, epochs_of, seed, record)
                objective = SaliencyObjective if task.name == "saliency" else HighlightObjective
                with ray_session(settings.cluster), ray_scratch(lake) as (_, storage):
                    run_trials(objective(task, splits, sweep), search, sweep.trials - resumed, sweep, storage)
            _, best = journal.ranked()[0]
            if best.score is None:
                lake.delete([journal.path])  # So that the next attempt tries them again.
                raise SizzleError(f"Every trial failed. The first said: {best.error}")
            winner = settings.changed(**best.settings)
            text = _as_toml(task.name, winner.values())
            lake.store.write(f"{stem}.toml", text.encode())
            with temporary_folder() as folder:
                (folder / "settings.toml").write_bytes(text.encode())
                run.log_files(folder)
            run.log_metrics([{f"validation_{task.metric}": best.score}])
            trained = train_in(experiment, task_of(lake, winner), settings.fit, splits, run)
    return Tuned(task.metric_label, journal.ranked(), resumed, text, lake.store.uri_of(f"{stem}.toml"), trained)


def _as_toml(task: str, values: Values) -> str:
    """Numbers, text, truth values and lists of them are written in TOML as in JSON."""
    keys = ["task", "topic", "category", *(["recipe", "seed"] if task == "highlights" else []), *SEARCHABLE[task]]
    given = {key: values[key] for key in keys if values[key] is not None}
    return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in given.items())
