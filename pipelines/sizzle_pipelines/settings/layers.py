"""Where settings come from. Flags override variables, then the settings file, the lake and the defaults."""

import difflib
import json
import os
import tomllib
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from sizzle.errors import UsageError
from sizzle_pipelines.settings.groups import FIELDS, Settings
from sizzle_pipelines.settings.run import StorageSettings

if TYPE_CHECKING:
    from sizzle.lake.lake import Lake

MAX_FILE_BYTES = 1 << 20
OTHER_VARIABLES = ("SIZZLE_CACHE", "SIZZLE_TEST_DATA")


def load_settings(
    flags: Mapping[str, Any], config: Path | str | None = None, remembered: Mapping[str, Any] | None = None
) -> Settings:
    layers = {
        "the lake": remembered or {},
        str(config): _read_file(Path(config)) if config else {},
        "a SIZZLE_* variable": _read_variables(),
        "the command": flags,
    }
    values, origins = {}, {}
    for origin, layer in layers.items():
        for key, value in layer.items():
            if key not in FIELDS:
                raise UsageError(f"Unknown setting {key!r} in {origin}. The nearest is {_nearest(key)!r}.")
            values[key], origins[key] = _shaped(key, value), origin
    try:
        return Settings.of(**values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            message = problem["msg"].removeprefix("Value error, ")
            key = str(problem["loc"][0]) if problem["loc"] else ""
            problems.append(f"{key} = {problem['input']!r} in {origins[key]}: {message}" if key else message)
        raise UsageError(f"Wrong setting: {'; '.join(problems)}.") from None


def open_with_settings(
    location: str | Path, flags: Mapping[str, Any], config: Path | str | None = None, *, create: bool = False
) -> tuple["Lake", Settings]:
    from sizzle.lake.lake import Lake

    patience = {key: value for key, value in flags.items() if key in StorageSettings.model_fields}
    lake = Lake(location, create=create, patience_s=load_settings(patience, config).storage.storage_patience)
    return lake, load_settings(flags, config, lake.record.settings)


def _nearest(key: str) -> str:
    return difflib.get_close_matches(key, FIELDS, n=1, cutoff=0)[0]


def _shaped(key: str, value: Any) -> Any:
    """A single value where a list is wanted is a list of one. Numbers may also be listed with commas."""
    annotation = FIELDS[key].annotation
    if isinstance(value, bool) and "bool" not in str(annotation):  # It would pass for 0 or 1.
        return str(value).lower()
    if value is None or tuple not in map(typing.get_origin, (annotation, *typing.get_args(annotation))):
        return value.strip() if isinstance(value, str) else value
    items = list(value) if isinstance(value, list | tuple) else [value]
    if annotation == tuple[str, ...]:
        return items
    return [part for item in items for part in (item.split(",") if isinstance(item, str) else [item])]


def _read_file(path: Path) -> dict[str, Any]:
    from sizzle.textfile import decode_text

    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the settings file {path}: {error.strerror}.") from error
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
    values: dict[str, Any] = {}
    for name, text in os.environ.items():
        if name.startswith("SIZZLE_") and name not in OTHER_VARIABLES and text:
            if (key := name.removeprefix("SIZZLE_").lower()) not in FIELDS:
                if "_PORT" in name or "_SERVICE_HOST" in name:  # Kubernetes sets these for a service named sizzle.
                    continue
                raise UsageError(f"Unknown setting {name}. The nearest is SIZZLE_{_nearest(key).upper()}.")
            try:
                values[key] = json.loads(text) if text.startswith(("[", "{")) else text
            except ValueError as error:
                raise UsageError(f"{name} starts like JSON but is not: {error}.") from error
    return values
