"""Weights are the published ones, arrive over a bad connection, and are checked without being asked."""

import hashlib
import re
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import torch
from huggingface_hub import constants, hf_hub_download
from tests.commands import command

from sizzle.encoders import panns, resnet18, siglip2, whisper, xclip
from sizzle.encoders.runtime import Runtime
from sizzle.encoders.weights import WeightsError
from sizzle.errors import UsageError
from sizzle.text.networks import WHISPERS, WORD_VECTORS

DATA = np.random.default_rng(0).bytes(400_000)
SHA256 = hashlib.sha256(DATA).hexdigest()
NEWER_COMMIT = "f" * 40
ON_THE_HUB = [siglip2.WEIGHTS, xclip.WEIGHTS, resnet18.WEIGHTS, whisper.WEIGHTS, *WHISPERS.values(), WORD_VECTORS]


class Handler(BaseHTTPRequestHandler):
    """A file server, and as much of a model hub as its client needs. `server.troubles` has a mood for each GET."""

    def do_HEAD(self):
        self._start(200, self._content())

    def do_GET(self):
        trouble = self.server.troubles.pop(0) if self.server.troubles else None
        asked = re.match(r"bytes=(\d+)-", self.headers.get("Range", "")) if trouble != "no ranges" else None
        first = int(asked[1]) if asked else 0
        self.server.gets.append((first, self.headers["User-Agent"]))
        content = DATA[::-1] if trouble == "other content" else self._content()
        if isinstance(trouble, int) or first >= len(content):
            return self.send_error(trouble or 416)
        self._start(206 if asked else 200, content[first:])
        self.wfile.write(content[first:][: 150_000 if trouble == "breaks off" else None])

    def _content(self):
        return self.server.main if "/resolve/main/" in self.path else DATA

    def _start(self, status, content):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", (re.findall("/([0-9a-f]{40})/", self.path) or [NEWER_COMMIT])[0])
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Empty caches, and the only server that these tests reach."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.gets, server.troubles, server.main = [], [], DATA
        address = f"http://127.0.0.1:{server.server_port}"
        server.panns = replace(panns.WEIGHTS, sha256=SHA256, url=f"{address}/cnn14")
        monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def tensors(weights):
    return weights.pull() / weights.files[0]


@pytest.mark.parametrize("weights", ON_THE_HUB, ids=lambda weights: weights.name)
def test_a_new_commit_on_the_hub_changes_no_file(server, weights, monkeypatch):
    server.main, weights = b"retrained", replace(weights, sha256=SHA256)
    folder = weights.pull()
    assert all((folder / file).read_bytes() == DATA for file in weights.files)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert weights.pull() == folder


def test_the_same_file_under_another_commit_is_not_fetched_again(server, monkeypatch):
    weights = replace(resnet18.WEIGHTS, sha256=SHA256)
    hf_hub_download(weights.repo, weights.files[0])
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert tensors(weights).read_bytes() == DATA and len(server.gets) == 1


def test_other_tensors_in_the_hubs_cache_are_not_used(server):
    server.main, weights = b"retrained", replace(resnet18.WEIGHTS, sha256=SHA256)
    theirs = hf_hub_download(weights.repo, weights.files[0])
    assert tensors(weights).read_bytes() == DATA
    assert hf_hub_download(weights.repo, weights.files[0], local_files_only=True) == theirs  # It is left alone.


def test_a_damaged_file_in_the_hubs_cache_is_refused_offline_and_fetched_again_online(monkeypatch):
    weights = replace(resnet18.WEIGHTS, sha256=SHA256)
    tensors(weights).write_bytes(DATA[:1000])
    with monkeypatch.context() as patch, pytest.raises(WeightsError, match="weights add resnet18"):
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        weights.pull()
    assert tensors(weights).read_bytes() == DATA


def test_a_cached_file_is_hashed_once(monkeypatch):
    weights, hashed, file_digest = replace(resnet18.WEIGHTS, sha256=SHA256), [], hashlib.file_digest
    hf_hub_download(weights.repo, weights.files[0])
    monkeypatch.setattr(hashlib, "file_digest", lambda file, name: hashed.append(file) or file_digest(file, name))
    assert weights.pull() == replace(weights).pull() and len(hashed) == 1


def test_a_download_names_sizzle_shows_progress_and_is_kept(server, capsys):
    assert tensors(server.panns).read_bytes() == tensors(server.panns).read_bytes() == DATA
    [(_, user_agent)] = server.gets
    assert re.fullmatch(r"sizzle/\d.*", user_agent) and "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("troubles", "resumes"),
    [([503], False), (["breaks off", 429, "breaks off"], True), (["breaks off", "no ranges"], False)],
)
def test_a_download_is_retried_from_where_it_broke_off(server, troubles, resumes):
    server.troubles = list(troubles)
    assert tensors(server.panns).read_bytes() == DATA
    assert (server.gets[-1][0] > 200_000) == resumes


def test_the_next_command_continues_a_download(server, tmp_path):
    server.troubles = ["breaks off", 404]
    with pytest.raises(WeightsError):
        server.panns.pull()
    assert tensors(server.panns).read_bytes() == DATA and server.gets[-1][0] > 100_000
    assert not list(tmp_path.rglob("*.part"))


@pytest.mark.parametrize(("trouble", "cause"), [("other content", "SHA-256"), (404, "404")])
def test_a_bad_download_is_not_kept_and_names_the_ways_out(server, trouble, cause):
    server.troubles = [trouble]
    with pytest.raises(WeightsError, match=f"(?s){cause}.*weights add panns.*--audio-encoder whisper"):
        server.panns.pull()
    assert len(server.gets) == 1 and not server.panns.find()
    assert tensors(server.panns).read_bytes() == DATA


def test_a_damaged_download_is_fetched_again(server):
    tensors(server.panns).write_bytes(b"damaged")
    assert not server.panns.is_intact(server.panns.find())
    assert tensors(server.panns).read_bytes() == DATA


def test_other_weights_must_be_asked_for_make_another_space_and_are_never_swapped(server, tmp_path):
    (tmp_path / "mine.pth").write_bytes(b"mine")
    published = panns.ENCODER.space(3)
    with pytest.raises(UsageError, match="--any-hash"):
        server.panns.add(tmp_path / "mine.pth")
    server.panns.add(tmp_path / "mine.pth", any_hash=True)
    assert panns.ENCODER.space(3) != published
    tensors(server.panns).write_bytes(b"damaged")
    with pytest.raises(WeightsError, match="weights add panns"):
        server.panns.pull()
    assert not server.gets


class Tagger(torch.nn.Module):
    """It gives every sound the same tags."""

    def __init__(self, heard):
        super().__init__()
        self.tags = torch.zeros(527).index_fill(0, torch.tensor(heard), 1)

    def forward(self, samples):
        return samples[:, :4], self.tags + 0 * samples[:, :1]


SPEECH, SINE_WAVE = 0, 501  # By AudioSet's numbering.


def panns_that_hears(server, *tags):
    return replace(panns.ENCODER, weights=server.panns, load=lambda _: Tagger(tags))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_published_panns_is_refused_each_time_if_it_hears_wrongly(server, device):
    for _ in range(2):
        with pytest.raises(WeightsError, match=r"speech has rank.*--audio-encoder whisper"):
            Runtime(device).prepare(panns_that_hears(server, SINE_WAVE))


def test_panns_is_checked_once_and_need_not_know_silence(server, monkeypatch):
    loads, load = [], Runtime.load
    monkeypatch.setattr(Runtime, "load", lambda *given: loads.append(given) or load(*given))
    monkeypatch.setattr(panns, "ENCODER", panns_that_hears(server, SPEECH, SINE_WAVE))
    assert Runtime().prepare(panns.ENCODER) == Runtime().prepare(panns.ENCODER) and len(loads) == 1
    assert "silence" in command("weights", "verify").out


def test_a_users_own_panns_is_checked_only_when_they_ask(server, tmp_path, monkeypatch):
    (tmp_path / "mine.pth").write_bytes(b"fine-tuned")
    server.panns.add(tmp_path / "mine.pth", any_hash=True)
    monkeypatch.setattr(panns, "ENCODER", panns_that_hears(server, SINE_WAVE))
    assert Runtime().prepare(panns.ENCODER).is_dir()
    assert "FAILED" in command("weights", "verify", expect=1).out
