"""`sizzle search`."""

from typing import Annotated, Literal

from typer import Argument, Option

from sizzle_pipelines.cli.command import Call, Outcome, command
from sizzle_pipelines.cli.tables import columns
from sizzle_pipelines.settings.run import StorageSettings

SHOWN_CHARACTERS = 100
Since = Annotated[
    str | None, Option(metavar="WHEN", help="Only videos first seen since this UTC date, or within 7d, say.")
]


@command('sizzle search "a butterfly on a flower" --lake lake', StorageSettings)
def search(
    call: Call,
    text: Annotated[str | None, Argument(help='What is shown or said. Speech must have what is in "quotes".')] = None,
    like: Annotated[str | None, Option(metavar="VIDEO@TIME", help="Find more like this, as match.mp4@1:05.")] = None,
    within: Annotated[Literal["pictures", "speech"] | None, Option("--in", help="Only these. Default: both.")] = None,
    top: Annotated[int, Option(metavar="N", help="How many moments.")] = 10,
    video: Annotated[list[str] | None, Option(help="Only this name, uri or pattern with *. May be repeated.")] = None,
    since: Since = None,
) -> Outcome:
    """Find moments in a lake by what is shown or said, or by an example."""
    from sizzle.timeline import clock
    from sizzle_pipelines import searching

    moments = searching.search(
        call.lake, text, top, like=like, within=within, video=video or (), since=since, config=call.config, **call.flags
    ).to_pylist()
    rows = [
        (f"{each['score']:.2f}", each["name"], clock(each["start_s"]), clock(each["end_s"]), _short(each["text"]))
        for each in moments
    ]
    return Outcome(
        {"moments": moments}, columns(["score", "video", "from", "to", "said"], rows) if rows else "No match."
    )


def _short(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[: SHOWN_CHARACTERS - 1]}…"
