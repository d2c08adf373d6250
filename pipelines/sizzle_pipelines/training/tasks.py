"""From the settings to the task that they name. Each task is handed only its own groups."""

from functools import partial

from sizzle.highlights.label_free import label_free_scorer
from sizzle.lake.lake import Lake
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.task import Task


def task_of(lake: Lake, settings: Settings) -> Task:
    """Only the chosen task's library, faiss or torch, is imported."""
    if settings.target.task == "saliency":
        from sizzle_pipelines.training.saliency_task import SaliencyTask

        return SaliencyTask(lake, settings.summaries)
    from sizzle_pipelines.training.highlight_task import HighlightTask

    make_label_free = partial(label_free_scorer, settings.features, settings.highlights)
    return HighlightTask(lake, settings.learning, settings.fit, settings.cluster, make_label_free)
