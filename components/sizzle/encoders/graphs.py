"""Writing a torch module as an ONNX graph, and running that graph without torch."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import nn


def export_graph(module: "nn.Module", example: tuple[NDArray, ...], graph: Path) -> None:
    """The first two axes of each input may vary."""
    import torch

    inputs = {f"input_{index}": torch.tensor(each) for index, each in enumerate(example)}
    varying = {name: {axis: f"{name}_{axis}" for axis in range(min(each.ndim, 2))} for name, each in inputs.items()}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(), tuple(inputs.values()), graph, input_names=list(inputs), dynamic_axes=varying, dynamo=False
        )


def onnx_network(graph: Path, threads: int) -> Callable[..., list[NDArray]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]

    def network(*inputs: NDArray) -> list[NDArray]:
        return session.run(None, dict(zip(names, map(np.ascontiguousarray, inputs), strict=True)))

    return network
