"""Templates, which escape everything that they are given. The review app builds on the report's."""

import posixpath
from datetime import date
from functools import cache
from importlib.resources import files
from urllib.parse import quote

import jinja2

from sizzle.lake.layout import REPORT

PAGES = f"{REPORT}/videos"


def packaged(folder: str, package: str = __package__) -> dict[str, bytes]:
    """The files of `static` or `templates`, by name."""
    return {file.name: file.read_bytes() for file in (files(package) / folder).iterdir()}


def clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds + 1e-3), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def link(path: str | None, folder: str = PAGES) -> str | None:
    """From a page in `folder` to a path in the lake."""
    return path and quote(posixpath.relpath(f"/{path}", f"/{folder}"))


def time_link(start_s: float, end_s: float) -> str:
    """The end of a moment's address on its video's page. Unlike a rank, it outlasts the next scoring."""
    return f"#t={round(start_s, 2):.10g},{round(end_s, 2):.10g}"


def _day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


@cache
def templates(*more_packages: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in (*more_packages, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clock": clock, "link": link, "day": _day}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment
