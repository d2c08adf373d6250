"""`sizzle clean`."""

from dataclasses import asdict

from sizzle_pipelines.cli.command import Call, Outcome, command


@command("sizzle clean --lake lake --dry-run", "dry_run")
def clean(call: Call) -> Outcome:
    """Remove superseded features, summaries that no row names, and unfinished work."""
    from sizzle.labels.store import labelled_content_ids
    from sizzle.lake.cleaning import clean

    lake, settings = call.open()
    cleaned = clean(
        lake, lambda: labelled_content_ids(lake), dry_run=settings.sources.dry_run, lease_s=settings.run.lease
    )
    what = ", ".join(f"{count} files in {folder}/" for folder, count in cleaned.files.items()) or "nothing"
    verb = "Would remove" if settings.sources.dry_run else "Removed"
    return Outcome(asdict(cleaned), f"{verb} {what} ({cleaned.size_bytes / 1e6:.1f} MB).")
