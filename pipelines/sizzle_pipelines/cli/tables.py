"""Plain-text tables. Users' text stays text: nothing is wrapped or cut, and control characters become spaces."""

from collections.abc import Iterable, Mapping, Sequence

from rich.cells import cell_len, set_cell_size

MOST_LISTED = 20


def columns(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [list(map(cell, row)) for row in [header, *rows]]
    widths = [max(map(cell_len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines)


def table(rows: Sequence[Mapping[str, object]], *keys: str) -> str:
    """These keys of `rows`, or all. No rows give no text."""
    return columns(keys := keys or tuple(rows[0]), (map(row.get, keys) for row in rows)) if rows else ""


def first_rows(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """The start of what may be a long list. No rows give no text."""
    rows = list(rows)
    more = f"\n--json lists all {len(rows)}." if len(rows) > MOST_LISTED else ""
    return columns(header, rows[:MOST_LISTED]) + more if rows else ""


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1 else f"{round(value, 3):.10g}"
    return "-" if value is None else "".join(letter if letter.isprintable() else " " for letter in str(value))
