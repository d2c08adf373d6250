"""The whole job with the in-process executor, on small made-up videos."""

import os
from types import SimpleNamespace

from tests.lakes import QUICK

from sizzle import extraction
from sizzle_pipelines import api
from sizzle_pipelines.gates import checks
from sizzle_pipelines.gates.validation import Validation
from sizzle_pipelines.run import workers

CUES = "1\n00:00:06,200 --> 00:00:08,000\n{}\n"


def in_process_job(tmp_path, monkeypatch):
    """`decoded` lists the spans that the last call decoded: the file's name, the first window, and if with pictures."""

    def decode_windows(file, media, grid, span, **options):
        decoded.append((str(getattr(file, "name", "")).rpartition("/")[2], span.first, bool(options["sampling"])))
        return real_decode(file, media, grid, span, **options)

    decoded, real_decode = [], extraction.decode_windows
    monkeypatch.setattr(extraction, "decode_windows", decode_windows)
    monkeypatch.setattr(workers, "needs_workers", lambda _: False)
    monkeypatch.setattr(checks.GateReport, "write_docs", lambda *_: None)
    job = SimpleNamespace(source=tmp_path / "source", lake=tmp_path / "lake", decoded=decoded)

    def caller(function):
        def call(*sources, **settings):
            decoded.clear()
            return function(*(sources or [job.source]), lake=job.lake, **QUICK | settings)

        return call

    job.run, job.extract = caller(api.run), caller(api.extract)
    return job


def skip_gates(monkeypatch):
    """They take most of a small run's time."""
    monkeypatch.setattr(checks, "validate", lambda name, *_: Validation(name, None, {}, []))


def counts(record):
    return {
        name: count
        for name in ("processed", "skipped", "failed", "deferred", "remaining")
        if (count := getattr(record, name))
    }


def age(path, days):
    os.utime(path, (path.stat().st_mtime - days * 86_400,) * 2)
