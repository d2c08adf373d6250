"""The pretrained networks in torch, from raw pixels or samples to embeddings, on their published files."""

import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sizzle.encoders.weights import Weights


def loader(reference: str, weights: Weights) -> Callable[[Path], Any]:
    """An encoder's `load`. It imports `module:NAME` of this package, and so torch, only when it is called."""
    return lambda folder: pkgutil.resolve_name(f"{__package__}.{reference}")(folder / weights.files[0])
