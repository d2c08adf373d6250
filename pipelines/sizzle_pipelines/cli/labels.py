"""`sizzle labels`: add, list, remove and undo a lake's labels."""

import argparse
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from sizzle.errors import UsageError
from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns, open_lake

if TYPE_CHECKING:
    from sizzle.labels.changes import Difference
    from sizzle.lake.lake import Lake

STRETCHES_SHOWN = 4


def register(commands: Commands) -> None:
    summary = "Add, list and remove the labels that models learn from, and undo changes to them."
    actions = commands.add_parser("labels", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )
    parser = add_command(
        actions,
        "add",
        _add,
        summary="Add a file of labels. It replaces the earlier ones of each video, annotator and kind that it names.",
        example="sizzle labels add labels.csv --lake lake",
    )
    parser.add_argument("file", type=Path, help="CSV, JSON Lines or Parquet with video, start_s and end_s.")
    parser.add_argument("--dry-run", action="store_true", default=argparse.SUPPRESS, help="Only print the changes.")
    parser = add_command(
        actions, "list", _list, summary="List the labelled videos.", example="sizzle labels list --lake lake"
    )
    parser.add_argument("--video", help="List each label of the video with this name or uri.")
    parser = add_command(
        actions,
        "remove",
        _remove,
        summary="Remove the labels that match everything given.",
        example="sizzle labels remove --video match.mp4 --annotator sam --lake lake",
    )
    parser.add_argument("--video", action="append", help="A name or uri. May be repeated.")
    parser.add_argument("--annotator", help="Only this annotator's; '' for labels that name none.")
    parser.add_argument("--kind", choices=("highlight", "audio", "semantic", "reviewed"), help="Only this kind.")
    parser.add_argument("--set-aside", action="store_true", help="Only those of content that has changed or gone.")
    parser.add_argument("--all", action="store_true", help="Every label.")
    parser.add_argument("--dry-run", action="store_true", default=argparse.SUPPRESS, help="Only print the changes.")
    add_command(
        actions,
        "undo",
        _undo,
        summary="Take back the last change to the labels. Repeat it to go further back.",
        example="sizzle labels undo --lake lake",
    ).add_argument("--to", type=int, metavar="N", help="Return to the labels as change N left them.")
    add_command(
        actions,
        "history",
        _history,
        summary="List the changes to the labels.",
        example="sizzle labels history --lake lake",
    )


def _add(args: argparse.Namespace) -> Outcome:
    from sizzle.labels.reader import VideoIndex, read_labels
    from sizzle.labels.store import add_labels

    lake, settings = open_lake(args)
    labels, dry_run = read_labels(args.file, lake.read("videos", VideoIndex.COLUMNS)), settings.sources.dry_run
    return _changed(add_labels(lake, labels, f"add {args.file.name}", dry_run=dry_run), dry_run=dry_run)


def _undo(args: argparse.Namespace) -> Outcome:
    from sizzle.labels.store import restore_labels, undo_labels

    lake, _ = open_lake(args)
    if args.to is not None:
        return _changed(restore_labels(lake, args.to))
    undone, found = undo_labels(lake)
    outcome = _changed(found)
    return Outcome(outcome.data | {"undone": undone.number}, f"{outcome.text}\nChange {undone.number} is undone.")


def _history(args: argparse.Namespace) -> Outcome:
    from sizzle.labels.history import History

    changes = History(open_lake(args)[0].store).overview()
    text = columns(list(changes[0]), ([*map(_cell, row.values())] for row in changes)) if changes else ""
    return Outcome({"changes": changes}, text or "No change to the labels is recorded.")


def _remove(args: argparse.Namespace) -> Outcome:
    import pyarrow as pa
    import pyarrow.compute as pc

    from sizzle.labels.store import remove_labels
    from sizzle.labels.videos import lake_labels

    narrowed = bool(args.video or args.annotator is not None or args.kind or args.set_aside)
    if narrowed == args.all:
        raise UsageError("Say which labels to remove: either --video, --annotator, --kind or --set-aside, or --all.")
    lake, settings = open_lake(args)
    which, dry_run = pc.scalar(True), settings.sources.dry_run
    if args.video:
        which &= pc.field("content_id").isin([one for text in args.video for one in _content_named(lake, text)])
    if args.annotator is not None:
        which &= pc.field("annotator") == args.annotator if args.annotator else pc.field("annotator").is_null()
    if args.kind:
        which &= pc.field("kind") == args.kind
    if args.set_aside:
        which &= pc.field("content_id").isin(pa.array(list(lake_labels(lake).set_aside), pa.string()))
    return _changed(remove_labels(lake, which, dry_run=dry_run), dry_run=dry_run)


def _list(args: argparse.Namespace) -> Outcome:
    import pyarrow.compute as pc

    from sizzle.labels.store import stored_labels
    from sizzle.labels.videos import lake_labels

    lake, _ = open_lake(args)
    if args.video:
        shown = ["kind", "start_s", "end_s", "score", "annotator"]
        labels = stored_labels(lake).filter(pc.field("content_id").isin(_content_named(lake, args.video)))
        rows = labels.select(shown).to_pylist()
        return Outcome({"labels": rows}, columns(shown, ([*map(_cell, row.values())] for row in rows)))

    found = lake_labels(lake)
    videos = [
        {
            "video": video.row["name"],
            "split": video.split,
            "category": video.category,
            "group": video.group,
            "labels": len(video.labels),
            "annotators": len(video.labels["annotator"].unique()),
            "uri": video.row["uri"],
        }
        for video in sorted(found.videos, key=lambda video: video.row["name"])
    ]
    splits = Counter(video.split for video in found.videos)
    header = ["video", "split", "category", "group", "labels", "annotators"]
    lines = ["No video has labels. `sizzle labels add FILE` adds some."]
    if videos:
        counts = ", ".join(f"{splits[split]} {split}" for split in ("train", "validation", "test"))
        lines = [columns(header, ([_cell(video[key]) for key in header] for video in videos)), f"\nVideos: {counts}."]
    if set_aside := sorted(found.set_aside.values()):
        lines.append(columns(["\nSet aside, as the content has changed or has no features:"], zip(set_aside)).strip())
    return Outcome({"videos": videos, "splits": splits, "set_aside": set_aside}, "\n".join(lines))


def _content_named(lake: "Lake", text: str) -> list[str]:
    """The content of the video that `text` names, and any that was set aside under that name."""
    from sizzle.labels.reader import VideoIndex
    from sizzle.labels.videos import lake_labels

    earlier = [content_id for content_id, name in lake_labels(lake).set_aside.items() if name == text]
    try:
        return [str(VideoIndex(lake.read("videos", VideoIndex.COLUMNS)).find(text).content_id), *earlier]
    except ValueError as error:
        if earlier:
            return earlier
        raise UsageError(f"--video: {error}") from None


def _changed(found: "Difference", *, dry_run: bool = False) -> Outcome:
    lines = []
    if found.changes:
        rows = [
            (change.video, _cell(change.annotator), change.kind, _stretches(change.added), _stretches(change.removed))
            for change in found.changes
        ]
        lines.append(columns(["video", "annotator", "kind", "added", "removed"], rows))
    if found.moves:
        moves = ([*map(_cell, asdict(move).values())] for move in found.moves)
        lines.append(columns(["video", "changed", "from", "to"], moves))
    lines.append(f"Labels: {found.added} added, {found.removed} removed, {found.unchanged} unchanged.")
    if dry_run:
        lines.append("That was a dry run: nothing was changed.")
    return Outcome(
        {"added": found.added, "removed": found.removed, "dry_run": dry_run} | asdict(found), "\n\n".join(lines)
    )


def _stretches(stretches: list[tuple[float, float, float | None]]) -> str:
    texts = [
        f"{_cell(start_s)}-{_cell(end_s)}" + ("" if score is None else f" ({_cell(score)})")
        for start_s, end_s, score in stretches[:STRETCHES_SHOWN]
    ]
    more = f" and {len(stretches) - len(texts)} more" if len(stretches) > len(texts) else ""
    return ", ".join(texts) + more or "-"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{round(value, 3):.10g}"
    return "-" if value is None else str(value)
