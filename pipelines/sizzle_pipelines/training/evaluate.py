"""`sizzle evaluate`: a model beside the baseline and chance, on videos that it was neither trained nor chosen on."""

import logging
from dataclasses import dataclass

from sizzle.errors import UsageError
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.models import CATEGORY_TAG, resolve
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.comparison import Comparison
from sizzle_pipelines.training.dataset import labelled_splits
from sizzle_pipelines.training.held_out import compare_curves, held_out_curves
from sizzle_pipelines.training.scorecard import Score
from sizzle_pipelines.training.tasks import task_of

log = logging.getLogger(__name__)
CROSS_VALIDATED = "cross-validated"  # In place of a split.


@dataclass(frozen=True)
class Evaluated:
    model: str | None
    split: str
    videos: list[str]
    scores: dict[str, list[Score]]  # By scorer.
    comparison: Comparison | None  # Of the model with the baseline.


def evaluate(lake: Lake, settings: Settings, ref: str | None = None, split: str = "test") -> Evaluated:
    """With no `ref`, the champion is judged or, if there is none, the newest model."""
    task = task_of(lake, settings)
    model = resolve(lake, task.family, ref)
    if not ref and not model:
        try:
            model = resolve(lake, task.family, "latest")
        except UsageError:
            log.info("The lake has no %s model, so only the baseline is judged.", task.family)
    seen: set[str] = set()
    if model:
        model.check_spaces(lake.spaces)
        seen = model.seen("trained_on") | (model.seen("chosen_on") if split == "test" else set())
    splits = labelled_splits(lake, task.takes, model.version.tags.get(CATEGORY_TAG) if model else None, task.topic)
    videos = splits.unseen(split, seen)
    if model and (left_out := splits.counts[split] - len(videos)):
        log.warning("%d %s videos are left out: %s was trained or chosen on them.", left_out, split, model.name)
    scores = {}
    if by_chance := task.score_random(videos):
        scores = {model.name: task.score_model(model.folder, videos)} if model else {}
        scores |= {task.baseline: task.score_baseline(splits, videos), "random": by_chance}
    curves = {}
    if model and scores:
        curves = dict(zip((video.content_id for video in videos), task.curves(model.folder, videos), strict=True))
    elif model:  # Judged videos are all trained on, and have nothing to rank.
        curves = held_out_curves(task, model, splits, "train", split)
        split, videos = CROSS_VALIDATED, [video for video in splits.videos if video.content_id in curves]
    if not scores and not curves:
        raise UsageError(
            "There is no unseen video with both labelled and unlabelled moments to judge on. "
            "Label more videos (`sizzle labels list` shows their splits), or choose another --split."
        )
    comparison = compare_curves(task, splits, curves, None) if model else None
    return Evaluated(model.name if model else None, split, [video.row["name"] for video in videos], scores, comparison)
