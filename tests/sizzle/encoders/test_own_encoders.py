"""A user's own encoder, with no edit to the package."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from tests.commands import command

from sizzle.encoders import catalog
from sizzle.encoders.batching import Encoders
from sizzle.encoders.runtime import Runtime
from sizzle.encoders.settings import FeatureSettings
from sizzle.encoders.torch_runtime import torch_network
from sizzle.encoders.weights import Weights


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "cache"))


def test_the_manuals_encoder_gives_the_same_features_in_onnx_and_in_torch(tmp_path, monkeypatch, window_for):
    page = (Path(__file__).parents[3] / "docs/highlights.md").read_text()
    (tmp_path / "my_encoders.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    monkeypatch.syspath_prepend(tmp_path)
    name = re.search(r"--visual-encoder (my_encoders:\w+)", page)[1]
    encoder = catalog.encoder_named(name)
    window = window_for(encoder)
    encoders = Encoders({"visual": name}, Runtime(), {"visual": Runtime().prepare(encoder)})
    [columns] = encoders.encode("visual", [encoder.prepare(window)])
    [in_torch] = encoder.encode(torch_network(encoder, encoder.weights.pull()), [encoder.prepare(window)], 32)
    np.testing.assert_allclose(columns["embedding"], in_torch["embedding"], atol=2e-3)
    assert columns["embedding"].shape == (2, 384) and np.ptp(columns["embedding"], axis=0).max() > 0.1
    assert encoder.space(3).startswith("dinov2-3s-")


def test_an_entry_point_names_an_encoder_and_its_weights(tmp_path, monkeypatch, own_cache, request):
    (package := tmp_path / "mine-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[sizzle.encoders]\nmine = tests.own_encoders:LOCAL\n")
    monkeypatch.syspath_prepend(tmp_path)
    catalog._offered.cache_clear()
    request.addfinalizer(catalog._offered.cache_clear)
    assert FeatureSettings(visual_encoder="mine").visual_encoder == "mine"

    (tmp_path / "a.pt").write_bytes(b"tensors")
    command("weights", "add", "tests.own_encoders:LOCAL", tmp_path / "a.pt")
    folders = {row["name"]: row["folder"] for row in command("weights", "list", "--json").json["weights"]}
    assert (Path(folders["mine"]) / "a.pt").read_bytes() == b"tensors"
    assert command("weights", "pull", "mine", "--json").json["folders"] == {"local": folders["mine"]}


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("xclp", "xclip, resnet18.*module:NAME"),
        ("whisper", "xclip, resnet18"),
        ("my_encoders.py", "module:NAME"),
        ("../my/encoders:MINE", "module:NAME"),
        ("package.__main__:MINE", "module:NAME"),
        ("not_installed:MINE", "No module named 'not_installed'.*on every node"),
        ("tests.own_encoders:ABSENT", "no attribute 'ABSENT'"),
        ("tests.own_encoders:Sampling", "not a sizzle.encoders.encoder.Encoder"),
        ("tests.own_encoders:IMPOSTOR", "would mix its features"),
        ("tests.own_encoders:UNPOOLED", r"for 2 clips gave.*\(1, 3\)"),
        ("tests.own_encoders:MISSPELT", r"no attribute 'picture'.*own_encoders.py, line \d+"),
        ("tests.own_encoders:ONE_FRAME", "at least 2 frames"),
    ],
)
def test_a_wrong_encoder_is_explained_before_any_video_is_read(name, said):
    done = command("weights", "pull", "--visual-encoder", name, "--audio-encoder", "whisper", "--no-speech", expect=2)
    assert re.search(said, " ".join(done.err.split()))


def test_a_visual_encoder_is_not_taken_for_sound():
    with pytest.raises(catalog.UsageError, match="cannot be the audio encoder"):
        catalog.encoder_named("tests.own_encoders:COLOUR", "audio")


def test_reading_settings_imports_no_encoder(tmp_path, monkeypatch):
    (tmp_path / "unread.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert FeatureSettings(visual_encoder="unread:MINE") and "unread" not in sys.modules


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"name": "../up"}, "will name folders"),
        ({"name": "a", "url": "http://127.0.0.1/a"}, "sha256"),
        ({"name": "a", "sha256": "0" * 64, "repo": "a/b", "revision": "main"}, "revision"),
    ],
)
def test_weights_must_be_named_safely_and_pinned(fields, said):
    with pytest.raises(ValueError, match=said):
        Weights(files=("a.pt",), **fields)
