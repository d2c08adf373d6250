"""`sizzle extract` beside other ways to the same features, in turn on the same cores and files."""

import argparse
import os
import shutil
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from benchmarks.measuring import SIZZLE, Measured, measure, prepare
from benchmarks.media_sets import ROOT, SETS, fresh_folder, media_s, media_set
from benchmarks.parts import run_parts
from tests.servers import S3Server

BASELINES = ("loop", "daft")  # The ways of baselines.py.
NO_TELEMETRY = {"DAFT_ANALYTICS_ENABLED": "0", "DO_NOT_TRACK": "1", "DAFT_PROGRESS_BAR": "0"}
RESNET = ("--visual-encoder", "resnet18")
FLAGS = {"sizzle": (), "one core": (), "resnet18": RESNET, "resnet18 keyframes": (*RESNET, "--keyframes-only")}


def seeded_weights() -> dict[str, str]:
    """A stand-in for PANN, kept out of the user's own cache. Returns the variable that finds it."""
    from tests.checkpoints import write_cnn14

    variables = {"SIZZLE_CACHE": str(ROOT / "cache")}
    if not (ROOT / "cache/weights/panns").exists():
        write_cnn14(path := fresh_folder("weights") / "seeded.pth")
        measure(*SIZZLE, "weights", "add", "panns", path, "--any-hash", variables=variables)
    return variables


def extract(way: str, source: Path | str, audio: str = "whisper", variables: Mapping[str, str] = {}) -> Measured:
    out = fresh_folder("extraction")
    if way in BASELINES:
        command = sys.executable, "-m", "benchmarks.baselines", way, audio, source, out
        return measure(*command, variables={**variables, **NO_TELEMETRY})
    flags = ("--audio-encoder", audio, "--no-speech")
    prepare(*flags, *(RESNET if "resnet18" in way else ()), variables=variables)
    command = *SIZZLE, "extract", source, "--lake", out, *flags, *FLAGS[way]
    return measure(*command, cores=1 if way == "one core" else None, variables=variables)


def compare_ways(set_name: str, ways: tuple[str, ...], audio: str = "whisper") -> None:
    variables, first_s = seeded_weights() if audio == "panns" else {}, None
    for way in ways:
        took = extract(way, media_set(set_name), audio, variables)
        first_s = first_s or took.wall_s
        speed, ratio = media_s(set_name) / took.wall_s, took.wall_s / first_s
        print(f"{way}: {took}; {speed:.1f}× real time, {ratio:.2f} of {ways[0]}'s time", flush=True)


def compare_with_bucket() -> None:
    """MinIO runs on the same cores, and the bytes that it sends are counted."""
    server = S3Server(fresh_folder("minio"), shutil.which("minio") or sys.exit("This needs the minio program."))
    server.start()
    try:
        client, minio = server.client(), psutil.Process(server.process.pid)
        for name in ("1080p", "200-short"):
            files = sorted(media_set(name).iterdir())
            client.create_bucket(Bucket=name)
            for file in files:
                client.upload_file(str(file), name, file.name)
            os.sync()
            folder_s, sent_before = extract("sizzle", media_set(name)).wall_s, minio.io_counters().write_chars
            bucket_s = extract("sizzle", f"s3://{name}", variables=server.variables).wall_s
            reads = (minio.io_counters().write_chars - sent_before) / sum(file.stat().st_size for file in files)
            print(f"{name}: {folder_s / bucket_s:.2f} of a folder's speed, {reads:.2f} reads of each byte", flush=True)
    finally:
        server.stop()


def compare_checkouts(other: Path, set_name: str, repeats: int) -> None:
    """Each goes first in turn, after an untimed run that fills its caches. Both use this environment's libraries."""
    roots = {"this": Path(__file__).parents[1], "other": other}
    paths = {name: {"PYTHONPATH": f"{root}/components:{root}/pipelines"} for name, root in roots.items()}
    runs: dict[str, list[Measured]] = {name: [] for name in roots}
    for variables in paths.values():
        extract("sizzle", media_set("one-30s"), variables=variables)
    for repeat in range(repeats):
        for name in sorted(roots, reverse=repeat % 2 == 1):
            runs[name].append(extract("sizzle", media_set(set_name), variables=paths[name]))
            print(f"{name} checkout: {runs[name][-1]}", flush=True)
    for figure in ("wall_s", "cpu_s", "peak_gb"):
        ours, theirs = (median(getattr(run, figure) for run in runs[name]) for name in roots)
        print(f"Median {figure}: {ours:.1f} here, {theirs:.1f} in {other}; ratio {ours / theirs:.2f}")


PARTS = {
    "1080p": partial(compare_ways, "1080p", ("sizzle", "loop", "daft", "resnet18", "resnet18 keyframes", "one core")),
    "1080p-cnn14": partial(compare_ways, "1080p", ("sizzle", *BASELINES), "panns"),
    **{name: partial(compare_ways, name, ("sizzle", "loop")) for name in ("360p", "4k-hevc", "200-short")},
    "bucket": compare_with_bucket,
}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks extraction", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="time another checkout in place of the parts")
    parser.add_argument("--set", choices=SETS, default="1080p-short", help="with --against (default: two minutes)")
    parser.add_argument("--repeats", type=int, default=3, help="with --against (default: 3)")
    args = parser.parse_args(arguments)
    if not args.against:
        run_parts("extraction", PARTS, args.parts)
    elif (args.against / "pipelines/sizzle_pipelines").is_dir():
        compare_checkouts(args.against.absolute(), args.set, args.repeats)
    else:
        parser.error(f"{args.against} is not a checkout of Sizzle.")
