"""Who may use the app: whoever has its token, on this machine, from its own pages.

The token begins every path. A cookie would also go to every other server on this machine, whatever its port.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # Any port, since a tunnel may end on another.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # The rest of the policy is in `page.html`.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope))
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app({**scope, "root_path": f"/{self._token}"}, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> str | None:
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return "Sizzle answers only to 127.0.0.1 and localhost."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "Sizzle answers only its own pages."
        if not secrets.compare_digest(path[1:].partition("/")[0].encode(), self._token.encode()):
            return "Open the whole address that `sizzle review` printed. It has a token, which is new at each start."
        return None
