"""What a sweep searches, and how a point that Optuna proposes becomes settings."""

from dataclasses import dataclass
from typing import Any, TypeVar

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import ValidationError

from sizzle.errors import UsageError
from sizzle.highlights.recipe import CORRECTION_KEYS, RECIPES, RecipeSettings
from sizzle.options import Options
from sizzle.summary.settings import MEDIAN_S, TEXT_WEIGHT
from sizzle_pipelines.settings.groups import FIELDS
from sizzle_pipelines.settings.training import Range
from sizzle_pipelines.training.task import Task

Values = dict[str, Any]  # Settings by key, as JSON has them.
Group = TypeVar("Group", bound=Options)

CORRECTION = "correction"  # Stands for the task `highlights` where the recipe has no network.
DEFAULTS: dict[str, dict[str, Range | list[Any]]] = {
    "highlights": {
        "w_p": Range(low=1, high=20, log=True),
        "c": Range(low=0.01, high=0.5, log=True),
        "alpha": Range(low=0.05, high=1),
        "learn_alpha": [True, False],
        "learning_rate": Range(low=3e-5, high=3e-3, log=True),
        "dropout": Range(low=0, high=0.7),
    },
    CORRECTION: {
        "penalty": Range(low=0.01, high=30, log=True),
        "sharpness": Range(low=0.2, high=3, log=True),
        "sound_weight": Range(low=0.03, high=3, log=True),
    },
    "saliency": {
        "summary_text_weight": Range(low=0, high=1),
        "saliency_neighbours": [8, 16, 32, 64, 128, 256],
        "summary_median_s": Range(low=0.1, high=3, log=True),
    },
}
SEARCHABLE = {
    "highlights": [key for key in RecipeSettings.model_fields if key not in ("recipe", "seed")],
    "saliency": list(DEFAULTS["saliency"]),
}
# The second paper states neither k nor the median's length, so those two are Sizzle's defaults.
PAPERS = {
    "highlights": RECIPES["paper"].model_dump(mode="json", include=set(DEFAULTS["highlights"])),
    "saliency": {
        "summary_text_weight": TEXT_WEIGHT,
        "saliency_neighbours": FIELDS["saliency_neighbours"].default,
        "summary_median_s": MEDIAN_S,
    },
}
_WEIGHTS = ("alpha_1", "alpha_2", "alpha_3", "alpha_4")


def changed(group: Group, values: Values) -> Group:
    return group.model_validate(group.model_dump() | values)


@dataclass(frozen=True)
class SearchSpace:
    domains: dict[str, Range | list[Any]]
    fixed: dict[str, Values]  # The paper's values and those that `train` would use: the winner is no worse than either.

    @classmethod
    def of(cls, task: Task, search: dict[str, Range | list[Any]]) -> "SearchSpace":
        """The settings file's `[search]` table, or else the default space less whatever has been given a value."""
        if unknown := set(search).difference(*SEARCHABLE.values()):
            raise UsageError(f"[search] cannot search {min(unknown)!r}. It takes {', '.join(SEARCHABLE[task.name])}.")
        given = {key: domain for key, domain in search.items() if key in SEARCHABLE[task.name]}
        untouched = {key for key, value in task.settings if value == FIELDS[key].default}
        kind = CORRECTION if task.parameters.get("network_share") == 0 else task.name
        free = {key: domain for key, domain in DEFAULTS[kind].items() if key in untouched}
        if not (domains := given or free):
            raise UsageError("Every setting that would be searched has been given a value. Add a [search] table.")
        if kind == CORRECTION:  # To name a setting of the network would be to ask for one.
            space = cls(domains, {"default": {key: task.parameters[key] for key in domains if key in CORRECTION_KEYS}})
        else:
            paper = PAPERS[task.name]
            own = {key: task.parameters[key] for key in [*domains, *paper]}
            space = cls(domains, {"paper": paper} | ({} if own == own | paper else {"default": own}))
        space._check(task.settings)
        return space

    def _check(self, group: Options) -> None:
        for key, domain in self.domains.items():
            extremes: list[Any] = [domain.low, domain.high] if isinstance(domain, Range) else domain
            if key == "alpha" and isinstance(domain, Range):
                if domain.low < 0 or domain.high == 0:
                    raise UsageError("[search] alpha: the weights must be drawn from above 0.")
                continue
            for value in extremes:
                try:
                    changed(group, {key: value})
                except ValidationError as error:
                    raise UsageError(f"[search] {key} cannot be {value!r}: {error.errors()[0]['msg']}.") from None

    def distributions(self) -> dict[str, BaseDistribution]:
        distributions: dict[str, BaseDistribution] = {}
        for key, domain in self.domains.items():
            if not isinstance(domain, Range):
                distributions[key] = CategoricalDistribution(range(len(domain)))
            elif key == "network_width":
                distributions[key] = IntDistribution(int(domain.low), int(domain.high), step=8)
            elif FIELDS[key].annotation in (int, int | None):
                distributions[key] = IntDistribution(int(domain.low), int(domain.high), domain.log)
            else:
                for name in _WEIGHTS if key == "alpha" else [key]:
                    distributions[name] = FloatDistribution(domain.low, domain.high, domain.log)
        return distributions

    def values(self, point: Values) -> Values:
        """A range for `alpha` holds for each of its four weights, which are then scaled to sum to 1."""
        values = {}
        for key, domain in self.domains.items():
            if not isinstance(domain, Range):
                values[key] = domain[point[key]]
            elif key == "alpha":
                values[key] = [round(point[name] / sum(map(point.__getitem__, _WEIGHTS)), 4) for name in _WEIGHTS]
            else:
                values[key] = point[key] if isinstance(point[key], int) else float(f"{point[key]:.4g}")
        return values
