"""The pictures that a training run logs."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sizzle.highlights.model import ClipScores
    from sizzle.summary.evaluation import Roc


def plot_attention(path: Path, name: str, clip_s: float, scored: "ClipScores", targets: NDArray[np.floating]) -> None:
    """One video's scores over its labels, and below them how much attention went to the noise sentinel."""
    edges_s = np.arange(len(scored.scores) + 1) * clip_s
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    above.set_title(name, parse_math=False)
    above.stairs(targets, edges_s, fill=True, color="0.85", label="labels")
    above.stairs(scored.scores, edges_s, baseline=None, linewidth=2, label="score")
    above.set(ylim=(0, 1.02), ylabel="highlight")
    if scored.sentinel_attention is None:
        below.text(0.5, 0.5, "This model has no sentinel.", ha="center", transform=below.transAxes)
    else:
        below.stairs(scored.sentinel_attention, edges_s, fill=True, color="C1", label="attention on the sentinel")
    below.set(xlim=(0, edges_s[-1]), xlabel="seconds", ylabel="share of attention")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path)


def plot_roc(path: Path, curves: Mapping[str, "Roc"]) -> None:
    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.8", linestyle="--", label="chance")
    for name, roc in curves.items():
        axes.plot(roc.false_positive_rates, roc.true_positive_rates, label=f"{name} (AUC {roc.auc:.3f})")
    axes.set(title="Leaving one video out", xlabel="false positive rate", ylabel="true positive rate")
    axes.legend(loc="lower right")
    figure.savefig(path)
