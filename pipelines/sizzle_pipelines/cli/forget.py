"""`sizzle forget`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sizzle.errors import UsageError
from sizzle_pipelines.cli.command import Call, Outcome, command
from sizzle_pipelines.cli.tables import first_rows, paragraphs
from sizzle_pipelines.settings.run import StorageSettings

if TYPE_CHECKING:
    from sizzle_pipelines.forgetting.forget import Forgotten


@command("sizzle forget interview.mp4 --lake lake --dry-run", "dry_run", StorageSettings)
def forget(
    call: Call,
    videos: Annotated[list[str] | None, Argument(help="Names, paths, uris, video ids or patterns with *.")] = None,
    older_than: Annotated[
        str | None,
        Option(metavar="AGE", help="Only videos first seen and last changed longer ago than this, such as 90d."),
    ] = None,
    list_: Annotated[bool, Option("--list", help="List the videos that stay out.")] = False,
    let_back: Annotated[bool, Option("--let-back", help="Let the next run read these again. '*' is all.")] = False,
) -> Outcome:
    """Remove all that the lake holds of videos and their copies, and keep them out of later runs."""
    from sizzle.lake.forgotten import read_entries
    from sizzle_pipelines.forgetting import forget as forgetting

    if (list_ and (videos or let_back)) or ((list_ or let_back) and older_than is not None):
        raise UsageError("--list takes no videos, and neither it nor --let-back takes --older-than.")
    lake, settings = call.open()
    dry_run = settings.sources.dry_run
    if list_:
        rows = forgetting.overview(read_entries(lake))
        text = f"{_videos(len(rows))} kept out. No names are stored: `sizzle run SOURCE --dry-run` shows the files."
        return Outcome({"videos": rows}, paragraphs(_entries(rows), text))
    if let_back:
        rows = forgetting.let_back(lake, settings, videos or [])
        text = f"{'Would let' if dry_run else 'Let'} {_videos(len(rows))} back, for the next run to read as new."
        return Outcome({"videos": rows, "dry_run": dry_run}, paragraphs(_entries(rows), text))
    done = forgetting.forget(lake, settings, videos or [], older_than)
    return Outcome(asdict(done) | {"dry_run": dry_run}, _told(done, dry_run=dry_run, is_local=lake.store.is_local))


def _told(done: "Forgotten", *, dry_run: bool, is_local: bool) -> str:
    from sizzle_pipelines.forgetting.forget import EARLIER_NAME

    count = sum(video["why"] != EARLIER_NAME for video in done.videos)
    lines = [f"{'Would forget' if dry_run else 'Forgot'} {_videos(count)}."]
    lines += [f"{text!r} was forgotten before." for text in done.already]
    if done.models:
        lines.append(
            f"These models learned from that footage, and may hold some of its features: {', '.join(done.models)}. "
            "Train and promote new ones, then delete these in MLflow."
        )
    if done.videos:
        versions = "" if is_local else " Nor are older versions of objects, if the bucket keeps them."
        lines.append(f"Source files and exports are not removed.{versions}")
    return paragraphs(
        first_rows(["video", "why"], ((video["uri"], video["why"]) for video in done.videos)),
        "\n".join(lines),
        first_rows(["These look like re-encodes, and stay unless you name them too:"], zip(done.re_encodes)),
    )


def _entries(rows: list[dict]) -> str:
    cells = (row | {"forgotten_at": f"{row['forgotten_at']:%Y-%m-%dT%H:%M:%SZ}"} for row in rows)
    return first_rows(list(rows[0]), (row.values() for row in cells)) if rows else ""


def _videos(count: int) -> str:
    return f"{count} video{'s' * (count != 1)}"
