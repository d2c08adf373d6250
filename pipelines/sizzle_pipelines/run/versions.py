"""What a run wants the rows of a video to have been made with."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path

from sizzle.cache import digest
from sizzle.encoders.catalog import encoder_named
from sizzle.errors import UsageError
from sizzle.highlights.settings import HighlightSettings
from sizzle.lake.kinds import Spaces
from sizzle.lake.lake import Lake
from sizzle.lake.storage import Entry
from sizzle.makers import Method
from sizzle.topics.store import check_encoder, topics_of
from sizzle.topics.topic import Topic
from sizzle_pipelines.registry.families import topic_family
from sizzle_pipelines.registry.models import LABEL_FREE, PRIOR_TAG, ResolvedModel, resolve
from sizzle_pipelines.settings.groups import EXTRACTION, SCORING, Settings
from sizzle_pipelines.settings.remembered import remembered_values
from sizzle_pipelines.settings.unused import warn_of_unused_in_run

LABEL_FREE_VERSION = 2  # Raise it with anything that changes label-free scores or summaries,
CUTTING_VERSION = 2  # and this with anything that changes how scores become highlights and summaries.
PROMPTS_VERSION = 1  # Raise it with anything that changes how a topic's prompts score clips.


@dataclass(frozen=True)
class WantedTopic:
    topic: Topic
    visual_encoder: str
    settings: HighlightSettings
    model: ResolvedModel | None

    @property
    def model_name(self) -> str:
        """Scores compare only where the encoder and the prompts are the same, so those are in the name."""
        prompts = digest(self.topic.prompts, self.topic.not_prompts, self.topic.within, length=6)
        return self.model.name if self.model else f"prompts/{PROMPTS_VERSION}-{self.visual_encoder}-{prompts}"

    @property
    def version(self) -> str:
        """No two topics share one."""
        cutting = self.settings.model_dump(exclude={"prompts", "highlight_share", "min_highlight_score"})
        model = self.model.key if self.model else None
        return digest(astuple(self.topic), self.visual_encoder, model, cutting, PROMPTS_VERSION, CUTTING_VERSION)


@dataclass(frozen=True)
class Versions:
    settings: Settings
    spaces: Spaces
    model: ResolvedModel | None = None
    saliency_model: ResolvedModel | None = None
    topics: tuple[WantedTopic, ...] = ()

    @property
    def method(self) -> Method:
        return method_of(self.settings)

    @cached_property
    def _features(self) -> str:
        return digest(str(self.spaces), self.settings.features.audio_tracks, *filter(None, [self.spaces.shots]))

    def features(self, sidecars: Sequence[Entry]) -> str:
        """The same through whichever source the file is found."""
        facts = [fact for each in sidecars for fact in (each.path.rpartition("/")[2], each.version, each.size_bytes)]
        return digest(self._features, *facts) if sidecars else self._features

    @cached_property
    def model_name(self) -> str:
        """Label-free scores compare only where the encoders and prompts are the same, so those are in the name."""
        prompts = f"-{digest(self.settings.highlights.prompts, length=6)}" if self.settings.highlights.prompts else ""
        encoders = f"{self.settings.features.visual_encoder}-{self.settings.features.audio_encoder}"
        return self.model.name if self.model else f"{LABEL_FREE}/{LABEL_FREE_VERSION}-{encoders}{prompts}"

    @property
    def summary_model_name(self) -> str:
        return self.saliency_model.name if self.saliency_model else f"{LABEL_FREE}/{LABEL_FREE_VERSION}"

    @property
    def model_names(self) -> dict[str, str]:
        """By family."""
        topics = {topic_family(each.topic.name): each.model_name for each in self.topics}
        return {"highlights": self.model_name, "saliency": self.summary_model_name} | topics

    @cached_property
    def scoring(self) -> str:
        """A hash of the settings, a dash, and a hash of the models."""
        models = [model.key if model else LABEL_FREE_VERSION for model in (self.model, self.saliency_model)]
        values = self.settings.values(*SCORING)
        if values["max_passage_s"] is None:  # Rows from before this setting are then left to `score`.
            del values["max_passage_s"]
        return f"{digest(values)}-{digest(models, CUTTING_VERSION)}"

    def model_folders(self) -> list[Path | None]:
        """Of the highlight model and the saliency model, fetched if need be."""
        return [model.folder if model else None for model in (self.model, self.saliency_model)]

    def has_settings(self, scoring_version: str | None) -> bool:
        return (scoring_version or "").partition("-")[0] == self.scoring.partition("-")[0]


def method_of(settings: Settings) -> Method:
    return Method(settings.features, settings.speed, settings.words)


def check_prompts(settings: Settings) -> None:
    if settings.highlights.prompts and not encoder_named(settings.features.visual_encoder).embed_texts:
        raise UsageError("Prompts need a visual encoder that reads text. Remove them, or use --visual-encoder siglip2.")


def wanted_topics(lake: Lake, settings: Settings) -> tuple[WantedTopic, ...]:
    encoder = settings.features.visual_encoder
    return tuple(
        WantedTopic(topic, encoder, settings.highlights, resolve(lake, topic_family(topic.name)))
        for topic in topics_of(lake)
    )


def wanted_versions(lake: Lake, settings: Settings, command: str) -> Versions:
    """Resolves the models, and refuses one that was trained on other features."""
    spaces = lake.spaces if command == "score" else method_of(settings).spaces
    if command == "extract":
        warn_of_unused_in_run(settings, command, None)
        return Versions(settings, spaces)
    stored = Settings.of().values() | remembered_values(lake.record)  # An older lake does not know the newer settings.
    if command == "score" and any(stored[key] != value for key, value in settings.values(*EXTRACTION).items()):
        raise UsageError("`score` uses the stored features, but the settings ask for others. Use `sizzle run`.")
    check_prompts(settings)
    models = [
        resolve(lake, "highlights", settings.models.model),
        resolve(lake, "saliency", settings.models.saliency_model),
    ]
    topics = wanted_topics(lake, settings)
    for each in topics:
        check_encoder(each.topic, each.visual_encoder)
    for model in filter(None, [*models, *(each.model for each in topics)]):
        model.check_spaces(spaces)
    deaf_to_prompts = models[0].name if models[0] and PRIOR_TAG not in models[0].version.tags else None
    warn_of_unused_in_run(settings, command, deaf_to_prompts)
    return Versions(settings, spaces, models[0], models[1], topics)
