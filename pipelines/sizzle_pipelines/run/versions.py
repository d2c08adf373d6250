"""What a run wants the rows of a video to have been made with."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sizzle.cache import digest
from sizzle.encoders.catalog import encoder_named
from sizzle.errors import UsageError
from sizzle.lake.kinds import Spaces
from sizzle.lake.lake import Lake
from sizzle.lake.storage import Entry
from sizzle.makers import Method
from sizzle_pipelines.registry.models import LABEL_FREE, ResolvedModel, resolve
from sizzle_pipelines.settings.groups import EXTRACTION, SCORING, Settings
from sizzle_pipelines.settings.remembered import remembered_values
from sizzle_pipelines.settings.unused import warn_of_unused_in_run

LABEL_FREE_VERSION = 2  # Raise it with anything that changes label-free scores or summaries,
CUTTING_VERSION = 2  # and this with anything that changes how scores become highlights and summaries.


@dataclass(frozen=True)
class Versions:
    settings: Settings
    spaces: Spaces
    model: ResolvedModel | None = None
    saliency_model: ResolvedModel | None = None

    @property
    def method(self) -> Method:
        return method_of(self.settings)

    @cached_property
    def _features(self) -> str:
        return digest(str(self.spaces), self.settings.features.audio_tracks, *filter(None, [self.spaces.shots]))

    def features(self, sidecar: Entry | None) -> str:
        """The same through whichever source the file is found."""
        if not sidecar:
            return self._features
        return digest(self._features, sidecar.path.rpartition("/")[2], sidecar.version, sidecar.size_bytes)

    @cached_property
    def model_name(self) -> str:
        """Label-free scores compare only where the encoders and prompts are the same, so those are in the name."""
        prompts = f"-{digest(self.settings.highlights.prompts, length=6)}" if self.settings.highlights.prompts else ""
        encoders = f"{self.settings.features.visual_encoder}-{self.settings.features.audio_encoder}"
        return self.model.name if self.model else f"{LABEL_FREE}/{LABEL_FREE_VERSION}-{encoders}{prompts}"

    @property
    def summary_model_name(self) -> str:
        return self.saliency_model.name if self.saliency_model else f"{LABEL_FREE}/{LABEL_FREE_VERSION}"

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
    for model in filter(None, models):
        model.check_spaces(spaces)
    warn_of_unused_in_run(settings, command, models[0].name if models[0] else None)
    return Versions(settings, spaces, *models)
