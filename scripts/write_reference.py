"""Rewrite the parts of the docs that derive from the schemas and settings: all that follows a page's marker line."""

import typing
from collections import Counter
from pathlib import Path

from sizzle.highlights.recipe import RecipeSettings
from sizzle.lake.schemas import TABLES
from sizzle_pipelines.settings.groups import EXTRACTION, FIELDS, GROUPS, REMEMBERED, SCORING, Settings, keys_of
from sizzle_pipelines.settings.training import FitSettings, SweepSettings, TaskSettings

DOCS = Path(__file__).parent.parent / "docs"
MARKER = "<!-- `just docs` writes the rest of this page. -->\n"
TYPES = {"timestamp[us, tz=UTC]": "timestamp, UTC", "list<item: string>": "list of strings"}


def tables():
    """A column that several tables share is explained once."""

    def explained(fields):
        yield "Column | Type | Meaning\n---|---|---"
        for field in fields:
            kind = TYPES.get(str(field.type), str(field.type)) + (" or null" if field.nullable else "")
            yield f"`{field.name}` | {kind} | {field.metadata[b'doc'].decode()}"

    def key(field):
        return field, field.metadata[b"doc"]

    uses = Counter(key(field) for schema in TABLES.values() for field in schema)
    yield "\n## Shared columns\n"
    yield from explained(field for (field, _), count in uses.items() if count > 1)
    for name, schema in TABLES.items():
        shared = ", ".join(f"`{field.name}`" for field in schema if uses[key(field)] > 1)
        yield f"\n## `{name}`\n\nOne row per {schema.metadata[b'row'].decode()}, with {shared} and:\n"
        yield from explained(field for field in schema if uses[key(field)] == 1)


def settings():
    """A group that no other section claims belongs to runs."""
    training = (TaskSettings, FitSettings, RecipeSettings, SweepSettings)
    sections = {
        "Features\n\nThe lake remembers these. A change needs `run`.": EXTRACTION,
        "Scoring\n\nThe lake remembers these. A change needs only `score`.": SCORING,
        "Runs": [group for group in GROUPS.values() if group not in (*REMEMBERED, *training)],
        "Training": training,
    }
    defaults = Settings.of().values()
    for title, groups in sections.items():
        yield f"\n## {title}\n\nSetting | Default | Meaning\n---|---|---"
        for key in keys_of(*groups):
            field, default = FIELDS[key], defaults[key]
            shown = "" if default in (None, [], {}) else f"`{str(default).lower().removesuffix('.0')}`"
            choices = typing.get_args(field.annotation) if typing.get_origin(field.annotation) is typing.Literal else ()
            unmentioned = (one for one in choices if one != default and f"`{one}`" not in field.description)
            others = ", ".join(f"`{choice}`" for choice in unmentioned)
            yield f"`{key}` | {shown} | {field.description}" + (f" Or {others}." if others else "")


def pages():
    for name, lines in {"tables.md": tables(), "settings.md": settings()}.items():
        yield DOCS / name, (DOCS / name).read_text().partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text)
