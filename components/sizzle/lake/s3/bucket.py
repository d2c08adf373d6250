"""Sending requests to a bucket: by the access that it allows, and again while its store is away."""

import logging
import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from botocore import exceptions
from urllib3.exceptions import HTTPError

from sizzle.errors import OutageError, StorageError
from sizzle.lake.s3.clients import Access, make_client, profile_for
from sizzle.lake.s3.refusals import Action, Refusal
from sizzle.lake.storage import without_credentials

log = logging.getLogger(__name__)
T = TypeVar("T")

_PASSING = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError, HTTPError)
_last_access: dict[str, Access] = {}  # By a store's address: what it last allowed, which is then tried first.


class Bucket:
    def __init__(self, store_uri: str, patience_s: float) -> None:
        """Access is learnt for each store apart, since a bucket may be public under one prefix alone."""
        self.name, self._store_uri, self._patience_s = store_uri.split("/")[2], store_uri, patience_s
        self._clients: dict[Access, Any] = {}
        self._making_client = threading.Lock()

    @cached_property
    def _profile(self) -> str | None:
        return profile_for(self.name)

    @property
    def endpoint(self) -> str:
        return without_credentials(self._client(Access.SIGNED).meta.endpoint_url)

    def _client(self, access: Access) -> Any:
        with self._making_client:
            if access not in self._clients:
                self._clients[access] = make_client(self._profile, access)
            return self._clients[access]

    def request(self, action: Action, uri: str, send: Callable[[Any], T]) -> T:
        """What `send(client)` gives. `action` and `uri` say what it does, for errors."""
        deadline, pause_s = time.monotonic() + self._patience_s, 0.1
        while True:
            try:
                return self._by_any_access(action, send)
            except exceptions.ClientError as error:
                if not (refusal := Refusal.of(error)).may_pass:
                    whose = (
                        f"the credentials of the profile {self._profile}" if self._profile else "the AWS credentials"
                    )
                    raise refusal.error(action, uri, whose) from error
                trouble, cause = "kept failing", str(refusal)
            except _PASSING as error:
                trouble, cause = "did not answer", without_credentials(str(error))
                if "CERTIFICATE_VERIFY_FAILED" in cause:
                    raise StorageError(f"Cannot {action} {uri}: {cause}. Name its CA in AWS_CA_BUNDLE.") from error
            except exceptions.NoCredentialsError as error:
                nor = ", and it is not public" if action in ("list", "read") else ""
                raise StorageError(f"Cannot {action} {uri}: no AWS credentials were found{nor}.") from error
            except exceptions.BotoCoreError as error:
                cause = without_credentials(str(error))
                raise StorageError(f"Cannot use {uri}: {cause}. Check the AWS credentials and settings.") from error
            if time.monotonic() > deadline:
                raise OutageError(f"The store of {uri} {trouble} for {self._patience_s:g} s: {cause}")
            if pause_s == 0.8:
                log.warning("The store of %s is not answering; trying for up to %g s.", uri, self._patience_s)
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, 3.0)

    def _by_any_access(self, action: Action, send: Callable[[Any], T]) -> T:
        """Where every way in is refused, the refusal of the ordinary one is raised. Nothing is written anonymously."""
        last = _last_access.get(self._store_uri)
        ways = [access for access in Access if access is not Access.ANONYMOUS or action in ("list", "read")]
        refused: Exception | None = None
        for access in sorted(ways, key=lambda each: each is not last):
            try:
                answer = send(self._client(access))
            except exceptions.NoCredentialsError as error:
                refused = error
            except exceptions.ClientError as error:
                refusal = Refusal.of(error)
                if access is Access.SIGNED:
                    if refusal.status != 403:
                        raise
                    refused = error
                    continue
                # A stranger may be told that a private file does not exist, which must not hide wrong credentials.
                is_believed = access is last or not isinstance(refused, exceptions.ClientError)
                if refusal.may_pass or (refusal.is_about_the_file and is_believed):
                    raise
            else:
                _last_access[self._store_uri] = access
                return answer
        assert refused
        raise refused
