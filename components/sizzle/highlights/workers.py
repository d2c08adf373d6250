"""The processes that train one model together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import torch

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    """This process's place among `count`. All make the same calls in the same order. The default is one on the CPU."""

    rank: int = 0
    count: int = 1
    all_reduce: Callable[["torch.Tensor"], object] | None = None  # As `torch.distributed.all_reduce`: sums in place.
    all_gather: Callable[[list[Any], Any], object] | None = None  # As `torch.distributed.all_gather_object`.
    device: "torch.device | str" = "cpu"

    def joined(self, items: list[T]) -> list[T]:
        """Every worker's `items`, in order of rank."""
        lists = [items] * self.count
        if self.all_gather:
            self.all_gather(lists, items)
        return [item for each in lists for item in each]


ALONE = Workers()
