"""The processes that train one model together."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Workers:
    """This process's place among `count`. The default is one process on the CPU."""

    rank: int = 0
    count: int = 1
    all_reduce: Callable[[Tensor], object] | None = None  # Sums in place, as `torch.distributed.all_reduce` does.
    device: torch.device | str = "cpu"

    def total(self, tensor: Tensor) -> Tensor:
        """The sum of every worker's `tensor`, on the device where it lay. All must call it in the same order."""
        if self.all_reduce is None:
            return tensor
        summed = tensor.to(self.device, copy=True).contiguous()
        self.all_reduce(summed)
        return summed.to(tensor.device)


ALONE = Workers()
