from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import ray
from tests.lakes import QUICK

from sizzle import extraction
from sizzle_pipelines import api
from sizzle_pipelines.gates import checks as gates
from sizzle_pipelines.run import dataflow, work
from sizzle_pipelines.run.extract_stage import ExtractStage
from sizzle_pipelines.run.probing import probe_task
from sizzle_pipelines.run.score_stage import ScoreStage


@pytest.fixture
def job(tmp_path, monkeypatch):
    """The whole job with its stages in this process. `decoded` lists the spans that the last call decoded."""

    def stream(context, pieces):
        extract, score = ExtractStage(context), ScoreStage(context)
        return (score(extract(piece)) for piece in pieces)

    def decode_windows(file, media, grid, span, **options):
        decoded.append((file.name.rpartition("/")[2], span.first, bool(options["sampling"])))
        return real_decode(file, media, grid, span, **options)

    decoded, real_decode = [], extraction.decode_windows
    monkeypatch.setattr(extraction, "decode_windows", decode_windows)
    monkeypatch.setattr(work, "ray_session", lambda _: nullcontext())
    monkeypatch.setattr(work, "ray_log_folder", lambda: tmp_path)
    monkeypatch.setattr(gates.GateReport, "write_docs", lambda *_: None)
    monkeypatch.setattr(ray, "nodes", list)
    monkeypatch.setattr(ray, "cluster_resources", dict)
    monkeypatch.setattr(ray, "get", lambda values: values)
    monkeypatch.setattr(dataflow, "probe_all", lambda context, tasks: [probe_task(context, task) for task in tasks])
    monkeypatch.setattr(dataflow, "stream", stream)
    source, lake = tmp_path / "source", tmp_path / "lake"

    def caller(function):
        def call(*sources, **settings):
            decoded.clear()
            return function(*(sources or [source]), lake=lake, **QUICK | settings)

        return call

    return SimpleNamespace(source=source, lake=lake, decoded=decoded, run=caller(api.run), extract=caller(api.extract))
