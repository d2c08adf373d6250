import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sizzle_pipelines.orchestration import alert


@pytest.fixture
def hook(monkeypatch):
    """A webhook that SIZZLE_ALERT_URL names. It gives its `answers` in turn, and then 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.received.append((self.path, self.headers["Authorization"], body))
            self.send_response(server.answers.pop(0) if server.answers else 200, f"at {self.path}")
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.answers = [], []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("SIZZLE_ALERT_URL", f"http://sam:p%40ss@127.0.0.1:{server.server_port}/T0-secret?k=1\n")
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(alert, "WAITS_S", (0, 0))
        yield server
        server.shutdown()
