"""Videos padded into batches, as a network takes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from sizzle.highlights.examples import Example, Floats, Widths


class Batch(NamedTuple):
    visual: Tensor  # (videos, clips, features), zero in the padding and where a video lacks the modality
    audio: Tensor
    real: Tensor  # (videos, clips): False in the padding
    has_visual: Tensor  # (videos,)
    has_audio: Tensor

    @classmethod
    def of(cls, examples: Sequence[Example], widths: Widths, device: torch.device | str = "cpu") -> "Batch":
        lengths = torch.tensor([example.n_clips for example in examples], device=device)
        real = torch.arange(max(example.n_clips for example in examples), device=device) < lengths[:, None]

        def stack(arrays: list[Floats | None], width: int) -> tuple[Tensor, Tensor]:
            features = np.zeros((*real.shape, width), np.float32)
            present = [array is not None and width > 0 for array in arrays]
            for row, array in zip(features, arrays, strict=True):
                if array is not None and width:
                    row[: len(array)] = array
            return torch.from_numpy(features).to(device), torch.tensor(present, device=device)

        visual, has_visual = stack([example.visual for example in examples], widths.visual)
        audio, has_audio = stack([example.audio for example in examples], widths.audio)
        return cls(visual, audio, real, has_visual, has_audio)


def padded(rows: Sequence[NDArray[Any]], device: torch.device | str) -> Tensor:
    """Per-clip values as (videos, clips), with zeros in the padding."""
    return pad_sequence([torch.tensor(row, dtype=torch.float32) for row in rows], batch_first=True).to(device)
