"""Running an encoder's network in torch, as a GPU does."""

import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sizzle.encoders.encoder import Encoder, Network

if TYPE_CHECKING:
    from torch import Tensor


def copy_weights(encoder: Encoder, weights: Path, folder: Path) -> None:
    """Fill `folder` with what `encoder.load` reads of the files in `weights`. Every GPU's node is sent it."""
    if not encoder.tensor_prefixes:
        for file in encoder.weights.files:
            shutil.copyfile(weights / file, folder / file)
        return
    from safetensors import safe_open
    from safetensors.torch import save

    with safe_open(weights / encoder.weights.files[0], "pt") as whole:
        names = [name for name in whole.keys() if name.startswith(encoder.tensor_prefixes)]  # noqa: SIM118
        (folder / encoder.weights.files[0]).write_bytes(save({name: whole.get_tensor(name) for name in names}))


def torch_network(encoder: Encoder, folder: Path, device: str = "cpu", *, bfloat16: bool = False) -> Network:
    """Threads may call it at once. They take turns to compute, and meanwhile the others upload their inputs."""
    import torch

    module, upload, turn = encoder.load(folder).eval().to(device), _uploader(device), threading.Lock()

    def network(*inputs: NDArray) -> list[NDArray]:
        tensors = [upload(torch.from_numpy(np.require(each, requirements=["C", "W"]))) for each in inputs]
        with (
            turn,
            torch.inference_mode(),
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
            torch.autocast(torch.device(device).type, torch.bfloat16, enabled=bfloat16),
        ):
            outputs = module(*tensors)
            if isinstance(outputs, torch.Tensor | dict):  # As ONNX Runtime gives them, whatever a module returns.
                outputs = outputs.values() if isinstance(outputs, dict) else [outputs]
            # `cpu` waits for the GPU, so the inputs are no longer in use when their memory goes to another upload.
            return [each.float().cpu().numpy() for each in outputs]

    return network


def _uploader(device: str) -> Callable[["Tensor"], "Tensor"]:
    """Pictures go up as bytes, from pinned memory and on a stream of their own, which does not wait for the network."""
    import torch

    if torch.device(device).type == "cpu":
        return torch.clone
    stream = torch.cuda.Stream(device)

    def upload(tensor: "Tensor") -> "Tensor":
        pinned = tensor.pin_memory()
        with torch.cuda.stream(stream):
            uploaded = pinned.to(device, non_blocking=True)
        stream.synchronize()
        return uploaded

    return upload
