"""`sizzle report` and `sizzle export`."""

from dataclasses import asdict
from typing import Annotated, Literal

from typer import Option

from sizzle_pipelines.cli.command import Call, Outcome, command
from sizzle_pipelines.cli.tables import first_rows, paragraphs
from sizzle_pipelines.settings.run import StorageSettings

Format = Literal["reel", "otio", "edl", "chapters", "csv"]
SOME_FAILED = 3


@command("sizzle report --lake lake", StorageSettings)
def report(
    call: Call,
    previews: Annotated[bool, Option(help="Make clips and thumbnails. Without, pages play local originals.")] = True,
) -> Outcome:
    """Write or update the HTML report, under report/ in the lake."""
    from sizzle.report.site import Site

    lake, settings = call.open()
    done = Site(lake, previews=previews, patience_s=settings.storage.storage_patience).update()
    text = paragraphs(
        first_rows(["without previews", "why"], done.without_previews.items()),
        f"Wrote {done.written} of {done.videos} pages. The report is at {done.index_uri}",
        "" if lake.store.is_local else f"To open it, copy it: aws s3 sync {done.index_uri.rpartition('/')[0]} report",
    )
    return Outcome(asdict(done), text)


@command("sizzle export --lake lake --format reel --length 60 --since 1d --out exports", "since", StorageSettings)
def export(
    call: Call,
    format: Annotated[Format, Option(help="Each but csv gives a file for each video.")],
    out: Annotated[str, Option(metavar="DIR", help="A folder or s3:// prefix.")],
    length: Annotated[float | None, Option(help="Make one reel of so many seconds, of the best of all videos.")] = None,
    video: Annotated[list[str] | None, Option(help="Only this name, uri or pattern with *. May be repeated.")] = None,
) -> Outcome:
    """Write the highlights as MP4 reels, timelines for editors, WebVTT chapters or CSV."""
    from sizzle.export.export import export, select_videos

    lake, settings = call.open()
    since = settings.sources.since if "since" in call.flags else None  # In a file or variable, it is meant for runs.
    videos = select_videos(lake, video or [], since)
    done = export(lake, videos, format, out, length_s=length, patience_s=settings.storage.storage_patience)
    where = done.files[0] if len(done.files) == 1 else f"{len(done.files)} files in {done.out}"
    text = f"Wrote {done.highlights} highlight{'s' * (done.highlights != 1)} ({done.length_s:.1f} s) to {where}"
    if not done.files:
        text = "Wrote nothing." if done.failed else f"Wrote nothing: {len(videos)} videos match, with no highlight."
    failures = first_rows(["not exported", "why"], done.failed.items())
    return Outcome(asdict(done), paragraphs(failures, text), SOME_FAILED if done.failed else 0)
