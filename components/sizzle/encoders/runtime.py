"""Running an encoder's network: in ONNX Runtime on a CPU, which needs no torch, and in torch on a GPU."""

import logging
import shutil
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import NDArray

from sizzle.cache import cached_folder, digest
from sizzle.encoders.catalog import BUILT_IN
from sizzle.encoders.encoder import Encoder, Network
from sizzle.encoders.graphs import export_graph, onnx_network
from sizzle.errors import SizzleError, UsageError

log = logging.getLogger(__name__)
GRAPH = "model.onnx"
GRAPH_VERSION = 3  # Raise it when a network's code changes, so that cached graphs are made again.


@dataclass(frozen=True)
class Runtime:
    device: str = "cpu"
    exact: bool = False

    def precision(self, encoder: Encoder) -> str:
        if self.exact:
            return "float32"
        return "bfloat16" if self.device != "cpu" else "int8" if encoder.load_int8 else "float32"

    def prepare(self, encoder: Encoder) -> Path:
        """The folder that `load` takes. The first call fetches, converts and checks the network."""
        folder = self.convert(encoder)
        if (check := encoder.check) and encoder.weights.are_published():
            cached_folder(f"{folder.name}-checked", lambda _: check(self._load_on_cpu(encoder, folder)))
        return folder

    def convert(self, encoder: Encoder) -> Path:
        form = self.precision(encoder) if self.device == "cpu" else "torch"

        def build(folder: Path) -> None:
            weights = encoder.weights.pull()
            if form == "torch":
                for file in encoder.weights.files:
                    shutil.copyfile(weights / file, folder / file)
            else:
                log.info("Preparing the %s network. This is done once.", encoder.name)
                _export(encoder, weights, folder / GRAPH, int8=form == "int8")

        def build_and_try(folder: Path) -> None:
            from sizzle.encoders.dry_run import dry_run

            try:
                build(folder)
                dry_run(encoder, self._load_on_cpu(encoder, folder))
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

    def _load_on_cpu(self, encoder: Encoder, folder: Path) -> Network:
        """The process that prepares a network may have no GPU."""
        return self.load(encoder, folder) if self.device == "cpu" else torch_network(encoder, folder)

    def load(self, encoder: Encoder, folder: Path, threads: int = 1) -> Network:
        if self.device == "cpu":
            return onnx_network(folder / GRAPH, threads)
        return torch_network(encoder, folder, self.device, bfloat16=not self.exact)


def torch_network(encoder: Encoder, folder: Path, device: str = "cpu", *, bfloat16: bool = False) -> Network:
    import torch

    module = encoder.load(folder).eval().to(device)

    def network(*inputs: NDArray) -> list[NDArray]:
        with (
            torch.inference_mode(),
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
            torch.autocast(torch.device(device).type, torch.bfloat16, enabled=bfloat16),
        ):
            outputs = module(*(torch.tensor(each, device=device) for each in inputs))
        if isinstance(outputs, torch.Tensor | dict):  # As ONNX Runtime gives them, whatever a user's module returns.
            outputs = outputs.values() if isinstance(outputs, dict) else [outputs]
        return [each.float().cpu().numpy() for each in outputs]

    return network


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

    with tempfile.TemporaryDirectory() as scratch:
        quantization.quant_pre_process(
            graph, checked := Path(scratch) / GRAPH, skip_optimization=True, skip_symbolic_shape=True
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
