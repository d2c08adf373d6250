import json
import math
import shutil
from pathlib import Path

import mlflow
import numpy as np
import pytest
from tests.commands import command
from tests.planted_lake import QUICK, event_clips, label, plant, planted_lake

from sizzle.highlights.examples import Example
from sizzle.highlights.model import HighlightModel
from sizzle.labels.judgements import judge
from sizzle.labels.schema import LABELS, label_table
from sizzle.labels.store import PATH, add_labels, stored_labels
from sizzle.labels.videos import distinct_videos, lake_labels
from sizzle.lake.lake import Lake
from sizzle.lake.parquet import to_parquet
from sizzle.summary.classifier import SaliencyClassifier
from sizzle.summary.text_knn import COLUMNS
from sizzle_pipelines.registry.models import resolve
from sizzle_pipelines.training.feed import Cached


def train(lake, *flags, expect=0):
    return command("train", "--lake", lake.uri, "--json", *QUICK, *flags, expect=expect).json


def registry_uri(lake):
    return f"sqlite:///{lake.uri}/mlflow/mlflow.db"


def pyfunc(lake, uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registry_uri(lake))
    return mlflow.pyfunc.load_model(uri)


def weights(lake, ref):
    return (resolve(lake, "highlights", ref).folder / "model.safetensors").read_bytes()


def held_out(lake):
    return next(video for video in lake_labels(lake).videos if video.split == "test")


def test_a_trained_model_finds_the_planted_event_and_is_all_in_mlflow(tmp_path, monkeypatch):
    trained = train(planted_lake(tmp_path / "lake"), "--promote", "--w-p", 3)
    lake = Lake(tmp_path / "lake")
    assert (trained["model"], trained["promoted"]) == ("highlights/1", True)
    assert "of label-free" in trained["reason"]
    assert trained["videos"] == {"train": 6, "validation": 2, "test": 2}

    client, run_id = mlflow.MlflowClient(registry_uri(lake)), trained["mlflow_run_id"]
    run = client.get_run(run_id)
    assert (run.info.status, run.info.run_name) == ("FINISHED", "highlights/1 default on 6 videos")
    assert run.data.metrics["baseline_test_map"] < run.data.metrics["test_map"]
    assert run.data.metrics["rival_map"] < run.data.metrics["held_out_map"] == trained["comparison"]["own"]
    assert {"w_p": "3.0", "visual_space": "pictures-1", "train_videos": "6"}.items() <= run.data.params.items()
    losses = sorted((point.step, point.value) for point in client.get_metric_history(run_id, "loss"))
    assert [step for step, _ in losses] == [1, 2, 3, 4, 5, 6]
    assert losses[-1][1] < losses[0][1]
    logged = {file.name for file in Path(run.info.artifact_uri.removeprefix("file://")).rglob("*")}
    assert {"attention-1.png", "model.safetensors", "videos.json"} <= logged
    assert not [name for name in logged if name.endswith((".pkl", ".pt", ".pth"))]

    video = held_out(lake)
    features = lake.features.read(video.row)
    given = {"visual": features.visual_embeddings, "audio": features.audio_embeddings}
    loaded = pyfunc(lake, trained["model_uri"], monkeypatch)
    assert loaded.metadata.signature.inputs.input_names() == ["visual", "audio"]
    scores = loaded.predict(given)["score"]
    assert scores.argmax() in event_clips(int(video.row["name"].removesuffix(".mp4")))
    own = HighlightModel.load(resolve(lake, "highlights").folder)
    np.testing.assert_array_equal(scores, own.score(Example(**given)).scores)
    silent = loaded.predict(given | {"audio": given["audio"][:0]})["score"]
    np.testing.assert_array_equal(silent, own.score(Example(given["visual"], None)).scores)
    whole = Example.of(features, np.linspace(0, 1, len(scores)))
    curves = {name: curve.tolist() for name, curve in {"prior": whole.prior, **whole.cues}.items()}
    np.testing.assert_array_equal(loaded.predict(given, curves)["score"], own.score(whole).scores)


def test_the_weights_follow_settings_and_training_labels_but_no_held_out_label(lake, quick_training):
    def fingerprint(trained):
        return mlflow.MlflowClient(registry_uri(lake)).get_run(trained["mlflow_run_id"]).data.params["data_fingerprint"]

    def move_labels(*splits):
        names = [video.row["name"] for video in lake_labels(lake).videos if video.split in splits]
        add_labels(lake, label_table(label(int(name.removesuffix(".mp4")), start_s=27, end_s=30) for name in names))

    first, other_seed = train(lake), train(lake, "--seed", 1)
    move_labels("validation", "test")
    other_held_out = train(lake, "--train-cache-mb", 0)
    move_labels("train")
    train(lake)
    assert weights(lake, "1") == weights(lake, "3")
    assert len({weights(lake, ref) for ref in "124"}) == 3
    assert fingerprint(first) == fingerprint(other_seed) != fingerprint(other_held_out)


def test_the_saliency_classifier_is_registered_and_promoted_on_its_own(lake, monkeypatch):
    trained = train(lake, "--task", "saliency", "--promote", "--saliency-neighbours", 4)
    assert (trained["model"], trained["promoted"]) == ("saliency/1", True)
    assert min(trained["metrics"][f"leave_one_out_auc_{name}"] for name in ("audio", "text", "both")) > 0.9
    assert resolve(lake, "highlights") is None

    features = lake.features.read(held_out(lake).row)
    classifier = SaliencyClassifier.load(resolve(lake, "saliency").folder)
    assert classifier.neighbours == 4
    words = features.words.select(["start_s", "end_s", *COLUMNS]).to_pandas().to_numpy()
    loaded = pyfunc(lake, trained["model_uri"], monkeypatch)
    np.testing.assert_array_equal(
        loaded.predict({"perceptual": features.perceptual, "words": words})["saliency"],
        classifier.fusion.fuse(classifier.confidences(features.perceptual, features.words)),
    )
    scores = command("evaluate", "--lake", lake.uri, "--model", "saliency/1", "--json").json["scores"]
    both = {name: next(s["value"] for s in own if s["metric"] == "auc_both") for name, own in scores.items()}
    assert both["saliency/1"] > 0.9 > max(both["label-free"], both["random"])
    assert command("models", "rollback", "--lake", lake.uri, "--task", "saliency", "--json").json == {
        "task": "saliency",
        "topic": None,
        "champion": "label-free",
    }


def test_a_lake_with_no_labels_trains_self_supervised_and_is_promoted_by_hand(lake):
    command("labels", "remove", "--all", "--lake", lake.uri)
    assert "lack a yes and a no" in train(lake, expect=2)["error"]
    assert "label at least 4 more" in train(lake, "--recipe", "paper", expect=2)["error"]
    trained = train(lake, "--recipe", "self-supervised", "--promote")
    assert trained["videos"] == {"train": 10, "validation": 0, "test": 0}
    assert not trained["promoted"]
    assert "sizzle models promote highlights/1" in trained["reason"]
    command("models", "promote", "highlights/1", "--lake", lake.uri)
    assert resolve(lake, "highlights").name == "highlights/1"


def test_scattered_judgements_train_a_model_that_is_judged_by_cross_validation(lake, quick_training):
    def judge_video(index, is_event, is_yes):
        start_s = 3 * event_clips(index).start if is_event else 24
        judge(lake, distinct_videos(lake)[f"content-{index}"], start_s + 0.2, start_s + 6, is_yes)

    def train_plainly(expect=0):
        return command("train", "--lake", lake.uri, "--json", "--promote", expect=expect).json

    command("labels", "remove", "--all", "--lake", lake.uri)
    judge_video(0, True, True)
    assert "lack a no" in train_plainly(expect=2)["error"]
    judge_video(1, False, False)
    assert train_plainly()["comparison"]["verdict"] == "cannot tell"

    plant(lake, range(10, 30))
    for index in range(2, 30):
        judge_video(index, index % 2 == 0, index % 2 == 0 and index != 8)  # One slip.
    trained = train_plainly()
    assert (trained["promoted"], trained["comparison"]["metric"]) == (True, "agreement")
    worst, start_s = trained["mistakes"][0], 3 * event_clips(8).start
    assert (worst["name"], worst["start_s"], worst["end_s"], worst["label"]) == ("8.mp4", start_s + 0.2, start_s + 6, 0)
    evaluated = command("evaluate", "--lake", lake.uri, "--json").json
    assert (evaluated["split"], evaluated["comparison"]) == ("cross-validated", trained["comparison"])


def test_videos_that_lack_sound_or_pictures_are_trained_on(lake, quick_training):
    plant(lake, [10], has_audio=False)
    plant(lake, [11], has_video=False)
    add_labels(lake, label_table(label(index, split="train") for index in (10, 11)))
    assert train(lake)["videos"]["train"] == 8
    assert train(lake, "--task", "saliency")["videos"]["train"] == 7


def test_labels_of_changed_content_are_set_aside_and_named(lake, quick_training):
    plant(lake, [0], content_id="edited")
    done = command("train", "--lake", lake.uri, "--json", *QUICK)
    assert sum(done.json["videos"].values()) == 9
    assert "set aside" in done.err
    assert "'0.mp4'" in done.err


@pytest.mark.parametrize(("damage", "cause"), [({"score": math.nan}, "finite"), ({"end_s": 999.0}, "within the video")])
def test_the_labels_gate_stops_training_before_anything_is_registered(lake, damage, cause):
    first, *rest = stored_labels(lake).to_pylist()
    lake.store.write(PATH, to_parquet(LABELS, [label_table([first | damage, *rest])]))
    error = train(lake, expect=1)["error"]
    assert cause in error
    assert first["name"] in error
    assert lake.store.stat("data_docs/latest/labels.html")
    assert command("models", "list", "--lake", lake.uri, "--json").json["models"] == []


def test_missing_features_fail_the_run_and_register_nothing(lake):
    shutil.rmtree(f"{lake.uri}/features/audio")
    assert "is missing" in train(lake, expect=1)["error"]
    client = mlflow.MlflowClient(registry_uri(lake))
    runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    assert [run.info.status for run in runs] == ["FAILED"]
    assert not client.search_model_versions()


def test_evaluate_reports_by_category_on_videos_that_the_model_has_not_seen(lake, quick_training):
    add_labels(lake, label_table(label(index, category="ab"[index % 2]) for index in range(10)))
    train(lake)
    seen = json.loads((resolve(lake, "highlights", "1").folder / "seen.json").read_text())
    moved = int(seen["trained_on"][0].removeprefix("content-"))
    add_labels(lake, label_table([label(moved, split="test")]))
    done = command("evaluate", "--lake", lake.uri, "--json")
    assert len(done.json["videos"]) == 2
    assert f"{moved}.mp4" not in done.json["videos"]
    assert "left out" in done.err
    maps = {
        scorer: next(s for s in scores if (s["category"], s["metric"]) == (None, "map"))
        for scorer, scores in done.json["scores"].items()
    }
    assert maps["highlights/1"]["value"] > 0.9 > max(maps["label-free"]["value"], maps["random"]["value"])
    assert maps["random"]["interval"][0] <= maps["random"]["value"] <= maps["random"]["interval"][1]
    assert maps["highlights/1"]["interval"][0] < 0.5  # Two videos prove little, however well they are ranked.
    assert done.json["comparison"]["verdict"] == "cannot tell"
    categories = {"ab"[int(name[0]) % 2] for name in done.json["videos"]}
    assert {score["category"] for score in done.json["scores"]["random"]} == {None, *categories}
    assert "top5_map" in command("evaluate", "--lake", lake.uri).out


def test_the_cache_reads_again_only_what_did_not_fit():
    asked = []

    def read(positions):
        asked.append(list(positions))
        return ({"visual": np.full(1_000_000, position, np.uint8)} for position in positions)

    cached = Cached(read, room_mb=2)
    cached.fill(range(4))
    for order in ([0, 1, 2, 3], [3, 1, 2, 0]):
        assert [arrays["visual"][0] for arrays in cached(order)] == order
    assert asked == [[0, 1, 2, 3], [2, 3], [3, 2]]
