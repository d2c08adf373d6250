"""From the settings to the task that they name. Each task is handed only its own groups."""

from functools import partial

from sizzle.encoders.settings import FeatureSettings
from sizzle.highlights.general_prior import GeneralPrior
from sizzle.highlights.label_free import label_free_scorer
from sizzle.highlights.settings import HighlightSettings
from sizzle.lake.lake import Lake
from sizzle.topics.prompt_scorer import prompt_scorer
from sizzle.topics.store import topic_named
from sizzle_pipelines.settings.groups import Settings
from sizzle_pipelines.training.task import Task


def task_of(lake: Lake, settings: Settings) -> Task:
    """Only the chosen task's libraries are imported."""
    if settings.target.task == "saliency":
        from sizzle_pipelines.training.saliency_task import SaliencyTask

        return SaliencyTask(lake, settings.summaries)
    from sizzle_pipelines.training.highlight_task import HighlightTask

    if settings.target.topic is None:
        make_prior = partial(_general_prior, settings.features, settings.highlights)
        return HighlightTask(lake, settings.learning, settings.fit, settings.cluster, make_prior)
    topic = topic_named(lake, settings.target.topic)
    make_prompt_scorer = partial(prompt_scorer, topic, settings.features.visual_encoder)
    return HighlightTask(lake, settings.learning, settings.fit, settings.cluster, make_prompt_scorer, topic.name)


def _general_prior(features: FeatureSettings, highlights: HighlightSettings) -> GeneralPrior:
    return GeneralPrior(label_free_scorer(features, highlights), highlights)
