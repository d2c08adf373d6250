"""A real `mlflow server` on loopback, which keeps the artifacts itself."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import requests
from tests.servers import free_port


class MlflowServer:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.uri = f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(self.port)]
        command += ["--workers", "1", "--backend-store-uri", f"sqlite:///{self.folder}/mlflow.db"]
        command += ["--artifacts-destination", str(self.folder / "artifacts")]
        variables = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        with (self.folder / "server.log").open("wb") as log:
            self.process = psutil.Popen(command, cwd=self.folder, env=variables, stdout=log, stderr=subprocess.STDOUT)
        while self.process.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"{self.uri}/health", timeout=300).raise_for_status()
                return
            time.sleep(0.2)
        raise RuntimeError((self.folder / "server.log").read_text())

    def stop(self):
        with suppress(psutil.NoSuchProcess):
            for process in [self.process, *self.process.children(recursive=True)]:
                process.kill()
        self.process.wait()
