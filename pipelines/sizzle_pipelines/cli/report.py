"""`sizzle report` and `sizzle export`."""

import argparse
from collections.abc import Mapping
from dataclasses import asdict

from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns, open_lake
from sizzle_pipelines.settings.run import StorageSettings

FORMATS = ("reel", "otio", "edl", "chapters", "csv")
MOST_LISTED = 20
SOME_FAILED = 3


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "report",
        _report,
        summary="Write or update the HTML report, under report/ in the lake.",
        example="sizzle report --lake lake",
        options=[StorageSettings],
    )
    parser.add_argument(
        "--no-previews",
        dest="previews",
        action="store_false",
        help="Make no new clips or thumbnails, and so read no source. Pages play local originals instead.",
    )
    parser = add_command(
        commands,
        "export",
        _export,
        summary="Write the highlights as MP4 reels, timelines for editors, WebVTT chapters or CSV.",
        example="sizzle export --lake lake --format reel --length 60 --since 1d --out exports",
        options=[StorageSettings],
    )
    parser.add_argument("--format", required=True, choices=FORMATS, help="Each but csv gives a file for each video.")
    parser.add_argument("--out", required=True, metavar="DIR", help="A folder or s3:// prefix.")
    parser.add_argument(
        "--length", type=float, metavar="SECONDS", help="Make one reel this long, of the best highlights of all videos."
    )
    parser.add_argument(
        "--video", action="append", default=[], help="Only this name or uri, or those that match *. May be repeated."
    )
    parser.add_argument(
        "--since", default=argparse.SUPPRESS, help="Only files modified since this UTC date, or within, say, 1d."
    )


def _report(args: argparse.Namespace) -> Outcome:
    from sizzle.report.site import Site

    lake, settings = open_lake(args)
    report = Site(lake, previews=args.previews, patience_s=settings.storage.storage_patience).update()
    parts = [
        *_causes("without previews", report.without_previews),
        f"Wrote {report.written} of {report.videos} pages. The report is at {report.index_uri}",
    ]
    if not lake.store.is_local:
        parts.append(f"To open it, copy it: aws s3 sync {report.index_uri.rpartition('/')[0]} report")
    return Outcome(asdict(report), "\n\n".join(parts))


def _export(args: argparse.Namespace) -> Outcome:
    from sizzle.export.export import export, select_videos

    lake, settings = open_lake(args)
    videos = select_videos(
        lake, args.video, settings.sources.since if "since" in args else None
    )  # Not that of the runs.
    done = export(
        lake, videos, args.format, args.out, length_s=args.length, patience_s=settings.storage.storage_patience
    )
    where = done.files[0] if len(done.files) == 1 else f"{len(done.files)} files in {done.out}"
    text = f"Wrote {done.highlights} highlight{'s' * (done.highlights != 1)} ({done.length_s:.1f} s) to {where}"
    if not done.files:
        text = "Wrote nothing." if done.failed else f"Wrote nothing: {len(videos)} videos match, with no highlight."
    parts = [*_causes("not exported", done.failed), text]
    return Outcome(asdict(done), "\n\n".join(parts), SOME_FAILED if done.failed else 0)


def _causes(heading: str, causes: Mapping[str, str]) -> list[str]:
    listed = [columns([heading, "why"], list(causes.items())[:MOST_LISTED])] if causes else []
    return listed + [f"--json lists all {len(causes)}."] * (len(causes) > MOST_LISTED)
