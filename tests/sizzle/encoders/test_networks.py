"""Each network against an independent implementation."""

import os
import re

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from tests.checkpoints import write_cnn14, write_r3d34
from torch.nn import functional

from sizzle.encoders import panns, r3d34, resnet18, siglip2, whisper, xclip
from sizzle.encoders.hearing import hear_known_sounds
from sizzle.encoders.runtime import Runtime
from sizzle.encoders.torch_runtime import torch_network
from sizzle.encoders.weights import WeightsError


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "cache"))


def embed(encoder, window, exact=True, network=None):
    runtime = Runtime(exact=exact)
    network = network or runtime.load(encoder, runtime.prepare(encoder))
    return encoder.encode(network, [encoder.prepare(window)], encoder.cpu_batch)[0]


def cosines(ours, theirs):
    return functional.cosine_similarity(torch.tensor(ours), torch.as_tensor(theirs), dim=-1).numpy()


def test_siglip2_matches_transformers(window_for):
    window, repo, revision = window_for(siglip2.ENCODER), siglip2.WEIGHTS.repo, siglip2.WEIGHTS.revision
    model = transformers.AutoModel.from_pretrained(repo, revision=revision)
    processor = transformers.AutoProcessor.from_pretrained(repo, revision=revision)
    # Two frames a second: the first clip shows six, and the second, of 1.5 s, the other three.
    middles = list(window.pictures.distinct[[3, 7]])
    texts = ["A butterfly on a flower", "一只蝴蝶 🦋", "far too long, " * 30]
    lower_case = [text.lower() for text in texts]
    inputs = processor(middles, lower_case, padding="max_length", max_length=64, truncation=True, return_tensors="pt")
    theirs = model(**inputs)

    ours = embed(siglip2.ENCODER, window, network=torch_network(siglip2.ENCODER, siglip2.WEIGHTS.pull()))["embedding"]
    assert cosines(ours, theirs.image_embeds).min() > 0.99999
    assert cosines(embed(siglip2.ENCODER, window, exact=False)["embedding"], theirs.image_embeds).min() > 0.98
    assert cosines(siglip2.ENCODER.embed_texts(texts), theirs.text_embeds).min() > 0.99


def test_xclip_matches_transformers(window_for):
    window, repo, revision = window_for(xclip.ENCODER), xclip.WEIGHTS.repo, xclip.WEIGHTS.revision
    model, processor = (
        transformers.XCLIPModel.from_pretrained(repo, revision=revision),
        transformers.AutoProcessor.from_pretrained(repo, revision=revision),
    )
    frames = window.pictures.distinct[window.pictures.shown]
    assert len(window.pictures.distinct) < frames.shape[0] * frames.shape[1]  # Some are shown twice.
    pixels = torch.cat([processor.image_processor(list(clip), return_tensors="pt").pixel_values for clip in frames])
    prompts = ["a dramatic moment", "end credits with a list of names"]
    theirs = model(**processor.tokenizer(prompts, padding=True, return_tensors="pt"), pixel_values=pixels)

    network = torch_network(xclip.ENCODER, xclip.WEIGHTS.pull())
    for clips_in_a_batch in (1, 2):  # As on a CPU, and as on a GPU.
        [ours] = xclip.ENCODER.encode(network, [xclip.ENCODER.prepare(window)], clips_in_a_batch)
        assert cosines(ours["embedding"], theirs.video_embeds).min() > 0.99999
    assert cosines(embed(xclip.ENCODER, window, exact=False)["embedding"], theirs.video_embeds).min() > 0.97
    texts = model.text_projection(theirs.text_model_output.pooler_output)
    assert cosines(xclip.ENCODER.embed_texts(prompts), texts).min() > 0.99999


def test_whisper_matches_transformers(window_for):
    window, repo, revision = window_for(whisper.ENCODER), whisper.WEIGHTS.repo, whisper.WEIGHTS.revision
    samples = window.sound.resampled(16_000).between(0, window.end_s)
    mels = transformers.WhisperFeatureExtractor.from_pretrained(repo, revision=revision)(
        samples, sampling_rate=16_000, return_tensors="pt"
    )
    states = (
        transformers.WhisperModel.from_pretrained(repo, revision=revision)
        .encoder(mels.input_features)
        .last_hidden_state[0]
    )
    theirs = [states[:150].mean(0), states[150 : round(window.end_s * 50)].mean(0)]
    np.testing.assert_allclose(embed(whisper.ENCODER, window)["embedding"], np.stack(theirs), atol=2e-3)
    assert cosines(embed(whisper.ENCODER, window, exact=False)["embedding"], np.stack(theirs)).min() > 0.99


def test_resnet18_matches_transformers(window_for):
    renames = [
        (r"^conv1", "embedder.embedder.convolution"),
        (r"^bn1", "embedder.embedder.normalization"),
        (r"^layer(\d)\.", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers."),
        (r"conv(\d)", lambda found: f"layer.{int(found[1]) - 1}.convolution"),
        (r"bn(\d)", lambda found: f"layer.{int(found[1]) - 1}.normalization"),
        (r"downsample\.0", "shortcut.convolution"),
        (r"downsample\.1", "shortcut.normalization"),
    ]
    tensors = {
        name: each
        for name, each in load_file(resnet18.WEIGHTS.pull() / "model.safetensors").items()
        if name[:2] != "fc"
    }
    for pattern, new in renames:
        tensors = {re.sub(pattern, new, name): each for name, each in tensors.items()}
    config = transformers.ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
    (model := transformers.ResNetModel(config).eval()).load_state_dict(tensors)
    window = window_for(resnet18.ENCODER)
    pixels = (window.pictures.distinct / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    theirs = model(torch.tensor(pixels).float().permute(0, 3, 1, 2)).pooler_output.flatten(1).numpy()
    theirs = theirs[window.pictures.shown].mean(1)
    np.testing.assert_allclose(embed(resnet18.ENCODER, window)["embedding"], theirs, atol=1e-4)
    assert cosines(embed(resnet18.ENCODER, window, exact=False)["embedding"], theirs).min() > 0.97


def test_cnn14_matches_its_authors_code(tmp_path, own_cache, window_for):
    model = write_cnn14(tmp_path / "a.pth")
    panns.WEIGHTS.add(tmp_path / "a.pth", any_hash=True)
    window = window_for(panns.ENCODER)
    network = Runtime().load(panns.ENCODER, Runtime().prepare(panns.ENCODER))
    ours, sound = embed(panns.ENCODER, window, network=network), window.sound.resampled(32_000)
    for clip, edges_s in enumerate([(0, 3), (3, window.end_s)]):
        theirs = model(torch.tensor(sound.between(*edges_s))[None])
        np.testing.assert_allclose(ours["embedding"][clip], theirs["embedding"][0], atol=1e-4)
        np.testing.assert_allclose(ours["tags"][clip], theirs["clipwise_output"][0], atol=1e-4)
    assert np.abs(np.diff(ours["embedding"], axis=0)).max() > 0.01
    assert not all(heard.passed for heard in hear_known_sounds(network))  # Seeded weights must not pass for real.


def test_r3d34_matches_a_literal_forward_pass(tmp_path, own_cache, window_for):
    tensors = write_r3d34(tmp_path / "a.pth")
    r3d34.WEIGHTS.add(tmp_path / "a.pth")

    def unit(maps, conv, norm, stride=1, padding=1):
        maps = functional.conv3d(maps, tensors[f"{conv}.weight"], None, stride, padding)
        return functional.batch_norm(
            maps, *(tensors[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        )

    window = window_for(r3d34.ENCODER)
    stack = window.pictures.distinct[window.pictures.shown[0, 40:56]][None]
    maps = (torch.tensor(stack).float() - torch.tensor([114.7748, 107.7354, 99.4750])).permute(0, 4, 1, 2, 3)
    maps = functional.max_pool3d(unit(maps, "conv1", "bn1", (1, 2, 2), 3).relu(), 3, 2, 1)
    for stage, depth in enumerate((3, 4, 6, 3), 1):
        for block in range(depth):
            name, stride = f"layer{stage}.{block}", 2 if stage > 1 and not block else 1
            inner = unit(unit(maps, f"{name}.conv1", f"{name}.bn1", stride).relu(), f"{name}.conv2", f"{name}.bn2")
            shortcut = functional.avg_pool3d(maps, 1, stride)
            maps = (inner + functional.pad(shortcut, (0,) * 7 + (inner.shape[1] - shortcut.shape[1],))).relu()
    network = Runtime().load(r3d34.ENCODER, Runtime().prepare(r3d34.ENCODER))
    np.testing.assert_allclose(network(stack)[0], maps.mean((2, 3, 4)), rtol=1e-3, atol=1e-3)


def test_r3d34_averages_the_stacks_that_a_clip_holds_half_of(window_for):
    starts = iter(range(0, 1000, 16))
    pooled = embed(r3d34.ENCODER, window_for(r3d34.ENCODER), network=lambda _: [np.array([[next(starts)]], float)])
    # The clips are frames 0 to 90 and 90 to 135. The stack from 80 has ten frames in the first and six in the second.
    assert pooled["embedding"].ravel().tolist() == [np.mean(range(0, 96, 16)), np.mean([96, 112])]


class _Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_checkpoint_that_holds_code_is_refused_unrun(tmp_path, own_cache):
    torch.save({"model": _Payload(tmp_path / "ran")}, tmp_path / "a.pth")
    with pytest.raises(WeightsError, match="plain tensors"):
        panns.WEIGHTS.add(tmp_path / "a.pth", any_hash=True, check=panns.ENCODER.load)
    assert not (tmp_path / "ran").exists() and not panns.WEIGHTS.find()
