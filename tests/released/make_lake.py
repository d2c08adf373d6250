"""Writes format-1.tar.xz: a lake with labels and a champion, and its sources, as release 0.1.0 makes them.

Run it from a checkout of that release, with its packages on the path: `python make_lake.py OUT`. The sources lie in a
bucket on a test server, since their ids and versions are then the same on every machine.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import wave
from pathlib import Path

import numpy as np
from tests.media import write_scene
from tests.servers import S3Server

BUCKET = "released-footage"


def write_sources(folder):
    for seed in range(6):
        write_scene(folder / f"{seed}.mp4", 9, (3, 6), seed=seed, rate=2, audio="aac" if seed < 2 else None)
    (folder / "0.srt").write_text("1\n00:00:03,200 --> 00:00:05,000\nWhat a goal!\n")
    (folder / "1.srt").write_text("not subtitles")
    (folder / "bad.mp4").write_text("<html>")
    for name, loud_s in {"take.wav": 3.8, "other take.wav": 7.3}.items():  # The release gives both one content id.
        samples = np.zeros(12 * 8000, "<i2")
        samples[round(loud_s * 8000) :][:4000] = 9000 * np.sin(np.arange(4000) / 3)
        with wave.open(str(folder / name), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(samples.tobytes())


def main(out):
    folder = Path(tempfile.mkdtemp())
    server = S3Server(folder / "s3", "minio")
    os.environ |= server.variables | {"USER": "user", "LOGNAME": "user"}
    write_sources(folder / "videos")
    rows = [f"{seed}.mp4,3,6" for seed in range(6)]
    (folder / "labels.csv").write_text("\n".join(["video,start_s,end_s", *rows, "take.wav,3,6"]))

    def sizzle(*arguments):
        subprocess.run([sys.executable, "-m", "sizzle_pipelines.cli", *arguments, "--lake", "lake"], cwd=folder)

    server.start()
    try:
        server.client().create_bucket(Bucket=BUCKET)
        for path in (folder / "videos").iterdir():
            server.client().put_object(Bucket=BUCKET, Key=path.name, Body=path.read_bytes())
        sizzle("run", f"s3://{BUCKET}", "--audio-encoder", "whisper")
        sizzle("labels", "add", "labels.csv")
        sizzle("train", "--network-width", "16", "--epochs", "6", "--learning-rate", "0.01")
        sizzle("models", "promote", "1")
        sizzle("score")
        sizzle("run", "s3://KEY:hunter2@bucket/x")
    finally:
        server.stop()
    shutil.rmtree(folder / "lake/data_docs")
    with tarfile.open(out, "w:xz") as archive:
        for name in ("lake", "videos"):
            archive.add(folder / name, name, filter=lambda member: member.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    main(sys.argv[1])
