"""Serving the app on this machine alone."""

import secrets
import socket
from contextlib import suppress

import uvicorn
from threadpoolctl import threadpool_limits

from sizzle.errors import UsageError
from sizzle_pipelines.review.app import app_for
from sizzle_pipelines.review.desk import Desk
from sizzle_pipelines.review.guard import Guard

HOST = "127.0.0.1"


class Server:
    def __init__(self, desk: Desk, port: int = 0) -> None:
        """It listens from now on, so its address can be opened at once. Port 0 is any that is free."""
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            raise UsageError(f"Cannot listen on port {port}: {error.strerror}. Give another, or no --port.") from error
        token = secrets.token_urlsafe(24)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}/{token}/"
        self._desk = desk
        app = Guard(app_for(desk), token)
        # A log of requests would hold the token.
        config = uvicorn.Config(app, access_log=False, log_level="warning", lifespan="off", ws="none")
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Until Ctrl-C or `stop`. Requests that are under way are answered first."""
        try:
            # BLAS threads that wait for work would take cores from the previews and the browser.
            with self._socket, threadpool_limits(1, "blas"), suppress(KeyboardInterrupt):
                self._server.run([self._socket])
        finally:
            self._desk.trainings.stop()

    def stop(self) -> None:
        self._server.should_exit = True
