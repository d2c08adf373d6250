"""All settings, by group. Users name a setting by its key alone; each part of Sizzle is handed only its own group."""

from dataclasses import dataclass, fields
from typing import Any, Self, get_type_hints

from sizzle.encoders.settings import FeatureSettings, SpeedSettings
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.settings import HighlightSettings
from sizzle.options import Options
from sizzle.summary.settings import SummarySettings
from sizzle.text.settings import SpeechSettings
from sizzle_pipelines.settings.run import (
    ClusterSettings,
    ReelSettings,
    RunSettings,
    ScoreSettings,
    SourceSettings,
    StorageSettings,
)
from sizzle_pipelines.settings.training import FitSettings, SweepSettings, TaskSettings

# The groups that decide what a lake holds. It remembers them.
EXTRACTION: tuple[type[Options], ...] = (FeatureSettings, SpeechSettings)
SCORING: tuple[type[Options], ...] = (HighlightSettings, SummarySettings, ReelSettings)


@dataclass(frozen=True)
class Settings:
    features: FeatureSettings
    speed: SpeedSettings
    words: SpeechSettings
    highlights: HighlightSettings
    summaries: SummarySettings
    reel: ReelSettings
    models: ScoreSettings
    sources: SourceSettings
    run: RunSettings
    cluster: ClusterSettings
    storage: StorageSettings
    learning: RecipeSettings
    target: TaskSettings
    fit: FitSettings
    sweep: SweepSettings

    @classmethod
    def of(cls, **values: Any) -> Self:
        """From values by key. The other settings have their defaults."""
        by_group: dict[str, dict[str, Any]] = {name: {} for name in GROUPS}
        for key, value in values.items():
            by_group[_GROUP_OF[key]][key] = value
        groups: dict[str, Any] = {name: GROUPS[name](**given) for name, given in by_group.items()}
        return cls(**groups)

    def values(self, *groups: type[Options], only_given: bool = False) -> dict[str, Any]:
        """Those of `groups`, or of all, by key and as JSON has them."""
        chosen = (getattr(self, each.name) for each in fields(self) if not groups or GROUPS[each.name] in groups)
        return {
            key: value
            for group in chosen
            for key, value in group.model_dump(mode="json", exclude_unset=only_given).items()
        }

    def changed(self, **values: Any) -> Self:
        return self.of(**self.values(only_given=True) | values)


GROUPS: dict[str, type[Options]] = get_type_hints(Settings)
FIELDS = {key: field for group in GROUPS.values() for key, field in group.model_fields.items()}
_GROUP_OF = {key: name for name, group in GROUPS.items() for key in group.model_fields}
