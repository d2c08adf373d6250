"""Rewrite the parts of the docs that derive from the schemas and settings: all that follows a page's marker line."""

import typing
from pathlib import Path

from sizzle.lake.schemas import TABLES
from sizzle_pipelines.settings.groups import EXTRACTION, GROUPS, SCORING

DOCS = Path(__file__).parent.parent / "docs"
MARKER = "<!-- `just docs` writes the rest of this page. -->\n"
TYPES = {"timestamp[us, tz=UTC]": "timestamp, UTC", "list<item: string>": "list of strings"}


def tables():
    for name, schema in TABLES.items():
        yield f"\n## `{name}`\n\nOne row per {schema.metadata[b'row'].decode()}.\n"
        yield "| Column | Type | Meaning |\n|---|---|---|"
        for field in schema:
            kind = TYPES.get(str(field.type), str(field.type)) + (" or null" if field.nullable else "")
            yield f"| `{field.name}` | {kind} | {field.metadata[b'doc'].decode()} |"


def settings():
    for group in GROUPS.values():
        title = group.__name__.removesuffix("Settings")
        note = "The lake remembers these.\n\n" if group in (*EXTRACTION, *SCORING) else ""
        yield f"\n## {title}\n\n{note}| Setting | Default | Meaning |\n|---|---|---|"
        for key, field in group.model_fields.items():
            default = field.get_default(call_default_factory=True)
            shown = (
                ""
                if default in (None, (), {})
                else f"`{str(list(default) if isinstance(default, tuple) else default).lower()}`"
            )
            choices = typing.get_args(field.annotation) if typing.get_origin(field.annotation) is typing.Literal else ()
            one_of = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
            yield f"| `{key}` | {shown} | {field.description}{one_of} |"


def pages():
    for name, lines in {"tables.md": tables(), "settings.md": settings()}.items():
        yield DOCS / name, (DOCS / name).read_text().partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text)
