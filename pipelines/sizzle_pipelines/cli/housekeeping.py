"""`sizzle status` and `sizzle clean`."""

from collections import Counter
from dataclasses import asdict

from sizzle_pipelines.cli.command import Call, Outcome, command
from sizzle_pipelines.cli.tables import first_rows, paragraphs, table


@command("sizzle status --lake lake")
def status(call: Call) -> Outcome:
    """Show counts, recent runs, and which videos failed and why."""
    import pyarrow.compute as pc

    from sizzle.timeline import clock
    from sizzle_pipelines.run.record import COUNTS, recent_runs

    lake, _ = call.open()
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
    counted = {key: ", ".join(f"{count} {name}" for name, count in data[key].items()) for key in ("videos", "models")}
    text = paragraphs(
        f"Videos: {counted['videos'] or 'none'}; {clock(data['media_s'])} of media.\n"
        f"Scored by: {counted['models'] or 'nothing yet'}.",
        table(data["runs"], "run_id", "command", "status", *COUNTS[:5], "error"),
        first_rows(["video", "status", "why"], (row.values() for row in data["problems"])),
    )
    return Outcome(data, text)


@command("sizzle clean --lake lake --dry-run", "dry_run")
def clean(call: Call) -> Outcome:
    """Remove superseded features, summaries that no row names, and unfinished work."""
    from sizzle.lake.cleaning import clean

    lake, settings = call.open()
    cleaned = clean(lake, dry_run=settings.sources.dry_run, lease_s=settings.run.lease)
    what = ", ".join(f"{count} files in {folder}/" for folder, count in cleaned.files.items()) or "nothing"
    verb = "Would remove" if settings.sources.dry_run else "Removed"
    return Outcome(asdict(cleaned), f"{verb} {what} ({cleaned.size_bytes / 1e6:.1f} MB).")
