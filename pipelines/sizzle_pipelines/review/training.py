"""Training and promoting, by the command line in a process of its own, so that the server goes on answering."""

import json
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sizzle.errors import SizzleError


@dataclass
class Training:
    """It is under way until it has a result or an error."""

    judged: int  # How many judgements there were when it began.
    result: dict[str, Any] | None = None  # As `sizzle train --json` prints it.
    error: str | None = None

    @property
    def is_running(self) -> bool:
        return self.result is None and self.error is None


class Trainings:
    def __init__(self, lake_uri: str, config: Path | None) -> None:
        self.latest: dict[str | None, Training] = {}  # By topic.
        self._flags = [f"--lake={lake_uri}", "--json", *([f"--config={config}"] if config else [])]
        self._processes: set[subprocess.Popen] = set()
        self._lock = threading.Lock()

    def start(self, topic: str | None, judged: int) -> None:
        """Nothing happens if the topic is being trained already, as from another tab."""

        def train() -> None:
            try:
                training.result = self._run(topic, "train", "--no-promote")
            except (SizzleError, OSError, ValueError) as error:
                training.error = str(error)

        with self._lock:
            if topic not in self.latest or not self.latest[topic].is_running:
                self.latest[topic] = training = Training(judged)
                threading.Thread(target=train, daemon=True).start()

    def promote(self, topic: str | None, version: int) -> None:
        self._run(topic, "models", "promote", str(version))

    def stop(self) -> None:
        for process in list(self._processes):
            process.terminate()

    def _run(self, topic: str | None, *command: str) -> dict[str, Any]:
        target = ["--task=highlights", *([f"--topic={topic}"] if topic else [])]
        line = [sys.executable, "-P", "-m", "sizzle_pipelines.cli", *command, *target, *self._flags]
        with subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            self._processes.add(process)
            printed = json.loads(process.communicate()[0] or "{}")
            self._processes.discard(process)
        if process.returncode:
            crash = f"`sizzle {command[0]}` ended with code {process.returncode}. The server's terminal says why."
            raise SizzleError(printed.get("error", crash))
        return printed
