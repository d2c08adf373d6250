"""All settings, by group. Users name a setting by its key alone; each part of Sizzle is handed only its own group."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self, get_type_hints

from sizzle.encoders.settings import FeatureSettings, SpeedSettings
from sizzle.highlights.recipe import RecipeSettings
from sizzle.highlights.settings import HighlightSettings
from sizzle.options import Options
from sizzle.summary.settings import SummarySettings
from sizzle.text.settings import SpeechSettings
from sizzle_pipelines.settings.delivery import DeliverySettings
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
REMEMBERED = (*EXTRACTION, *SCORING)


class Origin(StrEnum):
    """Where a value came from. For a value from a settings file, the file's absolute path stands in place of these."""

    FLAG = "flag"  # Or a keyword argument in Python.
    VARIABLE = "variable"
    DEFAULT = "default"
    UNKNOWN = "unknown"  # Sizzle 0.1 recorded no origins.
    UNSET = "unset"  # The value of the stored features, which the next run replaces by the default.


@dataclass(frozen=True)
class Settings:
    features: FeatureSettings
    speed: SpeedSettings
    words: SpeechSettings
    highlights: HighlightSettings
    summaries: SummarySettings
    reel: ReelSettings
    delivery: DeliverySettings
    models: ScoreSettings
    sources: SourceSettings
    run: RunSettings
    cluster: ClusterSettings
    storage: StorageSettings
    learning: RecipeSettings
    target: TaskSettings
    fit: FitSettings
    sweep: SweepSettings
    origins: Mapping[str, str] = field(default_factory=dict, compare=False)  # By key. The others are defaults.
    from_lake: frozenset[str] = field(default=frozenset(), compare=False)  # The keys whose values are remembered ones.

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
        chosen = (getattr(self, name) for name, group in GROUPS.items() if not groups or group in groups)
        return {
            key: value
            for group in chosen
            for key, value in group.model_dump(mode="json", exclude_unset=only_given).items()
        }

    def changed(self, **values: Any) -> Self:
        origins = {**self.origins, **dict.fromkeys(values, Origin.FLAG)}
        changed = self.of(**self.values(only_given=True) | values)
        return replace(changed, origins=origins, from_lake=self.from_lake.difference(values))


def keys_of(*groups: type[Options]) -> list[str]:
    return [key for group in groups for key in group.model_fields]


GROUPS: dict[str, type[Options]] = {
    name: group for name, group in get_type_hints(Settings).items() if name not in ("origins", "from_lake")
}
FIELDS = {key: field for group in GROUPS.values() for key, field in group.model_fields.items()}
_GROUP_OF = {key: name for name, group in GROUPS.items() for key in group.model_fields}
