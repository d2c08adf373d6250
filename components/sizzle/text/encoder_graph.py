"""Whisper's encoder as an eight-bit ONNX graph, which a CPU runs faster than CTranslate2's.

The gain is from ONNX Runtime's fused attention, and from weights that are packed once.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper, save
from safetensors import safe_open

_FUSED = ("DynamicQuantizeMatMul", "MultiHeadAttention")


def write_encoder_graph(checkpoint: Path, path: Path) -> None:
    """From a folder as `transformers` saves it. The graph takes (1, bands, frames) and gives (1, frames / 2, width)."""
    config, graph = json.loads((checkpoint / "config.json").read_bytes()), _Graph(checkpoint)
    states = "mel"
    for stride in (1, 2):
        weight, bias = graph.weights(f"conv{stride}")
        states = graph.op("Gelu", graph.op("Conv", states, weight, bias, strides=[stride], pads=[1, 1]))
    count = graph.op("Shape", states, start=2)
    positions = graph.op("Slice", graph.tensors["embed_positions.weight"], np.array([0]), count)
    states = graph.op("Add", graph.op("Transpose", states, perm=[0, 2, 1]), positions)
    for layer in (f"layers.{index}" for index in range(config["encoder_layers"])):
        normed, gain, shift = graph.normed(states, f"{layer}.self_attn_layer_norm")
        fed = [graph.linear(normed, f"{layer}.self_attn.{part}_proj", gain, shift) for part in "qkv"]
        mixed = graph.op("MultiHeadAttention", *fed, num_heads=config["encoder_attention_heads"])
        states = graph.op("Add", states, graph.linear(mixed, f"{layer}.self_attn.out_proj"))
        normed, gain, shift = graph.normed(states, f"{layer}.final_layer_norm")
        hidden = graph.op("Gelu", graph.linear(normed, f"{layer}.fc1", gain, shift))
        states = graph.op("Add", states, graph.linear(hidden, f"{layer}.fc2"))
    graph.save(graph.op("LayerNormalization", states, *graph.weights("layer_norm")), path)


class _Graph:
    def __init__(self, checkpoint: Path) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self.tensors: dict[str, NDArray[np.float32]] = {}
        for path in checkpoint.glob("*.safetensors"):
            with safe_open(path, "pt") as file:
                for name in file.keys():  # noqa: SIM118
                    if (own := name.removeprefix("model.")).startswith("encoder."):
                        self.tensors[own.removeprefix("encoder.")] = file.get_tensor(name).float().numpy()

    def weights(self, layer: str) -> tuple[NDArray, NDArray]:
        weight = self.tensors[f"{layer}.weight"]
        return weight, self.tensors.get(f"{layer}.bias", np.zeros(len(weight), np.float32))

    def op(self, kind: str, *inputs: str | NDArray, **attributes: Any) -> str:
        """Adds a node, and gives the name of its result. An input is such a name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output, domain = f"value_{len(self._nodes)}", "com.microsoft" * (kind in _FUSED)
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def normed(self, states: str, norm: str) -> tuple[str, NDArray, NDArray]:
        """With the gain and shift that are left to the next layer, since they make a few channels large."""
        gain, shift = self.weights(norm)
        kept = np.sqrt(np.abs(gain)).clip(1e-3)
        return self.op("LayerNormalization", states, kept), gain / kept, shift

    def linear(self, states: str, layer: str, gain: NDArray | float = 1.0, shift: NDArray | float = 0.0) -> str:
        """Each token is rounded on its own scale, since a few are far larger than the rest."""
        weight, bias = self.weights(layer)
        weight, bias = weight * gain, bias + (weight * shift).sum(axis=1)
        # Processors without VNNI add two neighbouring products in 16 bits, so each such pair shares the range.
        steps = np.abs(weight).reshape(len(weight), -1, 2).sum(axis=2).max(axis=1).clip(1e-8) / 127
        sizes = self.op("Max", self.op("ReduceMax", self.op("Abs", states), np.array([-1])), np.array(0.5, np.float32))
        rounded = np.round(weight.T / steps).astype(np.int8)
        product = self.op("DynamicQuantizeMatMul", self.op("Div", states, sizes), rounded, steps)
        return self.op("Add", self.op("Mul", product, sizes), bias)

    def save(self, output: str, path: Path) -> None:
        given, result = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("mel", output))
        graph = helper.make_graph(self._nodes, "encoder", [given], [result], self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        save(helper.make_model(graph, ir_version=10, opset_imports=opsets), path)

    def _constant(self, values: NDArray) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant_{len(self._constants)}"))
        return self._constants[-1].name
