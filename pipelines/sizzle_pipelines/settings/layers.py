"""Where settings come from. Flags override variables, then the settings file, the lake and the defaults."""

import difflib
import json
import os
import tomllib
import typing
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from sizzle.errors import UsageError
from sizzle_pipelines.settings.groups import FIELDS, Origin, Settings
from sizzle_pipelines.settings.remembered import still_in_force
from sizzle_pipelines.settings.run import StorageSettings

if TYPE_CHECKING:
    from sizzle.lake.lake import Lake, Record

MAX_FILE_BYTES = 1 << 20
ALERT_VARIABLE = "SIZZLE_ALERT_URL"  # A secret, and so no setting: run records hold those.
OTHER_VARIABLES = (ALERT_VARIABLE, "SIZZLE_CACHE", "SIZZLE_TEST_DATA")
_PLACES: dict[str, str] = {Origin.FLAG: "the command", Origin.VARIABLE: "a SIZZLE_* variable"}


def load_settings(
    flags: Mapping[str, Any],
    config: Path | str | None = None,
    record: "Record | None" = None,
    *,
    makes_features: bool = False,
) -> Settings:
    """`record` holds what a lake remembers. Feature settings that were unset end only for one who `makes_features`."""
    # Links stay unresolved: a mounted settings file is often a link whose target changes with each edit.
    path = str(Path(config).expanduser().absolute()) if config else None
    layers = {path: _read_file(Path(path))} if path else {}
    layers |= {Origin.VARIABLE: _read_variables(), Origin.FLAG: dict(flags)}
    given = {
        known_key(key, _PLACES.get(origin, origin)): (value, origin)
        for origin, layer in layers.items()
        for key, value in layer.items()
    }
    remembered = still_in_force(record, given, path, makes_features=makes_features) if record else {}
    chosen = {known_key(key, "the lake"): found for key, found in remembered.items()} | given
    origins = {key: origin for key, (_, origin) in chosen.items()}
    try:
        settings = Settings.of(**{key: _shaped(key, value) for key, (value, _) in chosen.items()})
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            message = problem["msg"].removeprefix("Value error, ")
            if problem["loc"]:
                key = str(problem["loc"][0])
                place = "the lake" if key in remembered else _PLACES.get(origins[key], origins[key])
                message = f"{key} = {problem['input']!r} in {place}: {message}"
            problems.append(message)
        raise UsageError(f"Wrong setting: {'; '.join(problems)}.") from None
    return replace(settings, origins=origins, from_lake=frozenset(remembered))


def open_with_settings(
    location: str | Path, flags: Mapping[str, Any], config: Path | str | None = None, *, create: bool = False
) -> tuple["Lake", Settings]:
    """`create` is for the commands that make features: the lake need not exist yet."""
    from sizzle.lake.lake import Lake

    patience = {key: value for key, value in flags.items() if key in StorageSettings.model_fields}
    lake = Lake(location, create=create, patience_s=load_settings(patience, config).storage.storage_patience)
    return lake, load_settings(flags, config, lake.record, makes_features=create)


def known_key(text: str, place: str) -> str:
    """The key that `text` spells, in any letter case and with dashes or underscores."""
    if (key := text.lower().replace("-", "_")) not in FIELDS:
        (nearest,) = difflib.get_close_matches(key, FIELDS, n=1, cutoff=0)
        raise UsageError(f"Unknown setting {text!r} in {place}. The nearest is {nearest!r}.")
    return key


def _shaped(key: str, value: Any) -> Any:
    """Blank text is no value. A single value where a list is wanted is a list of one; numbers may have commas."""
    annotation = FIELDS[key].annotation
    is_optional = type(None) in typing.get_args(annotation)
    if isinstance(value, bool) and "bool" not in str(annotation):  # It would pass for 0 or 1.
        return str(value).lower()
    if tuple not in map(typing.get_origin, (annotation, *typing.get_args(annotation))):
        value = value.strip() if isinstance(value, str) else value
        return None if is_optional and value == "" else value
    items = list(value) if isinstance(value, list | tuple) else [value]
    items = [item for item in items if item is not None and str(item).strip()]
    if annotation != tuple[str, ...]:
        items = [part for item in items for part in (item.split(",") if isinstance(item, str) else [item])]
    return None if is_optional and not items else items


def _read_file(path: Path) -> dict[str, Any]:
    from sizzle.textfile import decode_text, read_start

    data = read_start(path, MAX_FILE_BYTES + 1, f"the settings file {path}")
    if len(data) > MAX_FILE_BYTES:
        raise UsageError(f"{path} is over 1 MiB, the limit for a settings file.")
    lines = decode_text(data, str(path)).lstrip("\ufeff").rstrip("\x1a").splitlines()
    try:
        table = tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f'{path} is not valid TOML: {error}. Write one `key = value` on each line, with text in "straight '
            'quotes", a point in decimals, true and false in lower case, / in paths, and no non-breaking spaces.'
        ) from error
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise UsageError(f"{path} gives one setting twice, in different spellings.")
    for key, value in values.items():
        if isinstance(value, dict) and key not in FIELDS:
            raise UsageError(f"{path} has a section [{key}]. Settings have no sections: remove that line.")
    return values


def _read_variables() -> dict[str, Any]:
    values = {}
    for name, text in os.environ.items():
        is_from_kubernetes = "_PORT" in name or "_SERVICE_HOST" in name  # It sets these for a service named sizzle.
        if text and name.startswith("SIZZLE_") and name not in OTHER_VARIABLES and not is_from_kubernetes:
            key = known_key(name.removeprefix("SIZZLE_"), f"the variable {name}")
            try:
                values[key] = json.loads(text) if text.startswith(("[", "{")) or text == "null" else text
            except ValueError as error:
                raise UsageError(f"{name} starts like JSON but is not: {error}.") from error
    return values
