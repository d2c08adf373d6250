"""The layout for GPUs, with a processor standing in: decoding actors send their windows to torch in bfloat16."""

import numpy as np
import pytest
import ray
import torch
from tests.lakes import videos
from tests.media import write_scene

from sizzle.lake.lake import Lake
from sizzle_pipelines import api
from sizzle_pipelines.cluster.session import ray_session
from sizzle_pipelines.run import dataflow
from sizzle_pipelines.settings.run import ClusterSettings


@pytest.mark.soak
@pytest.mark.skipif(torch.cuda.is_available(), reason="it pretends to have a GPU")
def test_encoding_apart_gives_the_features_of_encoding_in_place(tmp_path, monkeypatch):
    path, init = write_scene(tmp_path / "a.mp4", 6, (3, 6), rate=1), ray.init
    monkeypatch.setattr(ray, "init", lambda *given, **options: init(*given, **options, num_gpus=1))
    features = {}
    with ray_session(ClusterSettings(cpus=1)):
        for name in ("in place", "apart"):  # At first it is found that torch cannot use the GPU.
            api.extract(path, lake=tmp_path / name, audio_encoder="whisper", speech=False)
            features[name] = Lake(tmp_path / name).features.read(video := videos(tmp_path / name)["a.mp4"])
            monkeypatch.setattr(dataflow, "encoding_device", lambda: "cpu:0")
    assert "bfloat16" in Lake(tmp_path / "apart").features.stamp("visual", video["video_id"]).method
    for kind in ("visual_embeddings", "audio_embeddings"):
        one, other = (getattr(each, kind) for each in features.values())
        assert ((one * other).sum(1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)).min() > 0.96
