import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sizzle.encoders import panns
from sizzle.encoders.weights import WeightsError
from sizzle.errors import UsageError

DATA = bytes(range(256)) * 400


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", str(len(DATA)))
        self.end_headers()
        self.wfile.write({"/broken": DATA[:1000], "/other": DATA[::-1]}.get(self.path, DATA))

    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.setenv("SIZZLE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        sha256 = hashlib.sha256(DATA).hexdigest()
        yield lambda path: replace(panns.WEIGHTS, sha256=sha256, url=f"http://127.0.0.1:{server.server_port}/{path}")
        server.shutdown()


def test_a_download_is_kept(served):
    folder = served("whole").pull()
    assert (folder / panns.WEIGHTS.files[0]).read_bytes() == DATA
    assert served("missing").pull() == folder and served("whole").is_intact(folder)
    (folder / panns.WEIGHTS.files[0]).write_bytes(b"damaged")
    assert not served("whole").is_intact(folder)


@pytest.mark.parametrize(("path", "cause"), [("broken", "broke off"), ("other", "SHA-256"), ("missing", "404")])
def test_a_bad_download_keeps_nothing_and_names_the_ways_out(served, path, cause):
    with pytest.raises(WeightsError, match=f"(?s){cause}.*weights add panns.*--audio-encoder whisper"):
        served(path).pull()
    assert not served(path).find()


def test_other_weights_must_be_asked_for_and_make_another_space(served, tmp_path):
    (tmp_path / "mine.pth").write_bytes(b"mine")
    published = panns.ENCODER.space(3)
    with pytest.raises(UsageError, match="--any-hash"):
        panns.WEIGHTS.add(tmp_path / "mine.pth")
    panns.WEIGHTS.add(tmp_path / "mine.pth", any_hash=True)
    assert panns.ENCODER.space(3) != published
