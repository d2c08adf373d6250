"""The one test of whether torch can compute on a GPU. Extraction, training and sweeps all go by it."""

import warnings
from dataclasses import dataclass

from sizzle.errors import UsageError


class NoGpuError(UsageError):
    """The message says why, as a clause that can follow a colon."""


@dataclass(frozen=True)
class Gpu:
    name: str
    has_bfloat16: bool  # In hardware. Cards before Ampere emulate it, more slowly than they compute in float32.
    free_bytes: int
    device: str = "cuda"


def working_gpu() -> Gpu:
    """The first GPU that this process sees, once it has computed correctly there. This imports torch."""
    import torch

    if not torch.version.cuda:  # A build for AMD's cards answers to the name "cuda" too.
        raise NoGpuError(f"torch {torch.__version__} is not built for CUDA, and Sizzle uses only NVIDIA's GPUs")
    with warnings.catch_warnings(record=True, action="always") as warned:  # This is how torch tells of an old driver.
        if not torch.cuda.is_available():
            raise NoGpuError(_first_line(warned[0].message) if warned else "torch finds no GPU")
        try:
            name, is_right = torch.cuda.get_device_name(), _computes("cuda")
            gpu = Gpu(name, has_bfloat16(), torch.cuda.mem_get_info()[0])
        except Exception as error:  # The card is too old for this build, or another process has all of its memory.
            raise NoGpuError(f"torch cannot compute on the GPU ({_first_line(error)})") from error
    if not is_right:
        raise NoGpuError(f"torch gives wrong results on the {name}")
    return gpu


def has_bfloat16() -> bool:
    import torch

    return torch.cuda.is_bf16_supported(including_emulation=False)


def _computes(device: str) -> bool:
    """It takes one of torch's own kernels, one of cuBLAS and one of cuDNN. Small whole numbers are never rounded."""
    import torch

    def result(square: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.conv2d((square @ square).relu()[None], square[None, None, :3, :3]).cpu()

    square = (torch.arange(256.0) % 7 - 3).reshape(16, 16)
    return torch.allclose(result(square.to(device)), result(square), atol=0.5)


def _first_line(problem: object) -> str:
    return str(problem).strip().partition("\n")[0].rstrip(".")[:300]
