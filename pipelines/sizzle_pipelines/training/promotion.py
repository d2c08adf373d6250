"""Moving the `champion` alias: behind the gate, by hand, and back again."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sizzle.errors import UsageError
from sizzle.labels.videos import lake_labels
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.address import recorded_address
from sizzle_pipelines.registry.catalogue import read_catalogue, refresh_cache
from sizzle_pipelines.registry.models import CATEGORY_TAG, CHAMPION, LABEL_FREE, ResolvedModel, resolve
from sizzle_pipelines.training.dataset import labelled_splits
from sizzle_pipelines.training.scorecard import overall
from sizzle_pipelines.training.task import Task

HISTORY_TAG = "sizzle.champions"
HISTORY_LENGTH = 200


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str


def promote_if_better(lake: Lake, task: Task, model: ResolvedModel) -> Verdict:
    """The gate: `model` must beat the champion, or the baseline, on validation videos that neither was trained on."""
    if objection := _objection(lake, model):
        return Verdict(False, objection)
    champion = rival = resolve(lake, model.task)
    remark = ""
    if champion and _objection(lake, champion, by_category=False):
        rival, remark = None, f" The champion, {champion.name}, was trained on other features."
    rival_name = rival.name if rival else task.baseline
    splits = labelled_splits(lake, task.takes, model.version.tags.get(CATEGORY_TAG))
    videos = splits.unseen("validation", model.seen("trained_on") | (rival.seen("trained_on") if rival else set()))
    own = next(
        (s for s in task.score_model(model.folder, videos) if (s.category, s.metric) == (None, task.metric)), None
    )
    if own is None:
        return Verdict(
            False,
            f"it cannot be compared with {rival_name}, as no validation video that neither was trained on has both "
            f"labelled and unlabelled moments. Label more, or run `sizzle models promote {model.name}`.",
        )
    other = overall(task.score_model(rival.folder, videos) if rival else task.score_baseline(splits, videos))
    better = own.value > other[task.metric]
    if better:
        with _champions(lake, model.task) as history:
            if history[-1] != (champion and champion.version.number):
                return Verdict(False, "another model was promoted while this one was being compared.")
            history.append(model.version.number)
    return Verdict(
        better,
        f"its {task.metric_label} of {own.value:.4f} {'beats' if better else 'does not beat'} the "
        f"{other[task.metric]:.4f} of {rival_name}, on the validation videos that neither was trained on "
        f"({own.videos}).{remark}",
    )


def promote(lake: Lake, task: str, ref: str) -> str:
    """Make a model the champion whatever it scores. Gives its name."""
    model = resolve(lake, task, ref)
    if model and (objection := _objection(lake, model)):
        raise UsageError(f"{model.name} cannot be the champion: {objection}")
    with _champions(lake, task) as history:
        if history[-1] != (number := model.version.number if model else None):
            history.append(number)
    return model.name if model else LABEL_FREE


def rollback(lake: Lake, task: str) -> str:
    """Restore the champion before the present one; before the first there was the label-free scorer. Gives its name."""
    with _champions(lake, task) as history:
        if len(history) < 2:
            raise UsageError(f"There is no earlier {task} champion to go back to.")
        history.pop()
        model = resolve(lake, task, str(history[-1] or LABEL_FREE))
        if model:
            model.check_spaces(lake.spaces)
    return model.name if model else LABEL_FREE


def _objection(lake: Lake, model: ResolvedModel, *, by_category: bool = True) -> str | None:
    """Why the model may not score the whole lake."""
    try:
        model.check_spaces(lake.spaces)
    except UsageError as error:
        return str(error)
    if by_category and (category := model.version.tags.get(CATEGORY_TAG)):
        others = {video.category or "none" for video in lake_labels(lake).videos if video.category != category}
        if others:
            return f"it was trained on the category {category!r} alone, and the lake has others: {sorted(others)}."
    return None


@contextmanager
def _champions(lake: Lake, task: str) -> Iterator[list[int | None]]:
    """The champions so far, oldest first; None is the label-free scorer. The last after the block is the champion."""
    from sizzle_pipelines.registry.connection import check_owner, mlflow_client

    if not (address := recorded_address(lake)):
        raise UsageError("This lake has no models yet. `sizzle train` makes one.")
    catalogue, name = read_catalogue(address, task), address.model_name(task)
    with mlflow_client(address) as client:
        check_owner(address, client, task)
        recorded = json.loads(catalogue.tags.get(HISTORY_TAG, "[null]"))
        history = [number for number in recorded if number is None or number in catalogue.versions]
        present = catalogue.aliases.get(CHAMPION)
        if history[-1:] != [present]:  # The alias was moved in MLflow itself, or a command was killed.
            history.append(present)
        before = history.copy()
        yield history
        # With the shorter history stored first, the alias alone decides between the two, wherever a kill falls.
        client.set_registered_model_tag(name, HISTORY_TAG, json.dumps(min(before, history, key=len)[-HISTORY_LENGTH:]))
        if history[-1]:
            client.set_registered_model_alias(name, CHAMPION, str(history[-1]))
        elif present:
            client.delete_registered_model_alias(name, CHAMPION)
        client.set_registered_model_tag(name, HISTORY_TAG, json.dumps(history[-HISTORY_LENGTH:]))
    refresh_cache(address)
