"""Running an encoder's network: in ONNX Runtime on a CPU, which needs no torch, and in torch on a GPU."""

import logging
import traceback
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import NDArray

from sizzle.cache import cached_folder, digest
from sizzle.encoders.catalog import BUILT_IN
from sizzle.encoders.encoder import Encoder, Network
from sizzle.encoders.graphs import export_graph, mapped_copy, onnx_network
from sizzle.encoders.torch_runtime import copy_weights, torch_network
from sizzle.errors import SizzleError, UsageError
from sizzle.temporary import temporary_folder

log = logging.getLogger(__name__)
GRAPH = "model.onnx"
GRAPH_VERSION = 4  # Raise it when a network's code changes, so that cached graphs are made again.


@dataclass(frozen=True)
class Runtime:
    device: str = "cpu"
    exact: bool = False
    has_bfloat16: bool = False  # Of a GPU.

    def precision(self, encoder: Encoder) -> str:
        if self.exact:
            return "float32"
        if self.device != "cpu":
            return "bfloat16" if self.has_bfloat16 else "float32"
        return "int8" if encoder.load_int8 else "float32"

    def prepare(self, encoder: Encoder) -> Path:
        """The folder that `load` takes. The first call fetches, converts and checks the network."""
        folder = self.convert(encoder)
        if self.device == "cpu":
            mapped_copy(folder / GRAPH)
        if (check := encoder.check) and encoder.weights.are_published():
            cached_folder(f"{folder.name}-checked", lambda _: check(self.load_on_cpu(encoder, folder)))
        return folder

    def convert(self, encoder: Encoder) -> Path:
        form = self.precision(encoder) if self.device == "cpu" else "tensors"

        def build(folder: Path) -> None:
            weights = encoder.weights.pull()
            if form == "tensors":
                copy_weights(encoder, weights, folder)
            else:
                log.info("Preparing the %s network. This is done once.", encoder.name)
                _export(encoder, weights, folder / GRAPH, int8=form == "int8")

        def build_and_try(folder: Path) -> None:
            from sizzle.encoders.dry_run import dry_run

            try:
                build(folder)
                dry_run(encoder, self.load_on_cpu(encoder, folder))
            except SizzleError:
                raise
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                raise UsageError(
                    f"The encoder {encoder.name} does not work: {type(error).__name__}: {error} "
                    f"({place.filename}, line {place.lineno})"
                ) from error

        name = f"{encoder.name}-{form}-{digest(encoder.weights.fingerprint(), encoder.version, GRAPH_VERSION)}"
        return cached_folder(name, build if encoder.name in BUILT_IN else build_and_try)

    def load_on_cpu(self, encoder: Encoder, folder: Path) -> Network:
        """The process that prepares a network may have no GPU."""
        return self.load(encoder, folder) if self.device == "cpu" else torch_network(encoder, folder)

    def load(self, encoder: Encoder, folder: Path, threads: int = 1) -> Network:
        if self.device == "cpu":
            return onnx_network(mapped_copy(folder / GRAPH), threads)
        return torch_network(encoder, folder, self.device, bfloat16=self.precision(encoder) == "bfloat16")


def _export(encoder: Encoder, weights: Path, graph: Path, *, int8: bool) -> None:
    export_graph((encoder.load_int8 if int8 and encoder.load_int8 else encoder.load)(weights), encoder.example(), graph)
    if int8 and encoder.int8_calibration:
        _quantize_convolutions(graph, encoder.int8_calibration())


def _quantize_convolutions(graph: Path, calibration: NDArray) -> None:
    from onnxruntime import quantization

    class Feeds(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self._feeds = ({"input_0": each[None]} for each in calibration)

        def get_next(self) -> dict[str, NDArray] | None:
            return next(self._feeds, None)

    with temporary_folder() as scratch:
        quantization.quant_pre_process(
            graph, checked := scratch / GRAPH, skip_optimization=True, skip_symbolic_shape=True
        )
        quantization.quantize_static(
            checked,
            graph,
            Feeds(),
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
