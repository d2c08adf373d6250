"""`sizzle status` and `sizzle clean`."""

import argparse
from collections import Counter
from dataclasses import asdict

from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns, open_lake

MOST_LISTED = 20


def register(commands: Commands) -> None:
    add_command(
        commands,
        "status",
        _status,
        summary="Show counts, recent runs, and which videos failed and why.",
        example="sizzle status --lake lake",
    )
    clean = add_command(
        commands,
        "clean",
        _clean,
        summary="Remove superseded features, summaries that no row names, and unfinished work.",
        example="sizzle clean --lake lake --dry-run",
    )
    clean.add_argument("--dry-run", action="store_true", default=argparse.SUPPRESS, help="Only print what would go.")


def _status(args: argparse.Namespace) -> Outcome:
    import pyarrow.compute as pc

    from sizzle_pipelines.run.progress import clock
    from sizzle_pipelines.run.record import COUNTS, recent_runs

    lake, _ = open_lake(args)
    videos = lake.read("videos", ["uri", "status", "error", "duration_s", "model", "processed_at"])
    present = videos.filter(pc.field("status") != "deleted")
    troubled = present.filter(pc.field("error").is_valid()).sort_by([("processed_at", "descending")])
    data = {
        "lake": lake.uri,
        "videos": Counter(videos["status"].to_pylist()),
        "media_s": pc.sum(present["duration_s"]).as_py() or 0,
        "models": Counter(present["model"].drop_null().to_pylist()),
        "spaces": lake.record.spaces and asdict(lake.record.spaces),
        "runs": recent_runs(lake.store, 5),
        "problems": troubled.select(["uri", "status", "error"]).to_pylist(),
    }
    videos_text, models_text = (
        ", ".join(f"{count} {name}" for name, count in data[key].items()) for key in ("videos", "models")
    )
    parts = [
        f"Videos: {videos_text or 'none'}; {clock(data['media_s'])} of media.\n"
        f"Scored by: {models_text or 'nothing yet'}."
    ]
    if data["runs"]:
        keys = ["run_id", "command", "status", *COUNTS[:5], "error"]
        parts.append(columns(keys, [["" if run[key] is None else run[key] for key in keys] for run in data["runs"]]))
    if problems := data["problems"]:
        parts.append(columns(["video", "status", "why"], [list(row.values()) for row in problems[:MOST_LISTED]]))
    if len(problems) > MOST_LISTED:
        parts.append(f"--json lists all {len(problems)}.")
    return Outcome(data, "\n\n".join(parts))


def _clean(args: argparse.Namespace) -> Outcome:
    from sizzle_pipelines.run.leftovers import clean

    lake, settings = open_lake(args)
    cleaned = clean(lake, dry_run=settings.sources.dry_run, lease_s=settings.run.lease)
    what = ", ".join(f"{count} files in {folder}/" for folder, count in cleaned.files.items()) or "nothing"
    verb = "Would remove" if settings.sources.dry_run else "Removed"
    return Outcome(asdict(cleaned), f"{verb} {what} ({cleaned.size_bytes / 1e6:.1f} MB).")
