"""Which items share a call of the network, and that sharing one changes no feature."""

import threading
from dataclasses import dataclass, field

import numpy as np
import pytest
import torch

from sizzle.encoders.batching import Encoders
from sizzle.encoders.catalog import encoder_named
from sizzle.encoders.runtime import Runtime
from sizzle.encoders.torch_runtime import copy_weights, torch_network
from sizzle.media.sound import Sound
from sizzle.media.windows import Pictures, Window


@dataclass(frozen=True)
class Recording(Runtime):
    """Its networks note each batch, and answer with the first value of each item. A GPU's first is its check."""

    batches: list = field(default_factory=list)

    def load(self, encoder, folder, threads=1):
        def network(batch, slots=None):
            firsts = batch.reshape(len(batch) if slots is None else 1, -1)[:, :1]
            self.batches.append(firsts.ravel().tolist())
            return [firsts, firsts]

        return network

    def load_on_cpu(self, encoder, folder):
        return Recording().load(encoder, folder)


def encode(name, runtime, windows):
    prepared = list(map(encoder_named(name).prepare, windows))
    return [
        each["embedding"].ravel().tolist() for each in Encoders({"": name}, runtime, {"": None}).encode("", prepared)
    ]


def still_clips(*shades):
    pictures = np.tile(np.uint8(shades)[:, None, None, None], (1, 2, 2, 3))
    shown = np.arange(len(shades)).repeat(8).reshape(-1, 8)
    return Window(0, 3.0 * np.arange(len(shades) + 1), True, Pictures(pictures, shown), None, "")


def test_on_a_gpu_the_clips_of_several_videos_share_batches_of_a_bounded_size():
    videos, gpu = [range(50), range(100, 150), [200, 200, 201]], Recording("cuda")
    assert encode("xclip", gpu, [still_clips(*shades) for shades in videos]) == list(map(list, videos))
    assert sorted(gpu.batches[1:]) == [[*range(50), *range(100, 130)], [*range(130, 150), 200, 201]]


@pytest.mark.parametrize(("name", "batches"), [("xclip", [[1], [2], [3]]), ("resnet18", [[1, 2], [3]])])
def test_on_a_cpu_no_batch_holds_two_windows(name, batches):
    assert encode(name, cpu := Recording("cpu"), [still_clips(1, 2), still_clips(3)]) == [[1, 2], [3]]
    assert cpu.batches == batches


def test_a_short_last_clip_is_not_padded_to_fit_a_batch():
    def steps(first, *edges_s):
        sound = Sound(np.float32([first, first + 1]).repeat(3 * 32_000), 32_000)
        return Window(0, np.array(edges_s), True, None, sound, "")

    assert encode("panns", gpu := Recording("cuda"), [steps(1, 0, 3, 4), steps(5, 0, 3, 6)]) == [[1, 2], [5, 6]]
    assert sorted(gpu.batches[1:]) == [[1, 5, 6], [2]]


def test_whisper_hears_a_quiet_window_the_same_alone_and_beside_a_loud_one(window_for):
    encoder = encoder_named("whisper")
    loud = encoder.prepare(window_for(encoder))
    quiet = loud | {"items": loud["items"] / 1000}
    network = torch_network(encoder, encoder.weights.pull())
    [alone], [of_loud, together] = (encoder.encode(network, windows, 2) for windows in ([quiet], [loud, quiet]))
    np.testing.assert_allclose(together["embedding"], alone["embedding"], atol=1e-3)
    assert np.abs(of_loud["embedding"] - alone["embedding"]).max() > 0.1


@pytest.mark.parametrize("factor", [0.7, np.nan])
def test_a_gpu_that_gives_other_features_than_the_cpu_gives_none(factor):
    class Wrong(Recording):
        def load(self, *given):
            return lambda batch: [factor * each for each in Recording().load(*given)(batch)]

    with pytest.raises(ArithmeticError, match="resnet18 gives other features than on the CPU"):
        encode("resnet18", Wrong("cuda"), [still_clips(100)])


def test_the_next_batch_is_sent_while_a_gpu_is_busy_with_one():
    both = threading.Barrier(2, timeout=60)

    class Waiting(Recording):
        def load(self, *given):
            network = super().load(*given)
            return lambda batch: (len(batch) > 2 and both.wait(), network(batch))[1]

    assert encode("xclip", Waiting("cuda"), [still_clips(*range(100))]) == [list(range(100))]


def test_a_gpus_node_gets_only_the_tensors_that_its_network_reads(tmp_path):
    encoder = encoder_named("whisper")
    copy_weights(encoder, whole := encoder.weights.pull(), tmp_path)
    assert (tmp_path / "model.safetensors").stat().st_size < (whole / "model.safetensors").stat().st_size / 4
    torch.testing.assert_close(encoder.load(tmp_path).state_dict(), encoder.load(whole).state_dict(), rtol=0, atol=0)
