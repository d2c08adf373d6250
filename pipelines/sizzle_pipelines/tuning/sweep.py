"""Running trials with Ray Tune: Optuna proposes them and ASHA stops those that lag."""

import io
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import optuna
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from sizzle_pipelines.tuning.journal import Trial
from sizzle_pipelines.tuning.search_space import SearchSpace, Values

OnTrial = Callable[[Trial, list[dict[str, float]], float], object]  # With its curves and its starting time.
STARTUP_TRIALS = 6  # Drawn at random, before TPE has anything to go by.


class _Proposals(OptunaSearch):
    """First the fixed trials, which may lie outside the space, and then Optuna's."""

    def __init__(self, space: SearchSpace, fixed: dict[str, Values], finished: Sequence[Trial], seed: int) -> None:
        # The seed moves on, or a resumed sweep would draw its first trials again.
        sampler = optuna.samplers.TPESampler(n_startup_trials=STARTUP_TRIALS, seed=seed + len(finished))
        super().__init__(space.distributions(), "score", "max", sampler=sampler)
        self._search_space, self._fixed_ids = space, set[str]()
        done = {trial.origin for trial in finished}
        self._waiting = [{"origin": key, "settings": values} for key, values in fixed.items() if key not in done]
        for trial in finished:
            if trial.point:
                self.add_evaluated_point(trial.point, trial.score or 0.0, error=trial.status == "failed")

    def suggest(self, trial_id: str) -> dict[str, Any]:
        if self._waiting:
            self._fixed_ids.add(trial_id)
            return self._waiting.pop(0)
        point = super().suggest(trial_id)
        assert point is not None
        return {"origin": "search", "settings": self._search_space.values(point), "point": point}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        pass  # Optuna's pruners are not in use.

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        if trial_id not in self._fixed_ids:
            super().on_trial_complete(trial_id, result, error)


class _Halving(ASHAScheduler):
    """It knows the finished trials of an interrupted sweep, and lets the fixed trials run to their end."""

    def __init__(self, epochs: int, finished: Sequence[Trial]) -> None:
        super().__init__(metric="score", mode="max", max_t=2**20, grace_period=max(1, epochs // 4), reduction_factor=2)
        controller: Any = None  # ASHA makes no use of it, and of a trial only its id.
        for number, trial in enumerate(finished):
            earlier: Any = SimpleNamespace(trial_id=f"finished-{number}")
            self.on_trial_add(controller, earlier)
            for epoch, score in enumerate(trial.scores, 1):
                super().on_trial_result(controller, earlier, {"training_iteration": epoch, "score": score})

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        decision = super().on_trial_result(tune_controller, trial, result)
        return decision if trial.config["origin"] == "search" else self.CONTINUE


class _Recorder(tune.Callback):
    def __init__(self, on_trial: OnTrial) -> None:
        self._on_trial = on_trial
        self._results: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune saves its callbacks for a restore of its own, which is not used.

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        self._results[trial.trial_id].append(result)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._record(trial, "complete" if trial.last_result["complete"] else "stopped", None)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        trace = Path(trial.error_file).read_text()  # `get_error` looks in the lake, where it has not arrived yet.
        self._record(trial, "failed", trace.strip().rpartition("\n")[2][:500])

    def _record(self, trial: Any, status: Any, error: str | None) -> None:
        results, config = self._results.pop(trial.trial_id, []), trial.config
        scores = [result["score"] for result in results]
        finished = Trial(config["origin"], config["settings"], config.get("point"), status, scores, error)
        self._on_trial(finished, [result["curves"] for result in results], trial.run_metadata.start_time or time.time())


def run_trials(
    trainable: Any,
    space: SearchSpace,
    fixed: dict[str, Values],
    finished: Sequence[Trial],
    on_trial: OnTrial,
    *,
    count: int,
    at_once: int,
    epochs: int,
    seed: int,
    run_config: dict[str, Any],
) -> None:
    """Run `count` more trials. One that fails is reported like any other, and the rest go on."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    tuner = tune.Tuner(
        trainable,
        tune_config=tune.TuneConfig(
            search_alg=_Proposals(space, fixed, finished, seed),
            scheduler=_Halving(epochs, finished),
            num_samples=count,
            max_concurrent_trials=at_once,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            **run_config,
            verbose=0,
            stop={"complete": True},
            callbacks=[_Recorder(on_trial)],
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        ),
    )
    with redirect_stdout(io.StringIO()):  # Tune's banner points to a folder that is about to be removed.
        tuner.fit()
