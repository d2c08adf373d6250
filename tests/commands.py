"""Two more ways to run the command line: in the test's own process, and in one that the test interrupts."""

import io
import logging
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from unittest import mock

import psutil
from tests.conftest import Finished

from sizzle_pipelines.cli.main import main


def command(*arguments, expect=0):
    """Quick where torch and MLflow would otherwise be imported for each command."""
    out, err = io.StringIO(), io.StringIO()
    with ExitStack() as stack, redirect_stdout(out), redirect_stderr(err):
        stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        for logger in map(logging.getLogger, ("sizzle", "sizzle_pipelines")):
            stack.enter_context(mock.patch.multiple(logger, handlers=[], propagate=True))
        exit_code = main(list(map(str, arguments)))
    assert exit_code == expect, f"exit code {exit_code}\n{out.getvalue()}\n{err.getvalue()}"
    return Finished(exit_code, out.getvalue(), err.getvalue())


@contextmanager
def started(*arguments):
    line = [sys.executable, "-m", "sizzle_pipelines.cli", *map(str, arguments)]
    with psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()


def wait_for_line(process, text):
    lines = []
    while text not in (line := process.stderr.readline()):
        assert line, f"It ended without saying {text!r}:\n{''.join(lines)}"
        lines.append(line)
