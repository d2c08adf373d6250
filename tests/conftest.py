import json
import os
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from tests.servers import S3Server, chosen_kind, free_port
from tests.store_front import StoreFront

import sizzle_pipelines  # noqa: F401 (switches the libraries' telemetry off)

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def test_data():
    """The folder of real videos, features, speech and word ratings."""
    folder = os.environ.get("SIZZLE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SIZZLE_TEST_DATA does not name the folder of real test data")
    return Path(folder)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The AWS variables point at it, and the user's own AWS files are not read."""
    server = S3Server(tmp_path_factory.mktemp("s3"), chosen_kind())
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in server.variables.items():
            patch.setenv(name, value)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, os.devnull)
        server.start()
        yield server
        server.stop()


@pytest.fixture
def s3_bucket(s3_server):
    """The `s3://` address of a new, empty bucket."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    s3_server.client().create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture
def store_front(s3_server):
    with StoreFront(s3_server) as front:
        yield front


@pytest.fixture
def aws_config(s3_server, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_CONFIG_FILE", str(file := tmp_path / "aws-config"))
    return file


@pytest.fixture
def lake_of_profile(s3_bucket, store_front, aws_config, monkeypatch):
    """The address for a lake in a bucket that only its own AWS profile reaches."""
    aws_config.write_text(store_front.as_profile("analytics", s3_bucket))
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    return f"{s3_bucket}/lake"


def pytest_itemcollected(item):
    """Lets `-m s3` choose the tests that use the S3 server."""
    values = getattr(item, "callspec", None) and item.callspec.params.values()
    if "s3_server" in item.fixturenames or any(
        isinstance(one, str) and one in ("s3", "bucket") for one in values or ()
    ):
        item.add_marker("s3")


@dataclass
class Finished:
    exit_code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session")
def sizzle():
    """Runs the command in a process of its own, and requires the exit code `expect` (None for any)."""

    def run(*arguments, expect=0, env=None, timeout=900):
        command = [sys.executable, "-m", "sizzle_pipelines.cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=timeout)
        assert expect in (None, done.returncode), f"exit code {done.returncode}\n{done.stdout}\n{done.stderr}"
        return Finished(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def job(tmp_path, monkeypatch):
    from tests.jobs import in_process_job

    return in_process_job(tmp_path, monkeypatch)


@pytest.fixture
def without_gates(monkeypatch):
    from tests.jobs import skip_gates

    skip_gates(monkeypatch)
