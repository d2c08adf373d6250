"""What training minimises. Tensors are (videos, clips), and `reviewed` is 0 for clips that do not count."""

from torch import Tensor
from torch.nn.functional import logsigmoid


def weighted_cross_entropy(logits: Tensor, targets: Tensor, reviewed: Tensor, w_p: float) -> Tensor:
    """The paper's loss for each video: the sum over clips of −[w_p·y·log s + (1 − y)·log(1 − s)]."""
    return -((w_p * targets * logsigmoid(logits) + (1 - targets) * logsigmoid(-logits)) * reviewed).sum(1)
