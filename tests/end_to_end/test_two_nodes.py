"""Two nodes with a model cache each, which share nothing but the bucket."""

import json

import pytest
from ray.cluster_utils import Cluster
from tests.lakes import QUICK_FLAGS, contents
from tests.media import write_scene
from tests.processes import Started, wait_for

from sizzle.lake.location import open_store
from sizzle_pipelines import api

pytestmark = pytest.mark.soak


@pytest.fixture
def cluster(s3_server, tmp_path, monkeypatch):
    cluster = Cluster()
    for name in ("head", "worker"):
        with monkeypatch.context() as patch:
            patch.setenv("SIZZLE_CACHE", str(tmp_path / name))
            patch.setenv("HF_HUB_CACHE", str(tmp_path / name))
            cluster.add_node(num_cpus=1, **{"include_dashboard": False} if name == "head" else {})
    yield cluster
    cluster.shutdown()


def test_extraction_and_scoring_use_both_nodes_and_survive_losing_one(cluster, sizzle, s3_bucket, tmp_path):
    source, lake = open_store(f"{s3_bucket}/in"), open_store(f"{s3_bucket}/lake")
    for seed in range(12):
        source.write(f"{seed}.mp4", write_scene(tmp_path / "scene.mp4", 40, seed=seed, rate=2))
    flags = ("--ray-address", cluster.address, "--publish-every", 0, "--json")

    def lose_a_node_during(stage, *command):
        before = {entry.path for entry in lake.list("runs")}

        def used_both():
            records = [json.loads(lake.read(entry.path)) for entry in lake.list("runs") if entry.path not in before]
            return any(len(record["pieces_by_node"].get(stage, ())) == 2 for record in records)

        with Started(*command, "--lake", lake.uri, *flags) as run:
            wait_for(lambda: run.poll() is not None or used_both())
            assert run.poll() is None, run.stderr.read()
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
            out, err = run.communicate(timeout=600)
            assert run.returncode == 0, err
        return json.loads(out)

    assert lose_a_node_during("extract", "run", source.uri, *QUICK_FLAGS)["processed"] == 12
    assert any((tmp_path / "worker/models").glob("resnet18*/model.onnx"))
    cluster.add_node(num_cpus=1)
    assert lose_a_node_during("score", "score", "--summary-rates", 2)["processed"] == 12
    tables = contents(lake.uri)
    assert len(tables["clips"]) == 12 * 14 and {row["rate"] for row in tables["summary_segments"]} == {2}


def test_a_source_that_a_node_cannot_see_is_refused_before_work(cluster, sizzle, tmp_path, monkeypatch):
    # Each process sees its own working folder under this path, and the nodes' is not the driver's.
    write_scene(tmp_path / "in/a.mp4", 1)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.path.realpath", lambda path, **_: str(path))
    with pytest.raises(api.UsageError, match="cannot see"):
        api.run(
            "/proc/self/cwd/in",
            lake=tmp_path / "lake",
            ray_address=cluster.address,
            visual_encoder="resnet18",
            audio_encoder="whisper",
        )
