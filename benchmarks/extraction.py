"""`sizzle extract` beside other ways to the same features, in turn on the same cores and files."""

import os
import shutil
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import psutil
from benchmarks.measuring import SIZZLE, Measured, measure, prepare
from benchmarks.media_sets import ROOT, fresh_folder, media_s, media_set
from benchmarks.parts import run_parts
from benchmarks.release import variables_of
from tests.servers import S3Server

BASELINES = ("loop", "daft", "loop-bfloat16")  # The ways of baselines.py.
NO_TELEMETRY = {"DAFT_ANALYTICS_ENABLED": "0", "DO_NOT_TRACK": "1", "DAFT_PROGRESS_BAR": "0"}
RESNET = ("--visual-encoder", "resnet18")
FLAGS = {"on Ray": ("--ray-address", "local"), "resnet18": RESNET, "resnet18 keyframes": (*RESNET, "--keyframes-only")}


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
    variables = {**variables, **(variables_of() if way == "release" else {})}
    flags = ("--audio-encoder", audio, "--no-speech")
    prepare(*flags, *(RESNET if "resnet18" in way else ()), variables=variables)
    command = *SIZZLE, "extract", source, "--lake", out, *flags, *FLAGS.get(way, ())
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
    if not shutil.which("minio"):
        sys.exit("This needs the minio program.")
    server = S3Server(fresh_folder("minio"), "minio")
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


PARTS = {
    "1080p": partial(compare_ways, "1080p", ("sizzle", "on Ray", "release", *BASELINES)),
    "1080p-medium": partial(compare_ways, "1080p-medium", ("sizzle", "release", "loop")),
    "4k-hevc": partial(compare_ways, "4k-hevc", ("sizzle", "loop")),
    "360p": partial(compare_ways, "360p", ("sizzle", "loop")),
    "200-short": partial(compare_ways, "200-short", ("sizzle", "loop")),
    "1080p-cnn14": partial(compare_ways, "1080p", ("sizzle", "loop", "daft"), "panns"),
    "cores": partial(compare_ways, "1080p", ("sizzle", "one core")),
    "cheaper": partial(compare_ways, "1080p", ("sizzle", "resnet18", "resnet18 keyframes")),
    "bucket": compare_with_bucket,
}


def main(arguments: list[str]) -> None:
    run_parts("extraction", PARTS, arguments)
