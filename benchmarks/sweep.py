"""The cost of a 24-trial sweep that is killed halfway and resumed, in wall time and in the CPU time of all processes.

sizzle import youtube DIR --lake LAKE
python -m benchmarks.sweep LAKE
"""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

TRIALS = 24
KILLED_AFTER = 12


def watch(cpu_s: dict[psutil.Process, float]) -> None:
    """Ray's processes are not waited for, so their time has to be read while they live."""
    while True:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                cpu_s[process] = sum(process.cpu_times()[:2])
        time.sleep(1)


def sweep(lake: str, kill: bool) -> tuple[int, str]:
    """How many trials it finished, and what it printed."""
    command = [sys.executable, "-m", "sizzle_pipelines.cli", "tune", "--lake", lake, "--trials", str(TRIALS), "--json"]
    finished = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout and process.stderr
        for line in process.stderr:
            print(line, end="", file=sys.stderr)
            finished += line.startswith("Trial ")
            if kill and finished == KILLED_AFTER:
                process.kill()
                return finished, ""
        return finished, process.stdout.read()


def main(lake: str) -> None:
    cpu_s: dict[psutil.Process, float] = {}
    threading.Thread(target=watch, args=[cpu_s], daemon=True).start()
    started_s = time.monotonic()
    before, _ = sweep(lake, kill=True)
    after, printed = sweep(lake, kill=False)
    tuned = json.loads(printed)
    board = tuned["leaderboard"]
    print(f"{time.monotonic() - started_s:.0f} s of wall time, {sum(list(cpu_s.values())):.0f} s of CPU time")
    print(f"{before} trials before the kill, {tuned['resumed']} resumed, {after} after it")
    print(f"{len({json.dumps(trial['settings']) for trial in board})} distinct settings")
    print(f"{sum(trial['status'] == 'stopped' for trial in board)} stopped early")
    for trial in board:
        if trial is board[0] or trial["origin"] != "search":
            print(f"{trial['origin']}: validation mAP {trial['score']:.4f} with {trial['settings']}")
    print(f"The refit winner, on {tuned['videos']}: {tuned['metrics']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
