"""`sizzle settings`: what is in force and why, and unsetting what a lake remembers."""

import argparse
import json
import re
from typing import Any

from sizzle.errors import UsageError
from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns, open_lake
from sizzle_pipelines.settings.groups import REMEMBERED, Origin, keys_of
from sizzle_pipelines.settings.layers import known_key
from sizzle_pipelines.settings.remembered import unset_settings


def register(commands: Commands) -> None:
    summary = "Show the settings in force, and unset those that the lake remembers."
    actions = commands.add_parser("settings", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )
    add_command(
        actions,
        "list",
        _list,
        summary="Show each setting's value, and where it came from.",
        example="sizzle settings list --lake lake --config sizzle.toml",
    )
    add_command(
        actions,
        "unset",
        _unset,
        summary="Return remembered settings to their defaults.",
        example="sizzle settings unset prompts speech_language --lake lake",
    ).add_argument("keys", nargs="+", metavar="KEY", help="A setting, such as speech_language.")


def _list(args: argparse.Namespace) -> Outcome:
    _, settings = open_lake(args)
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


def _unset(args: argparse.Namespace) -> Outcome:
    from sizzle.lake.lock import writer_lock

    keys = list(dict.fromkeys(known_key(key, "the command") for key in args.keys))
    if others := [key for key in keys if key not in keys_of(*REMEMBERED)]:
        raise UsageError(f"A lake does not remember {', '.join(others)}. Remove the flag, variable or line instead.")
    lake, settings = open_lake(args)
    with writer_lock(lake.store, settings.run.lease):  # A run that is starting would write the old values back.
        lake.update_record()  # Reads it afresh.
        unset_settings(lake, keys)
    lines = []
    for key in keys:
        if key in settings.origins and key not in settings.from_lake:
            lines.append(f"Unset {key} in the lake, but it is still given by: {settings.origins[key]}.")
        elif lake.record.setting_origins[key] == Origin.UNSET:
            lines.append(f"Unset {key}. The next `sizzle run` redoes the features that depend on it.")
        else:
            lines.append(f"Unset {key}. `sizzle score` brings earlier videos up to date.")
    return Outcome({"unset": keys}, "\n".join(lines))
