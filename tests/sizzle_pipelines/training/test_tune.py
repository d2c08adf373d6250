import json
import tomllib
from pathlib import Path
from types import SimpleNamespace

import mlflow
import numpy as np
import pytest
from ray.tune.schedulers import ASHAScheduler
from tests.commands import command, started, wait_for_line
from tests.planted_lake import label

from sizzle.highlights.model import HighlightModel
from sizzle.labels.schema import label_table
from sizzle.labels.store import add_labels
from sizzle.summary.classifier import SaliencyClassifier
from sizzle_pipelines.cluster.session import ray_log_folder, ray_session
from sizzle_pipelines.registry.models import resolve
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.tasks import task_of
from sizzle_pipelines.tuning.journal import Journal, Trial
from sizzle_pipelines.tuning.search_space import SearchSpace
from sizzle_pipelines.tuning.sweep import lags

pytestmark = pytest.mark.usefixtures("quick_training")
SMALL = ("--network-width", 16, "--epochs", 4)


@pytest.fixture(scope="module")
def one_ray():
    with ray_session(Settings.of(ray_address="local", cpus=1).cluster):
        assert (ray_log_folder() / "raylet.out").is_file()
        yield


def tune(lake, *flags, expect=0):
    return command("tune", "--lake", lake.uri, "--json", *SMALL, *flags, expect=expect).json


def by_number(tuned):
    return sorted(tuned["leaderboard"], key=lambda trial: trial["trial"])


def config(tmp_path, search):
    (tmp_path / "sizzle.toml").write_text(f"[search]\n{search}\n")
    return "--config", tmp_path / "sizzle.toml"


def test_a_sweep_registers_its_winner_and_writes_settings_that_train_the_same_model(lake, one_ray, tmp_path):
    first = tune(lake, "--trials", 4)
    assert [trial["origin"] for trial in by_number(first)] == ["paper", "default", "search", "search"]
    assert {"w_p": 5, "c": 0.06, "dropout": 0.5}.items() <= by_number(first)[0]["settings"].items()
    assert sum(by_number(first)[2]["settings"]["alpha"]) == pytest.approx(1, abs=1e-3)

    tuned = tune(lake, "--trials", 8, "--promote", "--out", tmp_path / "best.toml")
    assert (tuned["resumed"], by_number(tuned)[:4]) == (4, by_number(first))
    assert len({json.dumps(trial["settings"]) for trial in tuned["leaderboard"]}) == 8
    best = tuned["leaderboard"][0]
    assert best["score"] == max(trial["score"] for trial in tuned["leaderboard"] if trial["status"] == "complete")
    assert tuned["metrics"]["validation_map"] == pytest.approx(best["score"])
    assert tuned["promoted"]
    assert best["settings"].items() <= tomllib.loads((tmp_path / "best.toml").read_text()).items()

    command("train", "--lake", lake.uri, "--config", tmp_path / "best.toml")
    winner, again = (resolve(lake, "highlights", ref).folder / "model.safetensors" for ref in ("champion", "3"))
    assert winner.read_bytes() == again.read_bytes()

    client = mlflow.MlflowClient(f"sqlite:///{lake.uri}/mlflow/mlflow.db")
    refit = client.get_run(tuned["mlflow_run_id"])
    nested = f"tags.mlflow.parentRunId = '{refit.data.tags['mlflow.parentRunId']}'"
    names = sorted(run.info.run_name for run in client.search_runs([refit.info.experiment_id], nested))
    sweep = client.get_run(refit.data.tags["mlflow.parentRunId"]).info.run_name
    refits = [f"highlights/{number} default on 6 videos" for number in (1, 2)]
    assert names == [f"{sweep} trial {number}" for number in range(1, 9)] + refits


@pytest.mark.soak
def test_other_labels_or_settings_start_another_sweep_in_which_test_videos_play_no_part(lake, one_ray):
    add_labels(lake, label_table(label(i, split=("train", "validation", "test")[i % 3]) for i in range(10)))
    before = tune(lake, "--trials", 3)
    add_labels(lake, label_table(label(index, start_s=27, end_s=30) for index in range(2, 10, 3)))
    after = tune(lake, "--trials", 3)
    assert after["resumed"] == 0
    assert after["leaderboard"] == before["leaderboard"]
    assert after["metrics"]["test_map"] != before["metrics"]["test_map"]
    changed = tune(lake, "--trials", 1, "--seed", 1)
    assert (changed["resumed"], len(changed["leaderboard"])) == (0, 1)


@pytest.mark.soak
def test_a_failed_trial_does_not_end_the_sweep(lake, one_ray, tmp_path):
    tuned = tune(lake, "--trials", 3, "--learning-rate", 1e30, *config(tmp_path, "learning_rate = [0.01]"))
    assert [trial["status"] for trial in by_number(tuned)] == ["complete", "failed", "complete"]
    assert "no longer a number" in tuned["leaderboard"][-1]["error"]
    assert HighlightModel.load(resolve(lake, "highlights", "1").folder).recipe.learning_rate < 1


def test_a_saliency_sweep_searches_the_text_weight_k_and_the_median(lake, one_ray):
    done = command("tune", "--lake", lake.uri, "--task", "saliency", "--trials", 3)
    assert "validation AUC" in done.out
    best = tomllib.loads(next(Path(lake.uri, "sweeps").glob("*.toml")).read_text())
    model = SaliencyClassifier.load(resolve(lake, "saliency", "1").folder)
    assert best == {
        "task": "saliency",
        "saliency_neighbours": model.neighbours,
        "summary_text_weight": model.fusion.text_weight,
        "summary_median_s": model.fusion.median_s,
    }


@pytest.mark.soak
def test_trials_that_lag_are_stopped_also_after_a_resume(lake, one_ray, tmp_path):
    flags = ("--recipe", "paper", "--learning-rate", 0.01, *config(tmp_path, "learning_rate = [1e-9]"))
    tune(lake, "--trials", 2, *flags)
    lagging = by_number(tune(lake, "--trials", 3, *flags))[2]
    assert lagging["status"] == "stopped"
    assert lagging["epochs"] < 4


def test_a_stopped_trial_never_outranks_a_complete_one():
    trials = [Trial("search", {}, None, status, [score]) for status, score in [("stopped", 0.9), ("complete", 0.5)]]
    assert [number for number, _ in Journal(None, "", trials=trials).ranked()] == [2, 1]


def test_a_setting_that_is_given_is_not_searched(lake):
    def searched(**values):
        return set(SearchSpace.of(task_of(lake, Settings.of(**values)), {}).domains)

    assert searched(recipe="paper") - searched(recipe="paper", w_p=2) == {"w_p"}
    assert searched() - searched(penalty=2) == {"penalty"}


def test_the_default_recipe_is_tuned_with_no_network_unless_one_is_searched(lake, one_ray, tmp_path):
    def tuned(*flags):
        trials = by_number(command("tune", "--lake", lake.uri, "--json", "--trials", 2, *flags).json)
        return [(trial["origin"], trial["status"], trial["epochs"]) for trial in trials]

    assert tuned() == [("default", "complete", 1), ("search", "complete", 1)]
    assert not HighlightModel.load(resolve(lake, "highlights", "1").folder).network
    assert tuned(*config(tmp_path, "epochs = [2]")) == [("default", "complete", 1), ("search", "complete", 2)]


@pytest.mark.parametrize("epochs", [3, 6, 8, 30])
def test_the_trials_that_lag_are_those_that_rays_own_scheduler_stops(epochs):
    scheduler = ASHAScheduler(metric="score", mode="max", grace_period=max(1, epochs // 4), reduction_factor=2)
    generator, earlier = np.random.default_rng(0), []
    for number in range(30):
        scheduler.on_trial_add(None, trial := SimpleNamespace(trial_id=number))
        scores = []
        for epoch in range(1, epochs):
            scores.append(generator.random())
            decision = scheduler.on_trial_result(None, trial, {"training_iteration": epoch, "score": scores[-1]})
            assert lags(scores, earlier, epochs) == (decision == scheduler.STOP)
            if decision == scheduler.STOP:
                break
        earlier.append(scores)
    assert len({len(scores) for scores in earlier}) > 1


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("wp = [1, 2]", "cannot search 'wp'"),
        ("dropout = {low = 0, high = 2}", "dropout cannot be 2"),
        ("c = {low = 0, high = 1, log = true}", "above 0 for a log scale"),
        ("alpha = [[0.5, 0.5]]", "four weights"),
        ("epochs = {low = 1.5, high = 3}", "epochs cannot be 1.5"),
    ],
)
def test_a_wrong_space_is_refused_before_any_trial(lake, tmp_path, search, message):
    assert message in tune(lake, *config(tmp_path, search), expect=2)["error"]


@pytest.mark.soak
def test_a_killed_sweep_resumes_without_repeating_finished_trials(lake, sizzle):
    arguments = ("tune", "--lake", lake.uri, *SMALL, "--trials", 16, "--json")
    with started(*arguments) as process:
        wait_for_line(process, "Trial 4 of 16")
        process.kill()
    finished = json.loads(next(Path(lake.uri, "sweeps").glob("*.json")).read_text())["trials"]
    done = sizzle(*arguments)
    assert 4 <= done.json["resumed"] == len(finished) == 16 - done.err.count("Trial ") < 16
    settings = [trial["settings"] for trial in by_number(done.json)]
    assert settings[: len(finished)] == [trial["settings"] for trial in finished]
    assert len(set(map(json.dumps, settings))) == 16
