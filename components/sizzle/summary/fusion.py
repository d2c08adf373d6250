"""Steps 1 to 3 of a summary: one saliency curve from the audio and text confidences."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from sizzle.stretches import Stretches
from sizzle.summary.saliency import linger, perceptual_saliency, text_saliency
from sizzle.summary.settings import MEDIAN_S, TEXT_WEIGHT, SummarySettings
from sizzle.timeline import FRAME_HOP_S


@dataclass(frozen=True)
class Confidences:
    """C_A and C_T, each (frames,) in 0..1. C_T is 0 where nothing is said (step 2)."""

    audio: NDArray[np.float32]
    text: NDArray[np.float32]


def label_free_confidences(perceptual: NDArray[np.float32], words: pa.Table | None) -> Confidences:
    audio = linger(perceptual_saliency(perceptual), Stretches.of_words(words))
    return Confidences(audio, text_saliency(words, len(perceptual)))


@dataclass(frozen=True)
class Fusion:
    text_weight: float = TEXT_WEIGHT
    median_s: float = MEDIAN_S

    def overridden_by(self, settings: SummarySettings) -> "Fusion":
        return Fusion(
            self.text_weight if settings.summary_text_weight is None else settings.summary_text_weight,
            self.median_s if settings.summary_median_s is None else settings.summary_median_s,
        )

    def smooth(self, audio: NDArray[np.float32]) -> NDArray[np.float32]:
        """Step 1: the median filter, over an odd number of frames."""
        reach = min(round(self.median_s / FRAME_HOP_S / 2), len(audio) // 2)
        return median_filter(audio, 2 * reach + 1)

    def fuse(self, confidences: Confidences) -> NDArray[np.float32]:
        """Step 3: C_A + w·C_T, divided by 1 + w to stay within 0..1."""
        fused = self.smooth(confidences.audio)
        fused += self.text_weight * confidences.text
        fused /= 1 + self.text_weight
        return fused
