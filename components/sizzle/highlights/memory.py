"""Scoring a clip by the training clips that it resembles: a kernel ridge regression, solved in closed form."""

import torch
from torch import Tensor, nn

from sizzle.highlights.projection import arc

POSITION_WEIGHT = 0.45
SHARPNESS = 1.15  # The kernel is exp(−SHARPNESS·distance²), between vectors whose total variance is about 1.
PENALTY = 1.0
CLIPS_AT_ONCE = 512


class Memory(nn.Module):
    """Only differences within a video are fitted, so it does not matter that some videos have more highlights."""

    points: Tensor
    weights: Tensor

    def __init__(self, clips: int, width: int) -> None:
        super().__init__()
        self.register_buffer("points", torch.zeros(clips, width + 2))
        self.register_buffer("weights", torch.zeros(clips))

    def fit(self, content: Tensor, position: Tensor, target: Tensor, video: Tensor) -> None:
        """`content` is (clips, width), and the others (clips,)."""
        self.points.copy_(_points(content, position))
        sizes = video.bincount()

        def centred(rows: Tensor) -> Tensor:
            sums = rows.new_zeros(len(sizes), rows.shape[1]).index_add_(0, video, rows)
            return rows - (sums / sizes.clamp(min=1)[:, None])[video]

        gram = centred(centred(self._kernel(self.points)).T.contiguous())
        # Clips of one video are alike, so each counts for less where there are more of them.
        gram.diagonal().add_(PENALTY * gram.diagonal().mean().clamp(min=1e-3) * sizes[video].sqrt())
        self.weights.copy_(torch.cholesky_solve(centred(target[:, None]), torch.linalg.cholesky(gram))[:, 0])

    def forward(self, content: Tensor, position: Tensor) -> Tensor:
        """Each clip's predicted target, up to an unknown offset for its whole video."""
        parts = _points(content, position).flatten(0, -2).split(CLIPS_AT_ONCE)
        return torch.cat([self._kernel(part) @ self.weights for part in parts]).view_as(position)

    def _kernel(self, points: Tensor) -> Tensor:
        return torch.cdist(points, self.points).square_().mul_(-SHARPNESS).exp_()


def _points(content: Tensor, position: Tensor) -> Tensor:
    return torch.cat([content, POSITION_WEIGHT * arc(position)], -1)
