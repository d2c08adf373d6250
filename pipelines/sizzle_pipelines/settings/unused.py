"""Warnings of settings that have no effect. They are not errors: a promotion must not stop the nightly job."""

import logging
from collections.abc import Iterable

from sizzle.encoders.settings import SpeedSettings
from sizzle.highlights.recipe import CORRECTION_KEYS, NETWORK_KEYS, RecipeSettings
from sizzle.summary.settings import SummarySettings
from sizzle_pipelines.settings.delivery import DeliverySettings
from sizzle_pipelines.settings.groups import Origin, Settings, keys_of
from sizzle_pipelines.settings.run import ScoreSettings, SourceSettings
from sizzle_pipelines.settings.training import SALIENCY_KEYS, FitSettings, SweepSettings, TaskSettings

log = logging.getLogger(__name__)


def warn_of_unused_in_run(settings: Settings, command: str, model: str | None) -> None:
    """For `run`, `extract` or `score`. `model` names the model that scores, if it takes no notice of prompts."""
    if model:
        why = f"on scores while {model} makes them. `--model label-free` scores by the prompts"
        _warn(settings, ["prompts"], why)
    if not settings.words.speech:
        _warn(settings, ["speech_model", "speech_language"], "while speech is off")
    if settings.speed.exact:
        _warn(settings, ["keyframes_only"], "with exact")
    elif settings.speed.keyframes_only and settings.features.shots and command != "score":
        log.warning("With keyframes_only, no shots are found. Pass --no-shots to leave them to a later run.")
    if not settings.summaries.summary_rates:
        keys = [*keys_of(SummarySettings), "saliency_model"]
        _warn(settings, (key for key in keys if key != "summary_rates"), "while summary_rates is empty")
    _warn(settings, _flags(settings, ["saliency_neighbours"]), "until a saliency model is trained")
    of_other_commands = keys_of(RecipeSettings, TaskSettings, FitSettings, SweepSettings)
    if command == "extract":
        of_other_commands += keys_of(ScoreSettings, DeliverySettings)
    if command == "score":
        of_other_commands += [key for key in keys_of(SpeedSettings, SourceSettings) if key != "dry_run"]
    _warn(settings, _flags(settings, of_other_commands), f"on `{command}`")


def warn_of_unused_in_training(settings: Settings) -> None:
    if settings.target.task == "saliency":
        of_network = [*keys_of(RecipeSettings), "workers", "train_device", "train_cache_mb"]
        _warn(settings, _flags(settings, (key for key in of_network if key != "seed")), "with --task saliency")
        return
    _warn(settings, _flags(settings, SALIENCY_KEYS), "without --task saliency")
    if not (share := settings.learning.resolved_recipe().network_share):
        _warn(settings, [*NETWORK_KEYS, *_flags(settings, ["train_device"])], "while network_share is 0")
    elif share == 1:
        _warn(settings, CORRECTION_KEYS, "while network_share is 1")
    if settings.learning.architecture != "bimodal":
        _warn(settings, ["sentinel", "alpha", "learn_alpha"], "unless the architecture is bimodal")


def _flags(settings: Settings, keys: Iterable[str]) -> list[str]:
    """Those given to this very command. A file, the variables and the lake serve other commands as well."""
    return [key for key in keys if settings.origins.get(key) == Origin.FLAG and key not in settings.from_lake]


def _warn(settings: Settings, keys: Iterable[str], why: str) -> None:
    values, defaults = settings.values(), Settings.of().values()
    for key in keys:
        if values[key] != defaults[key]:
            log.warning("The setting %s has no effect %s.", key, why)
