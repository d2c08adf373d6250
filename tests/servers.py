"""An S3 server on loopback that a test can stop and start."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError


def free_ports(count):
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


def free_port():
    return free_ports(1)[0]


def chosen_kind():
    """`minio`, `seaweedfs` or `moto`, as S3_TEST_SERVER says. Without it, MinIO where it is on the PATH."""
    return os.environ.get("S3_TEST_SERVER") or ("minio" if shutil.which("minio") else "moto")


class S3Server:
    def __init__(self, folder, kind):
        self.folder, (self.port, *self._inner_ports) = folder, free_ports(8)
        self.is_real = kind != "moto"  # It checks signatures, writes atomically and keeps its files through a restart.
        self._command = {"minio": self._minio, "seaweedfs": self._seaweedfs, "moto": self._moto}[kind]()
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(12),
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def _minio(self):
        return ["minio", "server", "--quiet", "--address", f"127.0.0.1:{self.port}", str(self.folder)]

    def _seaweedfs(self):
        parts = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = [f"-{part}={port}" for part, port in zip(parts, [self.port, *self._inner_ports], strict=True)]
        alone = ["-ip=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
        room = ["-volume.max=10000", "-master.volumeSizeLimitMB=64"]  # Each bucket takes volumes of its own.
        return ["weed", "server", "-s3", f"-dir={self.folder}", *ports, *alone, *room]

    def _moto(self):
        return [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]

    def client(self):
        return boto3.client(
            "s3",
            endpoint_url=self.variables["AWS_ENDPOINT_URL"],
            aws_access_key_id=self.variables["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.variables["AWS_SECRET_ACCESS_KEY"],
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}),
        )

    def start(self):
        variables = self.variables | {
            "MINIO_ROOT_USER": self.variables["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": self.variables["AWS_SECRET_ACCESS_KEY"],
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_BROWSER": "off",
        }
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self._command, env=os.environ | variables, **quiet)
        client = self.client()
        for _ in range(600):
            try:
                client.list_buckets()
                return
            except (BotoCoreError, ClientError):
                time.sleep(0.1)
        self.stop()
        raise RuntimeError("the S3 server did not start")

    def stop(self):
        self.process.kill()
        self.process.wait()
