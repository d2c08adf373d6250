"""`sizzle import` and `sizzle benchmark`, on small sets in the UMT layout."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from sizzle.errors import UsageError
from sizzle.highlights.metrics import average_precision, top5_average_precision
from sizzle.labels.videos import lake_labels
from sizzle.lake.lake import Lake
from sizzle_pipelines.cli.main import parse
from sizzle_pipelines.public_sets.benchmark import Benchmark

QUICK = ("--network-width", 8, "--epochs", 1)
NAMES = {"dog": [f"-dog{n}" for n in range(5)], "ski": [f"ski{n}" for n in range(5)]}
SPLITS = {
    "dog": {"train": [*NAMES["dog"][:4], "absent"], "val": NAMES["dog"][4:]},
    "ski": {"train": NAMES["ski"][:3], "val": NAMES["ski"][3:]},
}
REPORTED = {"tvsum": sorted(NAMES["dog"] + NAMES["ski"]), "youtube": ["-dog4", "ski3", "ski4"]}


def command(*arguments):
    return parse(arguments).run()


class Release:
    """A set on disk, and a lake to import it into."""

    def __init__(self, parent, name):
        self.name, self.folder, self.lake, self.entries = name, parent / name, parent / "lake", {}
        generator = np.random.default_rng(0)
        for part in ("video_features", "audio_features"):
            (self.folder / part).mkdir(parents=True)
        for category, names in NAMES.items():
            for n_clips, key in enumerate(names, 9):
                event = generator.permutation(n_clips) < 3
                np.save(self.file(key, "rgb"), (generator.random((n_clips, 4)) + event[:, None] / 2).astype(np.float16))
                np.save(self.file(key, "opt"), generator.random((n_clips, 3)))
                np.save(self.file(key), generator.random((n_clips + 1, 5)))
                self.entries[key] = {
                    "domain": category,
                    "match": np.where(event, 1, generator.integers(-1, 1, n_clips)).tolist(),
                    "anno": (generator.integers(1, 4, (n_clips, 20)) + 2.0 * event[:, None]).tolist(),
                }
        (self.folder / "splits.json").write_text(json.dumps(SPLITS))

    def file(self, key, kind=None):
        return self.folder / (f"video_features/{key}_{kind}.npy" if kind else f"audio_features/{key}.npy")

    def imported(self, *flags):
        (self.folder / f"{self.name}_anno.json").write_text(json.dumps(self.entries), "utf-8-sig")
        return command("import", self.name, self.folder, "--lake", self.lake, *flags).data

    def benchmarked(self, *flags):
        path = self.folder / "scores.parquet"
        outcome = command("benchmark", "--lake", self.lake, "--seeds", 1, "--predictions", path, *QUICK, *flags)
        return outcome, pq.read_table(path).to_pandas()

    def reverse_labels(self, keys):
        for key in keys:
            self.entries[key]["match"].reverse()
            self.entries[key]["anno"].reverse()
        self.imported()


@pytest.fixture(params=["youtube", "tvsum"])
def release(request, tmp_path):
    return Release(tmp_path, request.param)


@pytest.fixture
def youtube(tmp_path):
    return Release(tmp_path, "youtube")


def test_the_lake_gives_back_the_sets_features_labels_and_splits(release):
    result = release.imported()
    assert (result["imported"], result["left_out"]) == (10, {"no labels": ["absent"]})
    lake = Lake(release.lake)
    videos = {video.row["name"]: video for video in lake_labels(lake).videos}
    assert sorted(key for key, video in videos.items() if video.split == "test") == REPORTED["youtube"]
    for key, entry in release.entries.items():
        features = lake.features.read(videos[key].row)
        visual = np.hstack([np.load(release.file(key, kind)) for kind in ("rgb", "opt")])
        np.testing.assert_allclose(features.visual_embeddings, visual, rtol=1e-6)
        np.testing.assert_allclose(features.audio_embeddings, np.load(release.file(key))[:-1], rtol=1e-6)
        ratings = (np.array(entry["anno"]).T - 1) / 4 if release.name == "tvsum" else np.array([entry["match"]]) > 0
        np.testing.assert_array_equal(videos[key].ratings(lake.spaces.clip_s), ratings)
        assert videos[key].category == entry["domain"]


def test_importing_again_replaces_videos_and_labels(youtube):
    youtube.imported()
    youtube.file("ski0").unlink()
    youtube.entries["ski1"]["match"] = [-1] * 10
    assert youtube.imported()["left_out"]["a feature file is missing"] == ["ski0"]
    lake = Lake(youtube.lake)
    videos = {video.row["name"]: video for video in lake_labels(lake).videos}
    assert len(videos) == len(lake.usable_videos()) == 9 and len(lake.read("videos")) == 10
    assert not videos["ski1"].ratings(lake.spaces.clip_s).any()
    command("labels", "undo", "--lake", youtube.lake)  # An import is one change.
    assert len(lake_labels(lake).set_aside) == 1


def test_splits_are_read_from_umts_source_without_running_it(youtube, tmp_path):
    (youtube.folder / "splits.json").unlink()
    with pytest.raises(UsageError, match=r"static\.py as --splits"):
        youtube.imported()
    source = tmp_path / "static.py"
    source.write_text(f"raise SystemExit\nTVSUM_SPLITS = {{}}\nYOUTUBE_SPLITS = {SPLITS!r}\n")
    assert youtube.imported("--splits", source)["splits"] == {"train": 7, "test": 3}
    source.write_text("YOUTUBE_SPLITS = load()")
    with pytest.raises(UsageError, match="plain dictionary"):
        youtube.imported("--splits", source)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda it: it.file("ski2").write_bytes(it.file("ski2").read_bytes()[:200]), r"ski2\.npy as a NumPy array"),
        (lambda it: it.file("ski2").write_bytes(b""), r"ski2\.npy as a NumPy array"),
        (lambda it: np.save(it.file("ski2"), np.full((11, 5), np.nan)), "finite numbers"),
        (lambda it: np.save(it.file("ski2"), np.ones((3, 5))), r"ski2 have \[11, 11, 3, 11\] clips"),
        (lambda it: np.save(it.file("ski2"), np.ones((11, 6))), "ski2 has 7 and 6"),
        (lambda it: it.entries["ski2"].pop("match"), r"\['ski2'\]\['match'\] is not as in the UMT release"),
        (lambda it: it.entries.clear(), "No video in"),
        (lambda it: (it.folder / "splits.json").write_text("{"), "Invalid JSON"),
        (lambda it: (it.folder / "splits.json").write_text('{"a": {"train": ["x"], "val": ["x"]}}'), "x in both"),
    ],
)
def test_a_damaged_set_is_refused_before_anything_is_written(youtube, damage, message):
    damage(youtube)
    with pytest.raises(UsageError, match=message):
        youtube.imported()
    assert not youtube.lake.exists()


def test_a_set_needs_a_lake_of_its_own_and_a_benchmark_needs_a_set(youtube, tmp_path):
    youtube.imported()
    with pytest.raises(UsageError, match="holds the youtube set"):
        Release(tmp_path, "tvsum").imported()
    Lake(tmp_path / "other", create=True).update_record()
    for flags, message in [
        ((), "holds no benchmark set"),
        (("--seeds", 0), "greater than or equal to 1"),
        (("--predictions", tmp_path / "no" / "scores.parquet"), "a folder that exists"),
    ]:
        with pytest.raises(UsageError, match=message):
            command("benchmark", "--lake", tmp_path / "other", *flags)


def test_the_figure_is_the_published_metric_of_the_written_predictions(release):
    release.imported()
    outcome, rows = release.benchmarked("--recipe", "paper", "--seeds", 2, "--baselines")
    assert list(rows) == ["name", "clip_index", "score", "seed"] and sorted(set(rows.name)) == REPORTED[release.name]
    measured = {"dog": [], "ski": []}
    for (key, _), clips in rows.groupby(["name", "seed"]):
        entry = release.entries[key]
        assert clips.clip_index.tolist() == list(range(len(entry["match"])))
        if release.name == "tvsum":
            measured[entry["domain"]].append(top5_average_precision(clips.score, entry["anno"]))
        else:
            measured[entry["domain"]].append(average_precision(clips.score, np.array(entry["match"]) > 0))
    assert outcome.data["mean"] == pytest.approx(50 * (np.mean(measured["dog"]) + np.mean(measured["ski"])))
    assert f"{outcome.data['mean']:.1f}" in outcome.text
    assert (rows.score[rows.seed == 0].to_numpy() != rows.score[rows.seed == 1].to_numpy()).all()
    baselines = outcome.data["baselines"]
    assert baselines["ridge regression"]["mean"] > baselines["position"]["mean"] + 20


@pytest.mark.parametrize("recipe", ["paper", "default"])
def test_a_videos_labels_reach_only_the_models_that_do_not_score_it(tmp_path, recipe):
    tvsum = Release(tmp_path, "tvsum")
    tvsum.imported()
    _, before = tvsum.benchmarked("--recipe", recipe)
    tvsum.reverse_labels(["ski3"])
    _, after = tvsum.benchmarked("--recipe", recipe)
    unchanged = {"ski3", *(NAMES["dog"] if recipe == "paper" else ["-dog3"])}
    assert set(before.name[before.score == after.score]) == unchanged


@pytest.mark.parametrize(
    ("flags", "reversed_keys"),
    [
        ((), REPORTED["youtube"]),
        (("--training-only",), REPORTED["youtube"]),
        (("--recipe", "self-supervised", "--baselines"), REPORTED["tvsum"]),
    ],
)
def test_labels_that_may_not_be_learned_from_change_no_prediction(youtube, flags, reversed_keys):
    youtube.imported()
    first, before = youtube.benchmarked(*flags)
    youtube.reverse_labels(reversed_keys)
    second, after = youtube.benchmarked(*flags)
    assert before.equals(after)
    assert (first.data["mean"] == second.data["mean"]) == ("--training-only" in flags)


def test_tvsum_has_no_videos_to_choose_settings_on(tmp_path):
    tvsum = Release(tmp_path, "tvsum")
    (tvsum.folder / "splits.json").unlink()
    tvsum.imported()
    with pytest.raises(UsageError, match="reports every video"):
        Benchmark(Lake(tvsum.lake)).folds(per_category=False, training_only=True)
