import numpy as np
import psutil
import pytest
import torch

from sizzle.encoders.graphs import export_graph, mapped_copy, onnx_network


@pytest.mark.skipif(not psutil.LINUX, reason="it reads the process's memory maps")
def test_a_mapped_copy_gives_the_same_and_its_weights_are_in_no_process_s_own_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    inputs = np.random.default_rng(0).standard_normal((2, 3, 1024), np.float32)
    export_graph(torch.nn.Linear(1024, 1024), (inputs,), graph := tmp_path / "model.onnx")
    network = onnx_network(mapped_copy(graph), 1)
    assert np.array_equal(network(inputs)[0], onnx_network(graph, 1)(inputs)[0])
    (weights,) = (each for each in psutil.Process().memory_maps() if each.path.startswith(str(tmp_path)))
    assert weights.rss >= 4 * 1024**2 and not weights.anonymous
