"""`sizzle import`: a public benchmark set into a lake."""

import argparse
from collections import Counter
from pathlib import Path

from sizzle_pipelines.cli.command import Commands, Outcome, add_command, columns, open_lake

IDS_SHOWN = 3


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "import",
        _import,
        summary="Read the features and labels of TVSum or YouTube Highlights, in the UMT layout, into a new lake.",
        example="sizzle import youtube data/youtube --lake youtube-lake",
    )
    parser.add_argument("data_set", choices=("tvsum", "youtube"), help="Which set it is.")
    parser.add_argument("folder", type=Path, metavar="DIR", help="Holds video_features/, audio_features/, *_anno.json.")
    parser.add_argument(
        "--splits", type=Path, metavar="FILE", help="JSON, or UMT's datasets/utils/static.py. Default: DIR/splits.json."
    )


def _import(args: argparse.Namespace) -> Outcome:
    from sizzle.labels.benchmarks import read_benchmark
    from sizzle_pipelines.public_sets.importing import import_benchmark

    lake, _ = open_lake(args, create=True)
    found = read_benchmark(args.data_set, args.folder, args.splits)
    import_benchmark(lake, found)
    categories = Counter(sorted(video.category for video in found.videos))
    splits = Counter(video.split for video in found.videos if video.split)
    given = f" ({splits['train']} train, {splits['test']} test)" if splits else ""
    lines = [columns(["category", "videos"], categories.items()), f"\nImported {len(found.videos)} videos{given}."]
    for reason, ids in found.left_out.items():
        shown = ", ".join(map(repr, ids[:IDS_SHOWN])) + ", ..." * (len(ids) > IDS_SHOWN)
        lines.append(f"Left out {len(ids)} ({reason}): {shown}")
    data = {"imported": len(found.videos), "categories": categories, "splits": splits, "left_out": found.left_out}
    return Outcome(data, "\n".join(lines))
