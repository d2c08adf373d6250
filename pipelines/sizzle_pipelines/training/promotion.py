"""Moving the `champion` alias: behind the gate, by hand, and back again."""

import shlex

from sizzle.errors import UsageError
from sizzle.labels.videos import lake_labels
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.champions import champions
from sizzle_pipelines.registry.families import topic_of
from sizzle_pipelines.registry.models import CATEGORY_TAG, LABEL_FREE, ResolvedModel, resolve, untrained_name
from sizzle_pipelines.training.dataset import labelled_splits
from sizzle_pipelines.training.scorecard import overall
from sizzle_pipelines.training.task import Task


def promote_if_better(lake: Lake, task: Task, model: ResolvedModel) -> tuple[bool, str]:
    """Whether it was promoted, and why. It must beat the champion, or the baseline, on unseen validation videos."""
    if objection := _objection(lake, model):
        return False, objection
    champion = rival = resolve(lake, model.family)
    remark = ""
    if champion and _objection(lake, champion, by_category=False):
        rival, remark = None, f" The champion, {champion.name}, was trained on other features."
    rival_name = rival.name if rival else task.baseline
    splits = labelled_splits(lake, task.takes, model.version.tags.get(CATEGORY_TAG), task.topic)
    videos = splits.unseen("validation", model.seen("trained_on") | (rival.seen("trained_on") if rival else set()))
    scores = task.score_model(model.folder, videos)
    if not (own := next((one for one in scores if (one.category, one.metric) == (None, task.metric)), None)):
        return False, (
            f"it cannot be compared with {rival_name}, as no validation video that neither was trained on has both "
            f"labelled and unlabelled moments. Label more, or run `sizzle models promote {shlex.quote(model.name)}`."
        )
    other = overall(task.score_model(rival.folder, videos) if rival else task.score_baseline(splits, videos))
    if better := own.value > other[task.metric]:
        with champions(lake, model.family) as history:
            if history[-1] != (champion and champion.version.number):
                return False, "another model was promoted while this one was being compared."
            history.append(model.version.number)
    return better, (
        f"its {task.metric_label} of {own.value:.4f} {'beats' if better else 'does not beat'} the "
        f"{other[task.metric]:.4f} of {rival_name}, on the validation videos that neither was trained on "
        f"({own.videos}).{remark}"
    )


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
