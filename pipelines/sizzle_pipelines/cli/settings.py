"""`sizzle settings`: what is in force and why, and unsetting what a lake remembers."""

import json
import re
from typing import Annotated, Any

from typer import Argument

from sizzle_pipelines.cli.command import Call, Outcome, command, group
from sizzle_pipelines.cli.tables import columns
from sizzle_pipelines.settings.groups import Origin
from sizzle_pipelines.settings.layers import known_key
from sizzle_pipelines.settings.remembered import unset_settings

commands = group("settings", "Show the settings in force, and unset those that the lake remembers.")


@command("sizzle settings list --lake lake --config sizzle.toml", under=commands)
def list_(call: Call) -> Outcome:
    """Show each setting's value, and where it came from."""
    _, settings = call.open()
    rows = [
        {
            "key": key,
            "value": re.sub(r"(?<=://).*@", "", value) if isinstance(value, str) else value,  # Shows no password.
            "origin": settings.origins.get(key, Origin.DEFAULT),
            "remembered": key in settings.from_lake,
        }
        for key, value in settings.values().items()
    ]
    rows.sort(key=lambda row: row["origin"] == Origin.DEFAULT)
    lines = [(row["key"], json.dumps(row["value"], ensure_ascii=False), _source(row)) for row in rows]
    return Outcome({"settings": rows}, columns(["setting", "value", "from"], lines))


def _source(row: dict[str, Any]) -> str:
    if (origin := row["origin"]) == Origin.DEFAULT or not row["remembered"]:
        return origin
    remarks: dict[str, str] = {Origin.UNKNOWN: "origin not recorded", Origin.UNSET: "unset from the next run"}
    return f"lake ({remarks.get(origin, origin)})"


@command("sizzle settings unset prompts speech_language --lake lake", under=commands)
def unset(call: Call, keys: Annotated[list[str], Argument(help="Settings, such as speech_language.")]) -> Outcome:
    """Return remembered settings to their defaults."""
    keys = list(dict.fromkeys(known_key(key, "the command") for key in keys))
    lake, settings = call.open()
    unset_settings(lake, keys, settings.run.lease)
    lines = []
    for key in keys:
        if key in settings.origins and key not in settings.from_lake:
            lines.append(f"Unset {key} in the lake, but it is still given by: {settings.origins[key]}.")
        elif lake.record.setting_origins[key] == Origin.UNSET:
            lines.append(f"Unset {key}. The next `sizzle run` redoes the features that depend on it.")
        else:
            lines.append(f"Unset {key}. `sizzle score` brings earlier videos up to date.")
    return Outcome({"unset": keys}, "\n".join(lines))
