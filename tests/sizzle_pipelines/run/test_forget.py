"""What `sizzle forget` erases, from a lake that has been through everything that leaves a trace."""

import itertools
import json
import shutil
import uuid
from contextlib import suppress
from types import SimpleNamespace

import pyarrow as pa
import pytest
from tests.commands import command
from tests.jobs import CUES, counts, in_process_job, skip_gates
from tests.lakes import contents, copy_files, videos
from tests.media import write_scene
from tests.traces import files_holding, folders_of

from sizzle.cache import cache_root, digest
from sizzle.labels.store import mend_labels, stored_labels
from sizzle.lake.lake import Lake
from sizzle.lake.local import LocalStore
from sizzle.lake.location import open_store
from sizzle.lake.parquet import to_parquet
from sizzle.lake.publishing import Publisher
from sizzle.lake.schemas import TABLES
from sizzle.search.opening import open_index
from sizzle_pipelines import api
from sizzle_pipelines.forgetting import erasing
from sizzle_pipelines.gates import checks, validation

NAME, EARLIER_NAME, COPY = "day 1/mrs_quillfeather & co.mp4", "quillfeather draft.mp4", "backup/quillfeather.mp4"
WORDS = ("Zanzibar", "Xylophone")  # Of its present content, and of the one before.


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """`ids` are all that the video and its copy have had, and `stays` the rows of a lake that never saw them."""

    def write(name, said, duration_s=9, **options):
        path = write_scene(job.source / name, duration_s, **options)
        path.with_suffix(".srt").write_text(CUES.format(f"{said} is the word."))
        return path

    def label(name):
        (path := folder / f"{name.rpartition('/')[2]}.csv").write_text(f"video,start_s,end_s\n{name},6,9\n")
        command("labels", "add", path, "--lake", job.lake)

    def run(**settings):
        job.run(reels=True, report=True, export="chapters", export_to=str(folder / "posts"), **settings)
        rows = (row for row in Lake(job.lake).read("videos").to_pylist() if "quillfeather" in row["name"])
        ids.update(row[column] for row in rows for column in ("video_id", "content_id") if row[column])

    folder, ids = tmp_path_factory.mktemp("forget"), set()
    with pytest.MonkeyPatch.context() as patch:
        job = in_process_job(folder, patch)
        skip_gates(patch)
        api.add_topic(job.lake, "words", ["the word"], within="speech", min_score=0.01)
        write("other.mp4", "Bicycle", 12, audio=None, seed=5)
        first = write(EARLIER_NAME, WORDS[1], 10, seed=1)
        run(min_age="1h")  # So that a run record lists them.
        run()
        label(EARLIER_NAME)
        label("other.mp4")
        (job.source / NAME).parent.mkdir()
        for suffix in (".mp4", ".srt"):
            first.with_suffix(suffix).rename((job.source / NAME).with_suffix(suffix))
        run()
        (job.source / COPY).parent.mkdir()
        shutil.copyfile(write(NAME, WORDS[0]), job.source / COPY)
        run()
        write_scene(job.source / "small.mp4", 9, size=(96, 64))  # A re-encode.
        run()
        label(NAME)
    video = videos(job.lake)[NAME]
    _plant_leftovers(Lake(job.lake), video)
    assert videos(job.lake)["small.mp4"]["footage_id"] == video["content_id"]
    tables = contents(job.lake)
    stays = {name: [row for row in rows if row["video_id"] not in ids] for name, rows in tables.items()}
    for row in stays["videos"]:
        row["footage_id"] = row["content_id"]
    return SimpleNamespace(lake=job.lake, source=job.source, ids=ids, stays=stays)


def _plant_leftovers(lake, video):
    """What killed commands, other feature spaces, an earlier release and a failed gate leave."""
    store, video_id, run_id = lake.store, video["video_id"], video["run_id"]
    words = store.read(lake.features.path("words", video_id))
    store.write(f"features/words/earlier-space/{video_id}.parquet", words)
    store.write(lake.features.path("words", "f" * 20), words)  # Of a copy that a killed run did not publish.
    for owner in (video_id, "e" * 20):
        store.write(f"staging/{owner}/{digest()}/0", WORDS[0].encode())
    store.write(f".drafts/{uuid.uuid4().hex}", words)
    store.write(f"training/sizzle-{uuid.uuid4().hex}/trainer.pkl", str(video).encode())
    store.write(
        f"sweeps/highlights-{digest()}.json", json.dumps({"trials": [{"error": f"{video_id} is lost"}]}).encode()
    )
    tables = {name: lake.read(name, video_ids=[video_id]) for name in TABLES}
    for name, rows in tables.items():
        store.write(f"pending/{run_id}-000009/{name}.parquet", to_parquet(TABLES[name], [rows]))
    legacy = pa.table({"video_id": [video_id], "size_bytes": [1], "hash": ["0"], "content_id": [video["content_id"]]})
    store.write("legacy_content.parquet", to_parquet(legacy.schema, [legacy]))
    for key in ("name", "video_id"):
        rule = checks.expectations.ExpectColumnValuesToBeUnique(column=key, description="it is unique")
        rows = pa.table({key: [video[key]] * 2})
        validation.validate(key, rows, key, [rule]).write_page(store, run_id)


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr(erasing, "DRAFT_WAIT_S", 0)


def forget(lake, *arguments, expect=0):
    return command("forget", *arguments, "--lake", lake, "--json", expect=expect).json


def assert_is_forgotten(lake, made):
    assert not files_holding(lake, *WORDS, "quillfeather")
    assert files_holding(lake, *(each[:10] for each in made.ids)) == {"forgotten.parquet"}
    assert contents(lake) == made.stays
    assert stored_labels(Lake(lake))["name"].to_pylist() == ["other.mp4"] and not mend_labels(Lake(lake))


@pytest.mark.parametrize("kind", ["local", "s3"])
def test_no_file_holds_its_words_name_or_id_and_all_else_stays(made, tmp_path, request, kind):
    lake = str(tmp_path / "lake") if kind == "local" else request.getfixturevalue("s3_bucket")
    copy_files(made.lake, lake)
    if kind == "s3":
        (store := open_store(lake)).delete([each.path for each in store.list(".drafts")])
        open_index(Lake(lake))
        assert files_holding(copies := cache_root() / "indexes" / digest(lake), WORDS[0])
    of_words = {"words", "highlights", "topic_highlights", "features", "index", "report", "pending"}
    assert folders_of(files_holding(lake, *WORDS)) >= of_words | {"staging"}
    assert folders_of(files_holding(lake, "quillfeather")) >= {"videos", "labels", "runs", "data_docs", "training"}
    of_ids = {"reels", "summaries", "costs", "sweeps", "exported.parquet", "legacy_content.parquet", "shots", "clips"}
    assert folders_of(files_holding(lake, *made.ids)) >= of_ids | {"summary_segments"}
    others = files_holding(lake, "Bicycle") | files_holding(lake, videos(lake)["other.mp4"]["video_id"])

    done = forget(lake, NAME)
    whys = {NAME: "chosen", COPY: "a copy", EARLIER_NAME: "an earlier name"}
    assert {video["name"]: video["why"] for video in done["videos"]} == whys
    assert done["re_encodes"] == [f"{made.source}/small.mp4"]
    assert_is_forgotten(lake, made)
    now = files_holding(lake, "Bicycle") | files_holding(lake, videos(lake)["other.mp4"]["video_id"])
    assert folders_of(others - now) <= {"index", "report"} <= folders_of(now)  # Their files are named by their content.
    assert not [path for path in others - now if path.startswith("report/media")]
    assert kind == "local" or not files_holding(copies, *WORDS)
    assert forget(lake, NAME)["already"] == [NAME]
    command("labels", "undo", "--lake", lake)
    assert not stored_labels(Lake(lake))


def test_later_runs_leave_no_new_trace_and_export_nothing_twice(made, job, tmp_path):
    copy_files(made.lake, job.lake)
    forget(job.lake, made.source / COPY)
    record = job.run(made.source, report=True, export="chapters", export_to=str(tmp_path / "posts"))
    assert counts(record) == {"skipped": 2} and record.passed_over == {"forgotten videos": 2} and not record.exports
    assert counts(job.run(made.source / NAME)) == {}
    assert_is_forgotten(job.lake, made)


def test_a_dry_run_changes_no_byte(made):
    before = {path: path.read_bytes() for path in made.lake.rglob("*") if path.is_file()}
    assert len(forget(made.lake, "day 1/*", "--dry-run")["videos"]) == 3
    assert before == {path: path.read_bytes() for path in made.lake.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("kind", "step"),
    [("local", 23), pytest.param("local", 1, marks=pytest.mark.soak), pytest.param("s3", 5, marks=pytest.mark.soak)],
)
def test_a_kill_at_any_write_is_finished_by_the_next_command(made, tmp_path, monkeypatch, request, kind, step):
    def dying(method):
        def call(*arguments, **options):
            if arguments[1] != "lease.json" and next(left) <= 0:
                raise KeyboardInterrupt
            return method(*arguments, **options)

        return call

    root = tmp_path if kind == "local" else request.getfixturevalue("s3_bucket")
    with Publisher(Lake(start := shutil.copytree(made.lake, tmp_path / "start"))):  # It finishes the pending batch.
        pass
    commands = itertools.cycle([["status"], ["labels", "list"], ["forget", NAME], ["score"]])
    for writes in itertools.count(step // 2, step):
        copy_files(start, lake := f"{root}/{writes}")
        if kind == "s3":
            (store := open_store(lake)).delete([each.path for each in store.list(".drafts")])
        left, store_class = itertools.count(writes, -1), type(open_store(lake))
        with monkeypatch.context() as patch:
            for name in ("write", "delete") if store_class is LocalStore else ("write", "update", "delete"):
                patch.setattr(store_class, name, dying(getattr(store_class, name)))
            with suppress(KeyboardInterrupt):
                api.forget(lake, NAME)
                break
        if open_store(lake).stat("forgetting.json"):
            command(*next(commands), "--lake", lake)
            assert_is_forgotten(lake, made)
        else:  # It had not begun.
            assert contents(lake) == contents(start) and not open_store(lake).stat("forgotten.parquet")
    assert writes > 30
