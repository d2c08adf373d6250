"""Reading an author's `.pth` file without running any code that it holds."""

import pickle
from pathlib import Path

import numpy as np
import torch
from torch import nn

from sizzle.encoders.weights import WeightsError

# PANN's file keeps the state of its data sampler as NumPy arrays, under the names that NumPy 1 gave them.
_ARRAY_MAKERS = [
    (maker, f"numpy.{core}.multiarray.{maker.__name__}")
    for maker in (np.empty(0).__reduce__()[0], np.float32(0).__reduce__()[0])
    if not isinstance(maker, str)
    for core in ("core", "_core")
]
_ARRAY_TYPES: list[type] = [np.ndarray, np.dtype, *{type(np.dtype(code)) for code in "?bhilBHILefdU"}]


def load_checkpoint(module: nn.Module, path: Path, key: str) -> None:
    """Fill `module` from the tensors under `key`. Tensors that it has no use for are left out."""
    try:
        with torch.serialization.safe_globals([*_ARRAY_MAKERS, *_ARRAY_TYPES]):
            tensors = torch.load(path, map_location="cpu", weights_only=True)[key]
        tensors = {name.removeprefix("module."): tensor for name, tensor in tensors.items()}
        missing = module.load_state_dict(tensors, strict=False).missing_keys
    except pickle.UnpicklingError as error:
        raise WeightsError(f"{path} is not a checkpoint of plain tensors, so it is not loaded.") from error
    except (RuntimeError, KeyError, TypeError, AttributeError, EOFError, IndexError) as error:
        raise WeightsError(f"{path} is not the checkpoint of this network: {str(error)[:300]}") from error
    if missing := [name for name in missing if not name.endswith("num_batches_tracked")]:
        raise WeightsError(f"{path} is not the checkpoint of this network: it lacks {missing[0]}.")
