"""The jobs, run in this process on planted features, which needs no Ray."""

import tomllib
from pathlib import Path

import dagster as dg
import pytest
from tests.commands import command
from tests.media import write_scene
from tests.planted_lake import label, planted_lake

from sizzle.errors import UsageError
from sizzle.labels.schema import LABELS, label_table
from sizzle.labels.store import PATH, add_labels, stored_labels
from sizzle.lake.lake import Lake
from sizzle.lake.parquet import to_parquet
from sizzle.lake.publishing import Publisher
from sizzle.topics.store import add_topic
from sizzle.topics.topic import Topic
from sizzle_pipelines.orchestration.definitions import build_definitions
from sizzle_pipelines.orchestration.deployment import Deployment
from sizzle_pipelines.settings.groups import EXTRACTION
from sizzle_pipelines.settings.layers import load_settings

SETTINGS = """
visual_encoder = "resnet18"
audio_encoder = "whisper"
summary_rates = []  # Planted videos have no sound to render.
network_width = 16
epochs = 6
learning_rate = 0.01
dropout = 0
"""
Event = dg.DagsterEventType


@pytest.fixture
def deployment(tmp_path, monkeypatch):
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    (tmp_path / "videos").mkdir()
    (tmp_path / "sizzle.toml").write_text(SETTINGS)
    places = [str(tmp_path / name) for name in ("videos", "lake", "sizzle.toml")]
    return Deployment([places[0]], *places[1:], retries=2, retry_delay_s=0)


def plant(deployment, count=2, labelled=False):
    lake = planted_lake(deployment.lake, count, labelled=labelled)
    lake.update_record(settings=load_settings(tomllib.loads(SETTINGS)).values(*EXTRACTION))
    return lake


def execute(deployment, name, only=None):
    chosen = build_definitions(deployment).resolve_job_def(name)
    return chosen.execute_in_process(raise_on_error=False, asset_selection=only and [dg.AssetKey(only)])


def made(result):
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return {each.asset_key.path[0]: {key: entry.value for key, entry in each.metadata.items()} for each in events}


def checks(result):
    found = result.get_asset_check_evaluations()
    return {each.check_name: "passed" if each.passed else each.severity.value for each in found}


def retries(result):
    return sum(event.event_type == Event.STEP_RESTARTED for event in result.all_events)


def failure(result):
    assert not result.success
    return result.get_step_failure_events()[0].event_specific_data.error.to_string()


def test_the_weekly_job_promotes_a_better_model_and_rescores_but_keeps_it_against_an_equal_one(deployment):
    lake = plant(deployment, 10, labelled=True)
    first = execute(deployment, "weekly")
    assert first.success
    assert checks(first) == {"labels_gate": "passed", "promotion_gate": "passed", "tables_gate": "passed"}
    assert (made(first)["model"]["champion"], made(first)["tables"]["processed"]) == ("highlights/1", 10)

    second = execute(deployment, "weekly")
    assert second.success
    assert checks(second) == {"labels_gate": "passed", "promotion_gate": "WARN"}
    assert (made(second)["model"]["trained"], made(second)["model"]["champion"]) == ("highlights/2", "highlights/1")
    assert set(lake.read("clips")["model"].to_pylist()) == {"highlights/1"}

    command("models", "rollback", "--lake", lake.uri)
    assert made(execute(deployment, "weekly", only="model"))["model"]["champion"] == "label-free"


def test_the_weekly_job_trains_each_topic_that_has_labels(deployment):
    lake = plant(deployment, 5)
    for name in ("dunks", "fouls", "unlabelled"):
        add_topic(lake, Topic.of(name))
    add_labels(
        lake,
        label_table([*(label(index, topic="dunks") for index in range(5)), label(0, topic="fouls", kind="reviewed")]),
    )
    model = made(execute(deployment, "weekly", only="model"))["model"]
    assert "Too few" in model["not_trained"] and list(model["topics"]) == ["dunks", "fouls"]
    assert model["topics"]["dunks"]["trained"] == "topics/dunks/1"
    assert model["topics"]["fouls"]["champion"] == "prompts" and "Too few" in model["topics"]["fouls"]["not_trained"]


def test_a_lake_without_labels_is_no_failure(deployment):
    plant(deployment)
    result = execute(deployment, "weekly")
    assert result.success
    assert made(result)["model"]["champion"] == "label-free"
    assert "Too few labelled videos" in made(result)["model"]["not_trained"]
    assert checks(result) == {"tables_gate": "passed"}


@pytest.mark.parametrize("only", ["model", "tables"])
def test_a_weekly_job_says_once_that_there_is_no_lake_and_makes_none(deployment, only):
    result = execute(deployment, "weekly", only)
    assert "There is no lake" in failure(result)
    assert retries(result) == 0 and not Path(deployment.lake).exists()


def test_broken_labels_fail_their_check_and_nothing_is_trained(deployment):
    lake = plant(deployment, 10, labelled=True)
    beyond_the_end = [row | {"end_s": 999.0} for row in stored_labels(lake).to_pylist()]
    lake.store.write(PATH, to_parquet(LABELS, [label_table(beyond_the_end)]))
    result = execute(deployment, "weekly")
    assert "The labels failed their gate" in failure(result)
    assert (checks(result), made(result), retries(result)) == ({"labels_gate": "ERROR"}, {}, 0)


def test_a_refused_batch_fails_its_check_and_is_not_published_or_retried(deployment, monkeypatch):
    lake = plant(deployment)
    monkeypatch.setattr("sizzle_pipelines.gates.checks.LIVELY_SPREAD", 0)
    monkeypatch.setattr("sizzle_pipelines.gates.checks.COLLAPSED_SPREAD", 2)  # No scores differ by that much.
    result = execute(deployment, "weekly", only="tables")
    assert "collapsed" in failure(result)
    assert (checks(result), made(result), retries(result)) == ({"tables_gate": "ERROR"}, {}, 0)
    assert len(lake.read("clips")) == 0


def test_videos_that_a_gate_sets_aside_are_a_warning_within_max_failed(deployment, monkeypatch):
    plant(deployment)
    monkeypatch.setenv("SIZZLE_MAX_FAILED", "2")
    monkeypatch.setattr("sizzle_pipelines.gates.checks.TOLERANCE_S", -1)  # The last clip then lies outside its video.
    result = execute(deployment, "weekly", only="tables")
    assert result.success
    assert (checks(result), made(result)["tables"]["failed"]) == ({"tables_gate": "WARN"}, 2)


def test_a_failed_video_fails_the_run_once_the_rest_is_published(deployment):
    lake = plant(deployment)
    bad, good = lake.read("videos").to_pylist()
    (path,) = (each.path for each in lake.store.list("features/visual") if bad["video_id"] in each.path)
    lake.store.delete([path])
    result = execute(deployment, "weekly", only="tables")
    assert "1 videos failed; max_failed allows 0" in failure(result)
    assert [each["uri"] for each in made(result)["tables"]["failures"]] == [bad["uri"]]
    assert retries(result) == 0
    assert set(lake.read("clips")["video_id"].to_pylist()) == {good["video_id"]}


def test_a_busy_lake_is_tried_again_a_bounded_number_of_times(deployment):
    with Publisher(plant(deployment)):
        result = execute(deployment, "weekly", only="tables")
    assert "Another run holds the lake" in failure(result)
    assert retries(result) == 2


def test_settings_are_read_by_each_run_and_wrong_ones_are_not_retried(deployment, tmp_path):
    (tmp_path / "sizzle.toml").write_text("max_runtim = 5")
    result = execute(deployment, "nightly")
    assert "The nearest is 'max_runtime'" in failure(result)
    assert retries(result) == 0


@pytest.mark.parametrize(
    ("only", "command", "assets"), [(None, "run", {"features", "tables"}), ("features", "extract", {"features"})]
)
def test_the_nightly_job_is_one_pass_over_the_sources(deployment, tmp_path, only, command, assets):
    write_scene(tmp_path / "videos/uploading.mp4", 1)
    (tmp_path / "sizzle.toml").write_text(f'{SETTINGS}min_age = "1h"')
    result = execute(deployment, "nightly", only)
    assert result.success
    assert {name: (each["command"], each["deferred"]) for name, each in made(result).items()} == dict.fromkeys(
        assets, (command, 1)
    )
    assert len(list(Lake(deployment.lake).store.list("runs"))) == 1
    assert checks(result) == {}  # No gate had anything to check.


def test_a_gate_cannot_be_run_without_its_asset(deployment):
    definitions = build_definitions(deployment)
    gates = dg.define_asset_job("gates", dg.AssetSelection.checks_for_assets("tables"))
    result = (
        dg.Definitions(definitions.assets, jobs=[gates])
        .resolve_job_def("gates")
        .execute_in_process(raise_on_error=False)
    )
    assert "Materialize its asset" in failure(result)


def test_materializing_everything_extracts_then_trains_then_scores(deployment, tmp_path):
    write_scene(tmp_path / "videos/uploading.mp4", 1)
    (tmp_path / "sizzle.toml").write_text(f'{SETTINGS}min_age = "1h"')
    result = build_definitions(deployment).resolve_implicit_global_asset_job_def().execute_in_process()
    order = [(name, each.get("command")) for name, each in made(result).items()]
    assert order == [("features", "extract"), ("model", None), ("tables", "score")]


@pytest.mark.parametrize(
    ("other_job", "status", "fires"),
    [("nightly", "STARTED", False), ("nightly", "FAILURE", True), ("weekly", "STARTED", True)],
)
def test_a_tick_is_skipped_while_the_same_job_is_unfinished(deployment, other_job, status, fires):
    schedule = build_definitions(deployment).resolve_schedule_def("nightly_schedule")
    with dg.instance_for_test() as instance, dg.build_schedule_context(instance) as context:
        instance.add_run(dg.DagsterRun(other_job, status=dg.DagsterRunStatus(status)))
        assert bool(schedule.evaluate_tick(context).run_requests) == fires


def test_schedules_start_switched_on_unless_they_are_never():
    (schedule,) = build_definitions(Deployment(["videos"], "lake", weekly="never", timezone="Asia/Tokyo")).schedules
    assert (schedule.job_name, schedule.execution_timezone) == ("nightly", "Asia/Tokyo")
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING


def test_one_source_given_as_text_is_not_taken_letter_by_letter():
    with pytest.raises(UsageError, match="must be a list"):
        Deployment("/videos", "lake")


def test_a_job_writes_the_report_and_exports_that_its_settings_ask_for(deployment, tmp_path):
    plant(deployment)
    (tmp_path / "sizzle.toml").write_text(f'{SETTINGS}report = true\nexport = ["csv"]\nexport_to = "{tmp_path}/posts"')

    tables = made(execute(deployment, "nightly", only="tables"))["tables"]
    assert tables["exports"] == [str(*tmp_path.glob("posts/*/highlights.csv"))]
    assert tables["report"] == str(*tmp_path.glob("lake/report/index.html"))
