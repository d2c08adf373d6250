"""Starting `sizzle` in the background, and finding every process that it starts."""

import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

ON_RAY = ("--ray-address", "local")  # A small job would not start it.
FAULTY = {
    "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent / "end_to_end/faulty"), os.environ.get("PYTHONPATH", "")])
}


def wait_for(condition, timeout_s=600):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def _heed_ctrl_c():
    """A shell's background job ignores it, and passes that on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Started(subprocess.Popen):
    def __init__(self, *arguments, env=None):
        self.mark = uuid.uuid4().hex
        variables = os.environ | (env or {}) | {"TEST_MARK": self.mark, "SPT_NOENV": "1"}
        command = [sys.executable, "-m", "sizzle_pipelines.cli", *map(str, arguments)]
        super().__init__(
            command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=_heed_ctrl_c
        )

    def family(self):
        """Also those that have lost their parent."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TEST_MARK") == self.mark and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def __exit__(self, *details):
        for process in self.family():
            with suppress(psutil.Error):
                process.kill()
        super().__exit__(*details)
