"""Running `dagster dev`, which starts and watches the code server, the daemon and the web server."""

import fcntl
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

import dagster as dg
import psutil

from sizzle.errors import SizzleError, UsageError
from sizzle_pipelines.orchestration.definitions import UNDER_WAY
from sizzle_pipelines.orchestration.deployment import FILE, Deployment

GRACE_S = 60  # For a cancelled run and Dagster's processes to end.
HERE = Path(__file__).parent


def serve(deployment: Deployment, home: Path, host: str, port: int) -> None:
    """Until SIGINT, SIGTERM or SIGHUP. A run under way is then cancelled, and no process is left."""
    with _claim(home, deployment) as lock, dg.DagsterInstance.from_config(str(home)) as instance:
        _fail_abandoned_runs(instance)
        hangup = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []  # `nohup` ignores it.
        for number in (stop_signals := [signal.SIGINT, signal.SIGTERM, *hangup]):
            signal.signal(number, signal.default_int_handler)
        options = ["-w", HERE / "workspace.yaml", "--host", host, "--port", str(port), "--log-level", "warning"]
        dagster = psutil.Popen(
            # It advises `dg dev`, which needs another package and a project folder.
            [sys.executable, "-W", "ignore:Function `dev_command`", "-m", "dagster", "dev", *options],
            env=os.environ | {"DAGSTER_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C then reaches this process alone, which cancels the run first.
            pass_fds=[lock.fileno()],
        )
        try:
            print(f"Dagster is starting at http://{host}:{port}. Ctrl-C stops it.", file=sys.stderr, flush=True)
            dagster.wait()
            raise SizzleError("Dagster has stopped by itself. Its reason is above.")
        finally:
            for number in stop_signals:
                signal.signal(number, signal.SIG_IGN)
            _stop(dagster, instance)


def _claim(home: Path, deployment: Deployment) -> TextIO:
    """Lock the home folder, and leave the deployment there for Dagster's processes. Gives the locked file."""
    settings = home / "dagster.yaml"
    if settings.exists() and not (home / FILE).exists():
        raise UsageError(f"{home} is the home of another Dagster deployment. Give --home a folder of its own.")
    try:
        home.mkdir(parents=True, exist_ok=True)
        fcntl.flock(lock := (home / "sizzle.lock").open("w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        (home / FILE).write_text(json.dumps(asdict(deployment), indent=1))
        if not settings.exists():
            settings.write_bytes((HERE / settings.name).read_bytes())
    except BlockingIOError:
        raise UsageError(f"Dagster is already running in {home}. Stop it, or give another --home.") from None
    except OSError as error:
        raise UsageError(f"Cannot keep Dagster's history in {home}: {error.strerror}.") from error
    return lock


def _fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """After a power cut Dagster would wait for these for ever, and start no other."""
    for run in instance.get_runs(dg.RunsFilter(statuses=UNDER_WAY)):
        instance.report_run_failed(run, "Dagster was stopped before this run had ended.")


def _stop(dagster: psutil.Popen, instance: dg.DagsterInstance) -> None:
    """`dagster dev` would leave a run going after its own end."""
    family = psutil.Process().children(recursive=True)
    for run_id in instance.get_run_ids(dg.RunsFilter(statuses=UNDER_WAY)):
        with suppress(dg.DagsterError):  # The code server may be what has died.
            instance.run_launcher.terminate(run_id)
    with suppress(psutil.NoSuchProcess):
        dagster.send_signal(signal.SIGINT)
    for process in psutil.wait_procs(family, GRACE_S)[1]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    _fail_abandoned_runs(instance)
