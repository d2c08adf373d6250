"""What training minimises. Tensors are (videos, clips), and `reviewed` is 0 for clips that do not count."""

from torch import Tensor, finfo
from torch.nn.functional import logsigmoid, softplus


def weighted_cross_entropy(logits: Tensor, targets: Tensor, reviewed: Tensor, w_p: float) -> Tensor:
    """The paper's loss for each video: the sum over clips of −[w_p·y·log s + (1 − y)·log(1 − s)]."""
    return -((w_p * targets * logsigmoid(logits) + (1 - targets) * logsigmoid(-logits)) * reviewed).sum(1)


def ranking_loss(logits: Tensor, targets: Tensor, reviewed: Tensor) -> Tensor:
    """For each video, log(1 + the mean of exp(low − high)) over pairs of a highlight clip and another clip.

    A clip is a highlight with the weight y, and the other one with 1 − y. The mean factors, so no pair is formed.
    """

    def log_mean_exp(values: Tensor, weights: Tensor) -> Tensor:
        tiny = finfo(weights.dtype).tiny
        return (values + (weights / (weights.sum(1, keepdim=True) + tiny) + tiny).log()).logsumexp(1)

    high, low = targets * reviewed, (1 - targets) * reviewed
    return softplus(log_mean_exp(-logits, high) + log_mean_exp(logits, low)) * (high.any(1) & low.any(1))
