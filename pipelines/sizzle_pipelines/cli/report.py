"""`sizzle report` and `sizzle export`."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from sizzle_pipelines.cli.command import Call, Outcome, command
from sizzle_pipelines.cli.search import Since
from sizzle_pipelines.cli.tables import first_rows, paragraphs
from sizzle_pipelines.settings.delivery import Aspect, Format
from sizzle_pipelines.settings.layers import load_settings
from sizzle_pipelines.settings.run import StorageSettings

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


@command("sizzle export --lake lake --format clips --top 5 --aspect 9:16 --captions --out clips", StorageSettings)
def export(
    call: Call,
    format: Annotated[
        Format,
        Option(help="Reels and timelines give a file for each video, or one for a top N."),
    ],
    out: Annotated[str, Option(metavar="DIR", help="A folder or s3:// prefix.")],
    top: Annotated[
        int | None, Option(metavar="N", help="The best N of all videos. Clips and searches take 10.")
    ] = None,
    topic: Annotated[str | None, Option(metavar="NAME", help="This topic's highlights.")] = None,
    search: Annotated[str | None, Option(metavar="TEXT", help="What `sizzle search` finds for this.")] = None,
    id: Annotated[list[str] | None, Option(metavar="HIGHLIGHT_ID", help="This highlight. May be repeated.")] = None,
    length: Annotated[float | None, Option(help="Make one reel of so many seconds, of the best of all videos.")] = None,
    video: Annotated[list[str] | None, Option(help="Only this name, uri or pattern with *. May be repeated.")] = None,
    since: Since = None,
    modified_since: Annotated[str | None, Option(metavar="WHEN", help="The same by the file's own date.")] = None,
    aspect: Annotated[Aspect | None, Option(help="Crop clips or reels to this shape, around the subject.")] = None,
    captions: Annotated[
        bool, Option("--captions", help="Burn in the words, and write an SRT beside each MP4.")
    ] = False,
) -> Outcome:
    """Write highlights as clips to post, reels, timelines for editors, WebVTT chapters or CSV."""
    from sizzle.export.export import export
    from sizzle.export.selection import Selection
    from sizzle.lake.video_rows import select_videos
    from sizzle.render.styling import Style

    lake, settings = call.open()
    dates = (load_settings({"since": each}, call.config).sources.since for each in (since, modified_since))
    videos, style = select_videos(lake, video or [], *dates), Style(aspect, captions)
    selection = Selection(top, topic, search, id or [], length)
    done = export(lake, videos, format, out, selection, style, patience_s=settings.storage.storage_patience)
    where = done.files[0] if len(done.files) == 1 else f"{len(done.files)} files in {done.out}"
    text = f"Wrote {done.highlights} highlight{'s' * (done.highlights != 1)} ({done.length_s:.1f} s) to {where}"
    if not done.highlights:
        text = "Exported nothing" + ("." if done.failed else f": {len(videos)} videos match, with no such moment.")
    failures = first_rows(["not exported", "why"], done.failed.items())
    return Outcome(asdict(done), paragraphs(failures, text), SOME_FAILED if done.failed else 0)
