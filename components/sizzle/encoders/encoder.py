"""What an encoder is. Each one is a module of this package that defines `ENCODER`."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from numpy.typing import NDArray

from sizzle.cache import digest
from sizzle.encoders.weights import Weights
from sizzle.media.sampling import Sampling

if TYPE_CHECKING:
    from torch import nn

    from sizzle.media.windows import Window

Prepared = dict[str, NDArray]  # What an encoder keeps of a window: plain arrays that can be sent to another process.
Columns = dict[str, NDArray]  # `embedding` and any others, each (clips, size).


class Network(Protocol):
    """A loaded network, whichever runtime and device it is on."""

    def __call__(self, *inputs: NDArray) -> list[NDArray]: ...


@dataclass(frozen=True, kw_only=True)
class Encoder:
    """Three steps: `prepare` a window beside the decoder, `forward` any batch of items, and `pool` them into clips.

    An item is what the network embeds on its own: a picture, a clip, or a window's sound.
    """

    weights: Weights
    load: Callable[[Path], "nn.Module"]  # From the folder of its weights. Only this may import torch.
    example: Callable[[], tuple[NDArray, ...]]  # Inputs to trace it with. The first two axes of each may vary.
    prepare: Callable[["Window"], Prepared]
    items: Callable[[Prepared], Iterable[NDArray]] = itemgetter("items")  # At least one.
    forward: Callable[[Network, NDArray], list[NDArray]] = lambda network, batch: network(batch)
    pool: Callable[[list[NDArray], Prepared], Columns]  # Takes the network's outputs, each with a row for each item.
    cpu_batch: int = 1  # The most items in one call of the network. They are all of one window.
    gpu_batch: int = 32  # These may be of several videos.
    sampling: Callable[[float], Sampling] | None = None  # Of a visual encoder, by the length of a clip.
    load_int8: Callable[[Path], "nn.Module"] | None = None  # Only where it has been measured with the real weights.
    int8_trial: Callable[[], NDArray] | None = None  # Inputs that set the ranges of eight-bit convolutions.
    version: int = 1  # Raise it when the preprocessing changes.

    @property
    def name(self) -> str:
        return self.weights.name

    def space(self, clip_s: float) -> str:
        return f"{self.name}-{clip_s:g}s-{digest(self.weights.fingerprint(), self.version, length=8)}"


def encoder_named(name: str) -> Encoder:
    return importlib.import_module(f"{__package__}.{name}").ENCODER
