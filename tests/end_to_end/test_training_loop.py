"""The ML engineer's loop on real media: label, train, promote, score, roll back."""

import duckdb
import numpy as np
from tests.commands import command
from tests.media import write_scene

from sizzle_pipelines.cluster.session import ray_session
from sizzle_pipelines.settings.groups import Settings

ENCODERS = ("--visual-encoder", "resnet18", "--audio-encoder", "whisper", "--no-speech")


def write_video(folder, index):
    """A hum is what gets labelled. A louder burst with moving pictures elsewhere misleads the label-free scorer."""
    hum_s, burst_s = 3 * (index % 4), 3 * ((index + 2) % 4)
    samples = 0.002 * np.random.default_rng(index).standard_normal(12 * 16_000)
    samples[hum_s * 16_000 :][:48_000] += 0.02 * np.sin(np.arange(48_000) * (0.15 + index / 1000))
    samples[burst_s * 16_000 :][:48_000] *= 100
    write_scene(folder / f"{index}.mp4", 12, (burst_s, burst_s + 3), seed=index, samples=samples, sample_rate_hz=16_000)
    return hum_s


def test_from_videos_and_labels_to_rows_that_name_the_champion(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    videos, lake = tmp_path / "videos", tmp_path / "lake"
    hums_s = {f"{index}.mp4": write_video(videos, index) for index in range(6)}
    rows = [f"{name},{start_s},0:{start_s + 3:02}" for name, start_s in hums_s.items()]
    (tmp_path / "labels.csv").write_text("\n".join(["video,start_s,end_s", *rows]))

    def sizzle(*arguments, expect=0):
        return command(*arguments, "--lake", lake, "--json", expect=expect).json

    def best_clips():
        """The model and the start of each video's best clip."""
        query = f"""SELECT name, any_value(c.model), arg_max(start_s, score) FROM '{lake}/clips/*.parquet' c
            JOIN '{lake}/videos/*.parquet' USING (video_id, run_id) GROUP BY name"""
        return {name: (model, start_s) for name, model, start_s in duckdb.sql(query).fetchall()}

    with ray_session(Settings.of(ray_address="local", cpus=1).cluster):
        sizzle("run", videos, *ENCODERS)
        assert all(start_s != hums_s[name] for name, (_, start_s) in best_clips().items())

        offline = videos.rename(tmp_path / "offline")
        sizzle("labels", "add", tmp_path / "labels.csv")
        assert sizzle("train", "--promote")["promoted"]
        assert sizzle("score")["processed"] == 6
        assert best_clips() == {name: ("highlights/1", start_s) for name, start_s in hums_s.items()}
        assert duckdb.sql(f"SELECT DISTINCT model FROM '{lake}/highlights/*.parquet'").fetchall() == [("highlights/1",)]

        offline.rename(videos)
        sizzle("train", "--seed", 1)
        sizzle("models", "promote", "highlights/2")
        sizzle("models", "rollback")
        new_hum_s = write_video(videos, 6)
        assert sizzle("run", videos)["processed"] == 1
        assert best_clips()["6.mp4"] == ("highlights/1", new_hum_s)

        error = sizzle("run", videos, "--visual-encoder", "xclip", expect=2)["error"]
        assert "resnet18" in error
        assert "xclip" in error
