"""What a store's error means. Stores differ in their codes, and share few beyond the HTTP status."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from botocore.exceptions import ClientError

from sizzle.errors import ConflictError, StorageError, UnavailableError
from sizzle.lake.s3.clients import PAYER_VARIABLE

Action = Literal["list", "read", "write", "delete"]
_PERMISSIONS = {"list": "ListBucket", "read": "GetObject", "write": "PutObject", "delete": "DeleteObject"}
_CHANGED = (409, 412, 416)
_BAD_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
# Ceph's QuotaExceeded and Backblaze's "storage cap exceeded" come as 403, and MinIO's quota as 400.
_FULL = re.compile(r"quota|storage ?full|cap exceeded|insufficient ?(storage|capacity)|no space left", re.IGNORECASE)


class UnsupportedError(StorageError):
    """The store does not implement a request, or does not take it in that form."""


@dataclass(frozen=True)
class Refusal:
    status: int
    code: str
    message: str

    @classmethod
    def of(cls, error: ClientError) -> Self:
        said = error.response["Error"]
        return cls(error.response["ResponseMetadata"]["HTTPStatusCode"], said.get("Code", ""), said.get("Message", ""))

    def __str__(self) -> str:
        return f"{self.code}: {self.message.rstrip('.')}" if self.message else self.code

    @property
    def is_unsupported(self) -> bool:
        return self.status in (405, 501) or self.code == "NotImplemented"

    @property
    def is_about_the_file(self) -> bool:
        """It is missing, has changed or is archived, so the request itself was allowed."""
        return self.status in (404, *_CHANGED) or self.code == "InvalidObjectState"

    @property
    def may_pass(self) -> bool:
        """Whether asking again may help."""
        if self.status in (408, 429) or self.code in ("RequestTimeout", "SlowDown"):
            return True
        return self.status >= 500 and not self.is_unsupported and not self._says_full

    @property
    def _says_full(self) -> bool:
        return self.status == 507 or bool(_FULL.search(re.sub(r"\S*/\S*", "", str(self))))  # A path may hold any word.

    def error(self, action: Action, uri: str, credentials: str) -> Exception:
        """`credentials` names those that were used, as in "the AWS credentials"."""
        cannot = f"Cannot {action} {uri}"
        if self.code == "NoSuchBucket":
            return StorageError(f"The bucket of {uri} does not exist.")
        if self.code == "InvalidObjectState":
            return UnavailableError(f"{uri} is archived. Restore it, and the next run reads it.")
        if self.status == 404:
            return FileNotFoundError(uri)
        if self._says_full and action == "write":
            return StorageError(f"{cannot}: the store is full ({self}). Free some space or raise its quota.")
        if self.code == "RequestTimeTooSkewed":
            return StorageError(f"{cannot}: this machine's clock is too far from the store's. Set it right.")
        if self.code in _BAD_CREDENTIALS:
            return StorageError(f"{cannot}: the store does not accept {credentials} ({self.code}).")
        if self.status in (401, 403):
            check = f"Check that {credentials} allow {_PERMISSIONS[action]} there."
            if action in ("list", "read"):  # The store does not say whether it wants to be paid.
                check += f" If it is a requester-pays bucket, {PAYER_VARIABLE}=requester agrees to its charges."
            return StorageError(f"{cannot}: access was denied ({self}). {check}")
        if self.status in _CHANGED:
            return ConflictError(f"{uri} was changed by someone else.")
        if self.is_unsupported:
            return UnsupportedError(f"{cannot}: the store does not implement that request ({self}).")
        return (UnsupportedError if self.status == 400 else StorageError)(f"{cannot}: the store refused ({self}).")
