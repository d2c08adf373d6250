"""The settings that a lake remembers: keeping them with their origins, letting them lapse, and unsetting them."""

import json
import logging
import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sizzle.errors import UsageError
from sizzle_pipelines.settings.groups import EXTRACTION, REMEMBERED, Origin, Settings, keys_of

if TYPE_CHECKING:
    from sizzle.lake.kinds import Spaces
    from sizzle.lake.lake import Lake, Record

log = logging.getLogger(__name__)
BEFORE_THE_SETTING = {"shots": False}  # What describes a lake that is older than a setting, if not its default.


def remembered_values(record: "Record") -> dict[str, Any]:
    return (BEFORE_THE_SETTING if record.settings and record.spaces else {}) | record.settings


def remember_settings(lake: "Lake", settings: Settings, spaces: "Spaces") -> None:
    """Record a run's settings, where each came from, and the feature spaces that they ask for."""
    values = settings.values(*REMEMBERED)
    origins = {key: settings.origins.get(key, Origin.DEFAULT) for key in values}
    lake.update_record(settings=lake.record.settings | values, setting_origins=origins, spaces=spaces)


def unset_settings(lake: "Lake", keys: Collection[str], lease_s: float) -> None:
    """Return these to their defaults.

    A feature setting describes the stored features too, so it is only marked, and holds until a run makes new ones.
    """
    from sizzle.lake.lock import writer_lock

    if others := [key for key in keys if key not in keys_of(*REMEMBERED)]:
        raise UsageError(f"A lake does not remember {', '.join(others)}. Remove the flag, variable or line instead.")
    defaults = Settings.of().values()
    with writer_lock(lake.store, lease_s):  # A run that is starting would write the old values back.
        lake.update_record()  # Reads it afresh.
        values, origins = remembered_values(lake.record), dict(lake.record.setting_origins)
        for key in keys:
            if key in keys_of(*EXTRACTION) and values.get(key, defaults[key]) != defaults[key]:
                origins[key] = Origin.UNSET
            else:
                values[key], origins[key] = defaults[key], Origin.DEFAULT
        lake.update_record(settings=values, setting_origins=origins)


def still_in_force(
    record: "Record", given: Collection[str], config: str | None, *, makes_features: bool
) -> dict[str, tuple[Any, str]]:
    """The remembered values that hold for a command, each with its origin. The command gives the keys `given` anew."""
    defaults, in_force = Settings.of().values(), {}
    for key, value in remembered_values(record).items():
        origin = record.setting_origins.get(key, Origin.UNKNOWN if key in record.settings else Origin.DEFAULT)
        if key in given or (origin == Origin.UNSET and makes_features):
            continue
        if value == defaults.get(key):
            origin = Origin.DEFAULT
        elif config and _lapses(key, value, origin, config):
            continue
        in_force[key] = value, origin
    return in_force


def _lapses(key: str, value: Any, origin: str, config: str) -> bool:
    """Whether a remembered value that the file `config` does not give ends now. Tells the user what might surprise."""
    setting, cure = f"{key} = {json.dumps(value, ensure_ascii=False)}", f"`sizzle settings unset {key}` drops it."
    is_from_file = Path(origin).is_absolute()
    if is_from_file and os.path.realpath(origin) == os.path.realpath(config):
        if key not in keys_of(*EXTRACTION):
            log.info("%s is no longer in %s, so the default applies.", setting, config)
            return True
        log.warning(
            "%s is no longer in %s, but stays in force, as another value would redo features. %s", setting, config, cure
        )
    elif origin == Origin.UNKNOWN or (is_from_file and not Path(origin).exists()):
        log.warning("%s is not in %s, but the lake remembers it, so it stays in force. %s", setting, config, cure)
    return False
