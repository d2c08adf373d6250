"""Moving the `champion` alias: behind the gate, by hand, and back again."""

import shlex
from dataclasses import dataclass, replace

from sizzle.errors import UsageError
from sizzle.labels.videos import lake_labels
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.champions import champions, rolled_back_like
from sizzle_pipelines.registry.families import topic_of
from sizzle_pipelines.registry.models import CATEGORY_TAG, LABEL_FREE, ResolvedModel, resolve, untrained_name
from sizzle_pipelines.training.comparison import Comparison
from sizzle_pipelines.training.dataset import labelled_splits
from sizzle_pipelines.training.held_out import Mistake, compare_curves, held_out_curves, worst_mistakes
from sizzle_pipelines.training.task import Task


@dataclass(frozen=True)
class Challenge:
    """How a model fared against the champion or, where there is none that can score the lake, the baseline."""

    champion: ResolvedModel | None
    comparison: Comparison
    mistakes: list[Mistake]


def challenge(lake: Lake, task: Task, model: ResolvedModel) -> Challenge:
    """The test videos play no part."""
    champion = resolve(lake, model.family)
    rival = None if champion and _objection(lake, champion, by_category=False) else champion
    splits = labelled_splits(lake, task.takes, model.version.tags.get(CATEGORY_TAG), task.topic)
    curves = held_out_curves(task, model, splits, "train", "validation")
    comparison = compare_curves(task, splits, curves, rival)
    if champion and not rival:
        remark = f"The champion, {champion.name}, was trained on other features."
        comparison = replace(comparison, summary=f"{comparison.summary} {remark}")
    mistakes = worst_mistakes(splits.videos, curves, lake.spaces.clip_s) if task.name == "highlights" else []
    return Challenge(champion, comparison, mistakes)


def promote_if_better(lake: Lake, model: ResolvedModel, found: Challenge) -> tuple[bool, str]:
    """Whether it was promoted, and why."""
    if objection := _objection(lake, model):
        return False, objection
    if found.comparison.verdict == "worse":
        return False, found.comparison.summary
    by_hand = f"`sizzle models promote {shlex.quote(model.name)}` promotes it all the same."
    if found.comparison.verdict != "better":
        return False, f"{found.comparison.summary} {by_hand}"
    if number := rolled_back_like(model):
        return False, f"{model.family}/{number} was rolled back, which holds for these labels. {by_hand}"
    with champions(lake, model.family) as history:
        if history[-1] != (found.champion and found.champion.version.number):
            return False, "another model was promoted while this one was being compared."
        history.append(model.version.number)
    return True, found.comparison.summary


def promote(lake: Lake, family: str, ref: str) -> str:
    """Make a model the champion whatever it scores. Gives its name."""
    model = resolve(lake, family, ref)
    if model and (objection := _objection(lake, model)):
        raise UsageError(f"{model.name} cannot be the champion: {objection}")
    with champions(lake, family) as history:
        if history[-1] != (number := model.version.number if model else None):
            history.append(number)
    return model.name if model else untrained_name(family)


def rollback(lake: Lake, family: str) -> str:
    """Restore the champion before the present one; before the first there was the label-free scorer. Gives its name."""
    with champions(lake, family) as history:
        if len(history) < 2:
            raise UsageError(f"There is no earlier {family} champion to go back to.")
        history.pop()
        model = resolve(lake, family, str(history[-1] or LABEL_FREE))
        if model:
            model.check_spaces(lake.spaces)
    return model.name if model else untrained_name(family)


def _objection(lake: Lake, model: ResolvedModel, *, by_category: bool = True) -> str | None:
    """Why the model may not score the whole lake."""
    try:
        model.check_spaces(lake.spaces)
    except UsageError as error:
        return str(error)
    if by_category and (category := model.version.tags.get(CATEGORY_TAG)):
        labelled = lake_labels(lake, topic_of(model.family)).videos
        others = {video.category or "none" for video in labelled if video.category != category}
        if others:
            return f"it was trained on the category {category!r} alone, and the lake has others: {sorted(others)}."
    return None
