"""Running trials with Ray Tune. Optuna proposes them, and asynchronous successive halving (ASHA) stops laggards."""

import io
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

import optuna
import ray
from ray import tune
from ray.tune.search import Searcher

from sizzle.errors import UsageError
from sizzle.gpu import NoGpuError
from sizzle_pipelines.cluster.gpus import count_working_gpus
from sizzle_pipelines.cluster.session import log_ray_to_file, ray_log_folder
from sizzle_pipelines.settings.training import SweepSettings
from sizzle_pipelines.training.scorecard import Metrics
from sizzle_pipelines.tuning.journal import Trial
from sizzle_pipelines.tuning.search_space import SearchSpace, Values

Objective = Callable[[Values], Iterator[tuple[float, Metrics]]]  # From settings to each epoch's score and metrics.
OnTrial = Callable[[Trial, list[Metrics], float], object]  # With each epoch's metrics, and its starting time.
STARTUP_TRIALS = 6  # Drawn at random, before TPE has anything to go by.


def lags(scores: Sequence[float], others: Sequence[Sequence[float]], epochs: int) -> bool:
    """ASHA: after a quarter of the epochs, and after each doubling of that, a trial below the others' median stops."""
    epoch, first_check = len(scores), max(1, epochs // 4)
    rivals = [other[epoch - 1] for other in others if len(other) >= epoch]
    is_check = epoch % first_check == 0 and (epoch // first_check).bit_count() == 1
    return is_check and epoch < epochs and bool(rivals) and scores[-1] < statistics.median(rivals)


class Search(Searcher):
    """Proposes first the fixed trials, which always run to their end, and then Optuna's. It goes on from `finished`."""

    def __init__(
        self,
        space: SearchSpace,
        finished: Sequence[Trial],
        epochs: Callable[[Values], int],
        seed: int,
        on_trial: OnTrial,
    ):
        super().__init__("score", "max")
        self._space, self._epochs, self._on_trial = space, epochs, on_trial
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        # The seed moves on, or a resumed sweep would draw its first trials again.
        sampler = optuna.samplers.TPESampler(n_startup_trials=STARTUP_TRIALS, seed=seed + len(finished))
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._fixed = [origin for origin in space.fixed if origin not in {trial.origin for trial in finished}]
        self._running: dict[str, tuple[Trial, list[Metrics], float]] = {}
        self._scores = [trial.scores for trial in finished]  # Of every trial so far, finished or running.
        for trial in finished:
            self._learn_from(trial)

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its searcher for a restore of its own. Sizzle resumes from the journal.

    def suggest(self, trial_id: str) -> Values:
        if self._fixed:
            trial = Trial(origin := self._fixed.pop(0), self._space.fixed[origin], None)
        else:
            point = self._study.ask(self._space.distributions()).params
            trial = Trial("search", self._space.values(point), point)
        self._running[trial_id] = (trial, [], time.time())
        self._scores.append(trial.scores)
        return {"settings": trial.settings}

    def should_stop(self, trial_id: str, result: Mapping[str, Any]) -> bool:
        """Tune asks after each epoch."""
        trial, curves, _ = self._running[trial_id]
        if "error" in result:
            trial.error = result["error"]
            return True
        trial.scores.append(result["score"])
        curves.append(result["metrics"])
        others, epochs = [scores for scores in self._scores if scores is not trial.scores], self._epochs(trial.settings)
        return len(curves) == epochs or (trial.origin == "search" and lags(trial.scores, others, epochs))

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        trial, curves, started_s = self._running.pop(trial_id)
        if error:
            trial.error = f"Its worker died. Ray's logs are in {ray_log_folder()}."
        is_complete = len(curves) == self._epochs(trial.settings)
        trial.status = "failed" if trial.error else "complete" if is_complete else "stopped"
        self._learn_from(trial)
        self._on_trial(trial, curves, started_s)

    def _learn_from(self, trial: Trial) -> None:
        if trial.point and trial.score is not None:
            ranges = self._space.distributions()
            self._study.add_trial(optuna.create_trial(params=trial.point, distributions=ranges, value=trial.score))


class _Actor(tune.Trainable):
    """Runs one trial after another. A step is an epoch."""

    def setup(self, config: Values, objective: Objective) -> None:  # type: ignore[override]
        self._objective = objective
        self.reset_config(config)

    def reset_config(self, new_config: Values) -> bool:
        self._epochs = self._objective(new_config["settings"])
        return True

    def step(self) -> dict[str, Any]:
        try:
            score, metrics = next(self._epochs)
        except Exception as error:  # Whatever these settings led to, the other trials go on.
            return {"error": f"{type(error).__name__}: {error}"[:500]}
        return {"score": score, "metrics": metrics}


def run_trials(objective: Objective, search: Search, count: int, sweep: SweepSettings, storage: dict[str, Any]) -> None:
    """Run `count` more trials. Needs a Ray session."""
    log_ray_to_file()
    os.environ.setdefault("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")  # The journal and MLflow hold the results.
    os.environ.setdefault("TUNE_DISABLE_SIGINT_HANDLER", "1")  # Tune would take Ctrl-C for the end of the search.
    os.environ.setdefault("TUNE_DISABLE_STRICT_METRIC_CHECKING", "1")  # A failed trial has no score.
    needs = {"CPU": sweep.trial_cpus} | ({"GPU": sweep.trial_gpus} if sweep.trial_gpus else {})
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if not (at_once := sum(min(node.get(kind, 0) // amount for kind, amount in needs.items()) for node in nodes)):
        raise UsageError(f"No node of Ray has what a trial needs, {needs}. Lower --trial-cpus or --trial-gpus.")
    if sweep.trial_gpus:
        try:
            count_working_gpus()
        except NoGpuError as cause:
            raise UsageError(f"--trial-gpus needs a GPU: {cause}.") from cause
    tuner = tune.Tuner(
        tune.with_resources(tune.with_parameters(_Actor, objective=objective), needs),
        tune_config=tune.TuneConfig(
            search_alg=search,
            num_samples=count,
            max_concurrent_trials=int(at_once),
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            **storage,
            verbose=0,
            stop=search.should_stop,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        ),
    )
    with redirect_stdout(io.StringIO()):  # Tune's banner points to a folder that is about to be removed.
        tuner.fit()
