"""`kill -9` at seeded moments of each command that writes. The next command succeeds, and nothing is lost.

Commands are forked from a process that has imported their libraries, and `run` uses the in-process executor, so that
the kills fall where files are written. test_crashes.py kills runs on Ray.
"""

import multiprocessing
import os
import random
import shutil
import signal
import sys
import threading
from types import SimpleNamespace

import pytest
from sqlalchemy import Engine, event
from tests.commands import command
from tests.jobs import in_process_job
from tests.lakes import assert_no_wrong_rows, contents, query
from tests.media import write_scene
from tests.planted_lake import QUICK

from sizzle.highlights.model import HighlightModel
from sizzle.labels.store import stored_labels
from sizzle.lake.lake import Lake
from sizzle_pipelines.registry.models import resolve
from sizzle_pipelines.run import workers

pytestmark = pytest.mark.soak
KILLS = {"run": 40, "train": 30, "models promote": 50, "labels add": 40, "clean": 40}
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [__name__, "sizzle_pipelines.gates.checks", "sizzle_pipelines.training.train", "mlflow.pyfunc", "torch._dynamo"]
)


def run_until_killed(arguments, lake, last_step, delay_s, steps):
    """A step is a file operation in the lake or an SQL statement. The kill comes `delay_s` after the last one."""

    def step(*_):
        steps.value += 1
        if steps.value == last_step:
            threading.Timer(delay_s, os.kill, [os.getpid(), signal.SIGKILL]).start()

    def on_file(name, details):
        if name in ("open", "os.rename", "os.remove", "os.mkdir") and str(details[0]).startswith(str(lake)):
            step()

    sys.addaudithook(on_file)
    for name in ("before_cursor_execute", "commit"):
        event.listen(Engine, name, step)
    workers.needs_workers = lambda _: False
    command(*arguments, "--lake", lake)
    if last_step:  # It took fewer steps than the undisturbed one.
        os.kill(os.getpid(), signal.SIGKILL)


def forked(arguments, lake, last_step=0, delay_s=0.0):
    steps = FORKS.Value("i", 0, lock=False)
    process = FORKS.Process(target=run_until_killed, args=(arguments, lake, last_step, delay_s, steps))
    process.start()
    process.join()
    assert process.exitcode == (-signal.SIGKILL if last_step else 0)
    return steps.value


def state(folder):
    """All that a user would miss."""
    lake = Lake(folder)
    models = command("models", "list", "--lake", folder, "--json").json["models"]
    for model in models:
        HighlightModel.load(resolve(lake, "highlights", model["model"]).folder)
    for video in lake.usable_videos().to_pylist():
        lake.features.read(video)
    for row in query(folder, "select distinct summary_uri from '@/summary_segments/*.parquet'"):
        assert lake.store.stat("/".join(row["summary_uri"].split("/")[-3:]))
    champions = [model["model"] for model in models if model["champion"]]
    return SimpleNamespace(tables=contents(folder), labels=stored_labels(lake), models=len(models), champions=champions)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """For each command: its arguments, the lake before it, its steps, and the states before and after."""
    folder = tmp_path_factory.mktemp("kills")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        job = in_process_job(folder, patch)
        for seed in range(6):
            write_scene(job.source / f"{seed}.mp4", 9, (3, 6), seed=seed, rate=2)
        job.run(clip_s=2, summary_rates=[3])  # What `clean` will remove.
        job.run(clip_s=3, summary_rates=[5])
        for name, times in {"first.csv": "3,6", "second.csv": "3,7"}.items():
            (folder / name).write_text("video,start_s,end_s\n" + "".join(f"{n}.mp4,{times}\n" for n in range(6)))
        command("labels", "add", folder / "first.csv", "--lake", job.lake)
        untrained = shutil.copytree(job.lake, folder / "untrained")
        for seed in (1, 2):
            command("train", *QUICK, "--seed", seed, "--lake", job.lake)
        command("models", "promote", 1, "--lake", job.lake)
        write_scene(job.source / "0.mp4", 12, (6, 9), rate=2)
        write_scene(job.source / "new.mp4", 33, (6, 9), seed=9, rate=1)
        (job.source / "1.mp4").rename(job.source / "renamed.mp4")
        (job.source / "2.mp4").unlink()
        found = {}
        for name, start, more in [
            ("run", job.lake, [job.source, "--prune", "--publish-every", 0]),
            ("train", job.lake, QUICK),
            ("train", untrained, QUICK),
            ("models promote", job.lake, [2]),
            ("labels add", job.lake, [folder / "second.csv"]),
            ("clean", job.lake, []),
        ]:
            arguments, lake = [*name.split(), *more], shutil.copytree(start, folder / f"{name}-{start.name}")
            case = SimpleNamespace(arguments=arguments, start=start, before=state(lake), steps=forked(arguments, lake))
            case.after = state(lake)
            found.setdefault(name, []).append(case)
        yield found


@pytest.mark.parametrize(("name", "seed"), [(name, seed) for name, count in KILLS.items() for seed in range(count)])
def test_kill_9(cases, tmp_path, name, seed):
    chance = random.Random(f"{name} {seed}")
    case = chance.choice(cases[name])
    lake = shutil.copytree(case.start, tmp_path / "lake")
    forked(case.arguments, lake, chance.randint(1, case.steps), chance.uniform(0, 0.002))

    assert_no_wrong_rows(lake, [case.before.tables, case.after.tables])
    assert stored_labels(Lake(lake)) in (case.before.labels, case.after.labels)
    command(*case.arguments, "--lake", lake)
    now = state(lake)
    assert (now.tables, now.labels, now.champions) == (case.after.tables, case.after.labels, case.after.champions)
    assert now.models in ({case.after.models, case.after.models + 1} if name == "train" else {case.after.models})
    if name == "models promote":
        assert command("models", "rollback", "--lake", lake, "--json").json["champion"] == "highlights/1"
    if name == "labels add":
        command("labels", "undo", "--lake", lake)
        assert stored_labels(Lake(lake)) == case.before.labels
