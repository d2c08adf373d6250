"""A worker that needs no Ray: a process of this machine that holds the stages, and makes one call at a time.

`multiprocessing` is not used, since it would run the main module of the user's program again in each worker.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sizzle.errors import SizzleError

if TYPE_CHECKING:
    from sizzle_pipelines.run.stages import Stages


class WorkerDiedError(Exception):
    """The process crashed, hung or was killed during a call."""


class WorkerProcess:
    def __init__(self, stages: "Stages") -> None:
        self._unsent: Stages | None = stages
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "OMP_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the driver, which then ends its workers.
        )

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(stages, *arguments)` in the worker. What it raises there is raised here."""
        assert self._process.stdin and self._process.stdout
        stages, self._unsent = self._unsent, None
        try:
            self._process.stdin.write(pickle.dumps((stages, function, arguments)))
            self._process.stdin.flush()
            result = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise WorkerDiedError from error
        if isinstance(result, Exception):
            raise result
        return result

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        """Call it when no call is under way."""
        self.kill()
        with suppress(BrokenPipeError), self._process:
            pass


def _serve() -> None:
    calls, results = queue.SimpleQueue[Any](), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the results.

    def listen() -> None:
        """The driver alone holds this pipe open, so the worker ends with it, even after `kill -9`."""
        try:
            while True:
                calls.put(pickle.load(sys.stdin.buffer))
        except Exception as error:
            if not isinstance(error, EOFError | pickle.UnpicklingError):
                pickle.dump(SizzleError(f"A worker could not be started: {error!r:.300}."), results)
                results.flush()
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    stages = None
    while True:
        sent, function, arguments = calls.get()
        stages = sent or stages
        try:
            result = function(stages, *arguments)
        except Exception as error:
            result = error if isinstance(error, SizzleError) else SizzleError(f"A worker failed: {error!r:.1000}")
        pickle.dump(result, results)
        results.flush()


if __name__ == "__main__":
    import gc

    gc.set_threshold(50_000)  # As in the driver, for quicker imports.
    _serve()
