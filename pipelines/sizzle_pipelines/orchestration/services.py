"""Starting and stopping Dagster's three processes: the code server, the daemon and the web server."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import dagster as dg
import psutil

from sizzle.errors import SizzleError, UsageError
from sizzle_pipelines.orchestration.definitions import UNDER_WAY
from sizzle_pipelines.orchestration.deployment import FILE, Deployment

RUN_GRACE_S = 40.0
SERVICE_GRACE_S = 15.0
POLL_S = 0.2


def serve(deployment: Deployment, home: Path, host: str, port: int) -> None:
    """Until SIGINT, SIGTERM or SIGHUP. A run under way is then cancelled, and no process is left."""
    _require_free(host, port)
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under `nohup`.
            signal.signal(number, lambda number, _: signals.append(number))
    with ExitStack() as stack:
        lock = stack.enter_context(_claimed(home, deployment))
        os.environ["DAGSTER_HOME"] = str(home)
        instance = stack.enter_context(dg.DagsterInstance.get())
        _fail_abandoned_runs(instance)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        code, workspace = scratch / "code", scratch / "workspace.yaml"
        workspace.write_text(
            json.dumps({"load_from": [{"grpc_server": {"socket": str(code), "location_name": "sizzle"}}]})
        )
        services: dict[str, psutil.Popen] = {}
        stack.callback(_stop, services, instance)

        def start(name: str, *arguments: object) -> None:
            # In a session of its own, so that Ctrl-C reaches this process alone and they stop in order.
            command = [sys.executable, "-m", *map(str, arguments), "--log-level", "warning"]
            services[name] = psutil.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, pass_fds=[lock])

        def watch_until(is_ready: Callable[[], bool]) -> bool:
            while not signals and not is_ready():
                for name, process in services.items():
                    if process.poll() is not None:
                        raise SizzleError(f"Dagster's {name} ended with exit code {process.returncode}.")
                time.sleep(POLL_S)
            return not signals

        start("code server", "dagster", "api", "grpc", "--socket", code, "-m", f"{__package__}.location")
        if watch_until(code.exists):
            start("daemon", "dagster._daemon", "run", "-w", workspace)
            start("web server", "dagster_webserver", "-w", workspace, "--host", host, "--port", port)
        if watch_until(lambda: _is_listening(host, port)):
            print(f"Dagster is at http://{host}:{port}. Ctrl-C stops it.", file=sys.stderr, flush=True)
            watch_until(lambda: False)


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on {host}:{port} ({error}). Choose another --port or --host.") from error


def _is_listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@contextmanager
def _claimed(home: Path, deployment: Deployment) -> Iterator[int]:
    """Yields the descriptor of the home's lock. The services inherit it, so it is held while any of them lives."""
    settings = home / "dagster.yaml"
    if settings.exists() and not (home / FILE).exists():
        raise UsageError(f"{home} is the home of another Dagster deployment. Give --home a folder of its own.")
    with ExitStack() as stack:
        try:
            home.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((home / "sizzle.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            (home / FILE).write_text(json.dumps(asdict(deployment), indent=1))
            if not settings.exists():
                settings.write_bytes(Path(__file__).with_name(settings.name).read_bytes())
        except BlockingIOError:
            raise UsageError(
                f"Dagster is already running in {home}. Stop the processes that hold sizzle.lock there, "
                "or give another --home."
            ) from None
        except OSError as error:
            raise UsageError(f"Cannot keep Dagster's history in {home}: {error.strerror}.") from error
        yield lock.fileno()


def _runs_under_way(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    return list(instance.get_runs(dg.RunsFilter(statuses=UNDER_WAY)))


def _fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """After a power cut Dagster would wait for these for ever, and start no other."""
    for run in _runs_under_way(instance):
        instance.report_run_failed(run, "Dagster was stopped before this run had ended.")


def _stop(services: dict[str, psutil.Popen], instance: dg.DagsterInstance) -> None:
    family = psutil.Process().children(recursive=True)
    _end([process for name, process in services.items() if name != "code server"])  # No run starts after this.
    for run in _runs_under_way(instance):
        with suppress(dg.DagsterError):  # The code server may be what has died.
            instance.run_launcher.terminate(run.run_id)
            deadline = time.monotonic() + RUN_GRACE_S
            while _runs_under_way(instance) and time.monotonic() < deadline:
                time.sleep(POLL_S)
    _end([*family, *psutil.Process().children(recursive=True)])
    _fail_abandoned_runs(instance)


def _end(processes: list[psutil.Process]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        _, processes = psutil.wait_procs(processes, SERVICE_GRACE_S)
