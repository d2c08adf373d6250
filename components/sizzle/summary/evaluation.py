"""ROC curves of saliency against labels, with each video scored by classifiers that never saw it (section 5).

The search for neighbours is the costly part, and `held_out_confidences` does it once for any number of k. After that,
`evaluate` judges a text weight and a median length without a search.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import auc, roc_curve

from sizzle.errors import UsageError
from sizzle.stretches import Stretches
from sizzle.summary.audio_knn import AudioKnn
from sizzle.summary.examples import Layer, SaliencyExample
from sizzle.summary.fusion import Confidences, Fusion
from sizzle.summary.text_knn import TextKnn, labelled_words

ROC_POINTS = 101


@dataclass(frozen=True)
class Roc:
    """Over the reviewed frames of all videos together. The curve is thinned for plotting; `auc` is exact."""

    auc: float
    false_positive_rates: tuple[float, ...]
    true_positive_rates: tuple[float, ...]


@dataclass(frozen=True)
class Evaluation:
    """A curve is None where its frames are all of one class, or there are none."""

    audio: Roc | None  # Median-filtered C_A on the audio layer.
    text: Roc | None  # C_T on the semantic layer, during speech.
    both: Roc | None  # C_A + w·C_T on what is salient in either layer.


def held_out_confidences(
    examples: Sequence[SaliencyExample], neighbours: Sequence[int], audio: AudioKnn | None = None
) -> dict[int, list[Confidences]]:
    """For each k, each video's confidences with it and its group left out of training.

    `audio` saves a fit: pass that of a classifier that was fitted on these same `examples`.
    """
    folds: dict[str | int, list[int]] = defaultdict(list)
    for position, example in enumerate(examples):
        folds[example.group or position].append(position)
    if len(folds) < 2:
        raise UsageError("Leaving one video out needs labels for at least two videos that are not in one group.")
    audio = audio or AudioKnn.fit(examples)
    labelled = [labelled_words(example) for example in examples]
    by_position = {}
    for fold in folds.values():
        text = TextKnn.fit([rows for position, rows in enumerate(labelled) if position not in fold])
        for position in fold:
            example = examples[position]
            from_audio = audio.confidences(example.perceptual, neighbours, without=fold)
            from_text = text.confidences(example.words, len(example.perceptual), neighbours)
            by_position[position] = list(map(Confidences, from_audio, from_text))
    return {k: [by_position[position][row] for position in sorted(by_position)] for row, k in enumerate(neighbours)}


def evaluate(examples: Sequence[SaliencyExample], confidences: Sequence[Confidences], fusion: Fusion) -> Evaluation:
    """Judge one `Confidences` per video: held-out ones, a classifier's on new videos, or `label_free_confidences`."""
    spoken = [Stretches.of_words(each.words).mask(len(each.perceptual)) for each in examples]
    said = [Layer(e.semantic.salient, e.semantic.reviewed & mask) for e, mask in zip(examples, spoken, strict=True)]
    return Evaluation(
        audio=_roc([each.audio for each in examples], [fusion.smooth(each.audio) for each in confidences]),
        text=_roc(said, [each.text for each in confidences]),
        both=_roc([each.audio_semantic for each in examples], [fusion.fuse(each) for each in confidences]),
    )


def _roc(layers: Sequence[Layer], curves: Sequence[NDArray[np.float32]]) -> Roc | None:
    salient = np.concatenate([np.empty(0, bool), *(layer.salient[layer.reviewed] for layer in layers)])
    if salient.all() or not salient.any():
        return None
    scores = np.concatenate([curve[layer.reviewed] for layer, curve in zip(layers, curves, strict=True)])
    false_rates, true_rates, _ = roc_curve(salient, scores)
    grid = np.linspace(0, 1, ROC_POINTS)
    thinned = np.interp(grid, false_rates, true_rates)
    return Roc(float(auc(false_rates, true_rates)), tuple(grid.tolist()), tuple(thinned.tolist()))
