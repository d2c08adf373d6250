"""A server on loopback that stands before the tests' S3 server, and makes it behave as some other store does."""

import http.client
import re
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

SECRET = "a-secret-of-the-profile"
_PASSED_ON = ("Range", "If-Match", "If-None-Match", "Content-MD5", "Content-Type")


@dataclass
class Request:
    method: str
    path: str  # With the query.
    headers: Message
    body: bytes

    @property
    def key_id(self):
        """None if it is anonymous."""
        found = re.search("Credential=([^/]+)", self.headers.get("Authorization", ""))
        return found and found[1]


def refusal(status, code, message=""):
    return status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()


class StoreFront(ThreadingHTTPServer):
    """`behaviour(request)` may change a request, or answer it with (status, body). It checks no signature itself."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.behind, self.url = server, f"http://127.0.0.1:{self.server_port}"
        self.behaviour, self.requests = lambda _: None, []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)

    def as_profile(self, name, bucket_uri):
        """Gives the profile's section of an AWS config file, and from now on takes only its key and its bucket."""

        def behaviour(request):
            if request.key_id != name or not request.path.startswith(bucket_uri.removeprefix("s3:/")):
                return refusal(403, "InvalidAccessKeyId")

        self.behaviour = behaviour
        keys = f"aws_access_key_id = {name}\naws_secret_access_key = {SECRET}"
        return f"[profile {name}]\nendpoint_url = {self.url}\n{keys}\nsizzle_buckets = {bucket_uri}\n"

    def pass_on(self, request):
        """Gives the status, body and headers of the answer."""
        variables = self.behind.variables
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        signed = AWSRequest(request.method, variables["AWS_ENDPOINT_URL"] + request.path, headers, request.body)
        keys = Credentials(variables["AWS_ACCESS_KEY_ID"], variables["AWS_SECRET_ACCESS_KEY"])
        S3SigV4Auth(keys, "s3", "us-east-1").add_auth(signed)
        connection = http.client.HTTPConnection("127.0.0.1", self.behind.port)
        try:
            connection.request(request.method, request.path, request.body, dict(signed.headers))
            answer = connection.getresponse()
            return answer.status, answer.read(), *answer.getheaders()
        finally:
            connection.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(request := Request(self.command, self.path, self.headers, body))
        status, body, *given = self.server.behaviour(request) or self.server.pass_on(request)
        headers = {name.lower(): value for name, value in given if name.lower() != "transfer-encoding"}
        self.send_response_only(status)
        for name, value in ({"date": self.date_time_string(), "content-length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer
