"""Writing a torch module as an ONNX graph, and running that graph without torch."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.cache import cached_folder, digest

if TYPE_CHECKING:
    from onnxruntime import SessionOptions
    from torch import nn

_PROVIDERS = ["CPUExecutionProvider"]


def export_graph(module: "nn.Module", example: tuple[NDArray, ...], graph: Path) -> None:
    """The first two axes of each input may vary."""
    import torch

    inputs = {f"input_{index}": torch.tensor(each) for index, each in enumerate(example)}
    varying = {name: {axis: f"{name}_{axis}" for axis in range(min(each.ndim, 2))} for name, each in inputs.items()}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(), tuple(inputs.values()), graph, input_names=list(inputs), dynamic_axes=varying, dynamo=False
        )


def mapped_copy(graph: Path) -> Path:
    """The graph with its weights in a file of their own, packed for this processor. Processes share that in memory."""
    import onnxruntime

    def write(folder: Path) -> None:
        options = _options(threads=1)
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED  # For any processor.
        options.optimized_model_filepath = str(folder / graph.name)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
        options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
        onnxruntime.InferenceSession(graph, options, providers=_PROVIDERS)

    stat = graph.stat()
    name = f"{graph.parent.name}-mapped-{digest(stat.st_size, stat.st_mtime_ns, onnxruntime.__version__)}"
    return cached_folder(name, write) / graph.name


def _options(threads: int) -> "SessionOptions":
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.enable_mem_pattern = False  # It would hold a second copy of the working memory, and gain no time.
    return options


def onnx_network(graph: Path, threads: int) -> Callable[..., list[NDArray]]:
    import onnxruntime

    session = onnxruntime.InferenceSession(graph, _options(threads), providers=_PROVIDERS)
    names = [each.name for each in session.get_inputs()]

    def network(*inputs: NDArray) -> list[NDArray]:
        return session.run(None, dict(zip(names, map(np.ascontiguousarray, inputs), strict=True)))

    return network
