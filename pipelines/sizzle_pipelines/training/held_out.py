"""A model's scores on videos whose labels it never saw: new ones, and its own by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from sizzle.highlights.examples import Floats
from sizzle.labels.judgements import judgements_among
from sizzle.labels.targets import POSITIVE, clip_targets
from sizzle.labels.videos import LabelledVideo
from sizzle.timeline import Grid
from sizzle_pipelines.registry.models import ResolvedModel
from sizzle_pipelines.training.comparison import FEWEST_VIDEOS, Case, Comparison, compare, folds_of
from sizzle_pipelines.training.dataset import Splits
from sizzle_pipelines.training.task import Task

CROSS_VALIDATED_FILE = "cross_validated.safetensors"  # Among a model's files: each training video's held-out scores.
ENOUGH_VALIDATION_VIDEOS = 20
MOST_MISTAKES = 10
Curves = dict[str, Floats]  # By `content_id`.


@dataclass(frozen=True)
class Mistake:
    video_id: str
    name: str
    start_s: float
    end_s: float
    label: float
    score: float


def cross_validate(task: Task, splits: Splits, files: Path) -> None:
    """Where validation videos are few, score each training video by a model that is trained without it.

    The scores stay with the model, so that later ones can be compared with it on the same videos.
    """
    videos = splits.train
    groups = [video.group or video.content_id for video in videos]
    if len(splits.validation) >= ENOUGH_VALIDATION_VIDEOS or len(set(groups)) < 2:
        return
    if len(set(groups)) + len(splits.validation) >= FEWEST_VIDEOS:
        folds = folds_of(groups, [float(np.nanmean(task.ratings(video))) for video in videos])
        curves = task.cross_validated(videos, folds).items()
        (files / CROSS_VALIDATED_FILE).write_bytes(save({key: curve.astype(np.float32) for key, curve in curves}))


def held_out_curves(task: Task, model: ResolvedModel, splits: Splits, *names: str) -> Curves:
    """Of those videos of the named splits that can be scored fairly."""
    file = model.folder / CROSS_VALIDATED_FILE
    stored, trained_on = load_file(file) if file.exists() else {}, model.seen("trained_on")
    unseen = [video for name in names for video in splits.unseen(name, trained_on)]
    wanted = {video.content_id: video for name in names for video in getattr(splits, name)}
    curves = {key: curve for key, curve in stored.items() if key in wanted}
    curves = {key: curve for key, curve in curves.items() if len(curve) == task.ratings(wanted[key]).shape[1]}
    return curves | dict(zip((video.content_id for video in unseen), task.curves(model.folder, unseen), strict=True))


def compare_curves(task: Task, splits: Splits, own: Curves, rival: ResolvedModel | None) -> Comparison:
    """With `rival`, or else the baseline, on those of the videos that it has not learned from either."""
    if rival:
        other = held_out_curves(task, rival, splits, "train", "validation")
    else:
        videos = [video for video in splits.videos if video.content_id in own]
        other = dict(zip((video.content_id for video in videos), task.baseline_curves(splits, videos), strict=True))
    cases = [
        Case(video.group or key, task.ratings(video), own[key], other[key])
        for video in splits.videos
        if (key := video.content_id) in own and key in other
    ]
    cases = [case for case in cases if np.isfinite(case.ratings).any()]
    found = compare(
        cases,
        rival.name if rival else task.baseline,
        task.metric_label,
        task.within_video,
        ranked_share=task.ranked_share,
    )
    if rival and found.verdict == "cannot tell" and (left_out := len(own.keys() - other.keys())):
        return replace(found, summary=f"{found.summary} {left_out} are left out, as {rival.name} was trained on them.")
    return found


def worst_mistakes(videos: Sequence[LabelledVideo], curves: Curves, clip_s: float) -> list[Mistake]:
    """Worst first: highlights that no clip of reaches even odds, and other moments that one does."""
    found = [each for video in videos if video.content_id in curves for each in _mistakes(video, curves, clip_s)]
    return sorted(found, key=lambda each: -abs(each.score - each.label))[:MOST_MISTAKES]


def _mistakes(video: LabelledVideo, curves: Curves, clip_s: float) -> list[Mistake]:
    """One for each run of clips with the same verdict. A judged moment keeps its own ends, to be judged again."""
    scores, edges_s = curves[video.content_id], Grid(clip_s).clip_edges_s(video.row["duration_s"])
    targets, reviewed = clip_targets(video.ratings(clip_s))
    verdicts, judged = np.where(reviewed, targets >= POSITIVE, -1), judgements_among(video.labels)
    found = []
    for run in np.split(np.arange(len(scores)), np.flatnonzero(np.diff(verdicts)) + 1):
        best = run[scores[run].argmax()]
        if not reviewed[best] or (scores[best] >= POSITIVE) == verdicts[best]:
            continue
        start_s, end_s = edges_s[[run[0], run[-1] + 1] if verdicts[best] else [best, best + 1]].tolist()
        overlaps_s = [min(each.end_s, edges_s[best + 1]) - max(each.start_s, edges_s[best]) for each in judged]
        if max(overlaps_s, default=0) > 0:
            moment = judged[int(np.argmax(overlaps_s))]
            start_s, end_s = moment.start_s, moment.end_s
        place = video.row["video_id"], video.row["name"], start_s, end_s
        found.append(Mistake(*place, float(targets[best]), float(scores[best])))
    return found
