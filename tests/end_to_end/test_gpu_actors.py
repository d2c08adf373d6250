"""The layout for GPUs, with a processor standing in: decoding actors pass their windows to torch in bfloat16."""

import json
import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import ray
import torch
from benchmarks.gpu_parts.stand_in import StandIn
from tests.lakes import videos
from tests.media import write_scene

from sizzle.gpu import Gpu, NoGpuError
from sizzle.lake.lake import Lake
from sizzle.media.hardware.check import WIDTH
from sizzle.media.hardware.spans import Hardware
from sizzle_pipelines import api
from sizzle_pipelines.cluster import gpus
from sizzle_pipelines.cluster.session import ray_session
from sizzle_pipelines.run import on_ray
from sizzle_pipelines.settings.run import ClusterSettings

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="it pretends to have a GPU")


@pytest.fixture
def pretend_gpu(monkeypatch, tmp_path):
    init = ray.init
    monkeypatch.setattr(ray, "init", lambda *given, **options: init(*given, **options, num_gpus=1))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    monkeypatch.setenv("RECORDED_BATCHES", str(tmp_path / "batches"))
    with ray_session(ClusterSettings(cpus=1)):
        yield


def processor_passes_for_gpu(monkeypatch):
    def try_card():
        gpu = Gpu("processor", has_bfloat16=True, free_bytes=10**10, device="cpu:0")
        return gpus.Card(gpu, ray.get_runtime_context().get_node_id(), os.environ["CUDA_VISIBLE_DEVICES"], False)

    monkeypatch.setattr(gpus, "_try_card", try_card)


def test_the_encoder_takes_clips_of_several_videos_in_one_batch(pretend_gpu, tmp_path, monkeypatch):
    for red in (60, 120, 180):
        picture = np.full((96, 160, 3), (red, 0, 0), np.uint8)
        write_scene(tmp_path / f"in/{red}.mp4", 6, rate=1, audio=None, draw=lambda *_, picture=picture: picture)
    (tmp_path / "in/bad.mp4").write_text("<html>")
    processor_passes_for_gpu(monkeypatch)
    settings = {"visual_encoder": "tests.own_encoders:COLOUR", "audio_encoder": "whisper", "speech": False}
    record = api.run(tmp_path / "in", lake=tmp_path / "lake", **settings)
    assert (record.processed, record.failed) == (3, 1)
    batches = map(json.loads, (tmp_path / "batches").read_text().splitlines())
    assert {1, 2, 3} in [{round(red / 60) for red, _, _ in batch} for batch in batches]
    for red in (60, 120, 180):
        features = Lake(tmp_path / "lake").features.read(videos(tmp_path / "lake")[f"{red}.mp4"])
        np.testing.assert_allclose(features.visual_embeddings[:, 0], [red, red], atol=4)


@pytest.mark.soak
def test_encoding_apart_gives_the_features_of_encoding_in_place(pretend_gpu, tmp_path, monkeypatch):
    path, features = write_scene(tmp_path / "a.mp4", 6, (3, 6), rate=1), {}
    for name in ("in place", "apart"):  # At first it is found that torch cannot use the GPU.
        api.extract(path, lake=tmp_path / name, audio_encoder="whisper", speech=False)
        features[name] = Lake(tmp_path / name).features.read(video := videos(tmp_path / name)["a.mp4"])
        processor_passes_for_gpu(monkeypatch)
    assert "bfloat16" in Lake(tmp_path / "apart").features.table("visual", video["video_id"])[1].method
    for kind in ("visual_embeddings", "audio_embeddings"):
        one, other = (getattr(each, kind) for each in features.values())
        assert ((one * other).sum(1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)).min() > 0.96


@pytest.mark.soak
def test_a_worker_that_dies_on_the_gpu_costs_no_video_and_is_not_tried_there_again(pretend_gpu, tmp_path, monkeypatch):
    opened = tmp_path / "opened"

    def open_codec(stream, *size):
        if stream.width != WIDTH:  # It passes the check, and crashes on the second file.
            with opened.open("a") as file:
                file.write(os.environ["CUDA_VISIBLE_DEVICES"])
            if len(opened.read_text()) == 2:
                signal.raise_signal(signal.SIGSEGV)
        return StandIn(stream, *size)

    class Decode(on_ray.Decode):
        def __init__(self, references):
            super().__init__(references)
            self._beside_gpu = replace(self._beside_gpu, hardware=Hardware(open_codec))

    for seed in range(4):
        write_scene(tmp_path / f"in/{seed}.mp4", 3, seed=seed, rate=1, audio=None)
    processor_passes_for_gpu(monkeypatch)
    monkeypatch.setattr(on_ray, "Decode", Decode)
    monkeypatch.setattr(on_ray, "count_workers", lambda *_: 1)
    settings = {"visual_encoder": "tests.own_encoders:COLOUR", "audio_encoder": "whisper", "speech": False}
    record = api.extract(tmp_path / "in", lake=tmp_path / "lake", attempts=1, **settings)
    assert (record.processed, record.failed, opened.read_text()) == (4, 0, "00")


@pytest.mark.soak
def test_a_gpu_that_is_held_full_or_unusable_is_passed_over_with_its_cause(pretend_gpu, monkeypatch, caplog):
    with pytest.raises(NoGpuError, match="torch"):
        gpus.count_working_gpus()
    processor_passes_for_gpu(monkeypatch)
    with pytest.raises(NoGpuError, match=r"only 10\.0 GB free"), gpus.reserved_gpus(11 * 10**9):
        pass
    with gpus.reserved_gpus():
        monkeypatch.setattr(gpus, "WAIT_S", 0.1)
        with pytest.raises(NoGpuError, match="other jobs hold"):
            gpus.count_working_gpus()
    assert "Waiting up to" in caplog.text
    assert gpus.count_working_gpus() == 1
