"""Extraction from MinIO beside extraction from a folder, and how many bytes the server sends. Arguments name sets."""

import os
import shutil
import sys

import psutil
from benchmarks.extraction import command
from benchmarks.measuring import fresh_folder, measure
from benchmarks.media_sets import media_set
from tests.servers import S3Server


def compare(server, name):
    files, client = sorted(media_set(name).iterdir()), server.client()
    client.create_bucket(Bucket=name)
    for file in files:
        client.upload_file(str(file), name, file.name)
    os.sync()
    local_s, minio = measure(*command("sizzle", "whisper", media_set(name))).wall_s, psutil.Process(server.process.pid)
    before = minio.io_counters().write_chars
    remote_s = measure(*command("sizzle", "whisper", f"s3://{name}")).wall_s
    reads = (minio.io_counters().write_chars - before) / sum(file.stat().st_size for file in files)
    print(f"| {name} | {local_s:.1f} | {remote_s:.1f} | {local_s / remote_s:.2f} | {reads:.2f} |", flush=True)


def main(names):
    server = S3Server(fresh_folder("minio"), shutil.which("minio") or sys.exit("This needs the minio program."))
    os.environ.update(server.variables)
    server.start()
    try:
        print("| Set | Folder, s | MinIO, s | Speed | Reads of each byte |\n|---|---|---|---|---|")
        for name in names or ("1080p", "200-short"):
            compare(server, name)
    finally:
        server.stop()


if __name__ == "__main__":
    main(sys.argv[1:])
