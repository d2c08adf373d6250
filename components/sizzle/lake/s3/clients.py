"""A boto3 client for a bucket: with the AWS profile that names the bucket, and with requests that every store takes.

The choice of profile lies in AWS's own config file, so each process finds it by itself, and no lake holds any of it.
"""

import base64
import hashlib
import io
import os
import re
from enum import Enum, auto
from typing import Any

import botocore.session
from botocore import UNSIGNED
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.loaders import create_loader

from sizzle.errors import UsageError
from sizzle.lake.storage import without_credentials

BUCKETS_KEY = "sizzle_buckets"
PAYER_VARIABLE = "AWS_REQUEST_PAYER"  # As GDAL names it. Nobody is billed without having agreed.
_LOADER = create_loader()  # Shared, since most of the time to make a client goes on reading S3's description.
_CONFIG = Config(
    retries={"total_max_attempts": 1},
    connect_timeout=10,
    max_pool_connections=32,
    request_checksum_calculation="when_required",  # Google's store, and others, reject boto3's CRC checksums.
    response_checksum_validation="when_required",
)


class Access(Enum):
    """The ways into a bucket, in the order in which they are tried."""

    SIGNED = auto()
    ANONYMOUS = auto()  # For a public bucket.


def profile_for(bucket: str) -> str | None:
    """The AWS profile whose `sizzle_buckets` names the bucket. None stands for the usual AWS settings."""
    profiles = botocore.session.Session().full_config["profiles"]
    found = [name for name, profile in profiles.items() if bucket in _buckets_in(name, profile.get(BUCKETS_KEY, ""))]
    if len(found) > 1:
        raise UsageError(f"The AWS profiles {' and '.join(found)} each have {bucket} in {BUCKETS_KEY}. Keep it in one.")
    return found[0] if found else None


def _buckets_in(profile: str, line: str) -> list[str]:
    words = re.findall(r"""[^\s,;"'“”‘’\[\]]+""", re.sub("#.*", "", str(line)))
    buckets = [re.sub("^s3://", "", word, flags=re.IGNORECASE).rstrip("/") for word in words]
    if any("/" in bucket for bucket in buckets):
        raise UsageError(f"{BUCKETS_KEY} in the AWS profile {profile} takes whole buckets, with no prefix.")
    return buckets


def make_client(profile: str | None, access: Access) -> Any:
    session = botocore.session.Session(profile=profile)
    session.register_component("data_loader", _LOADER)
    place = _place_of_profile(session) if profile else {}
    config = _CONFIG.merge(Config(signature_version=UNSIGNED)) if access is Access.ANONYMOUS else _CONFIG
    try:
        client = session.create_client("s3", config=config, **place)
    except ValueError as error:
        raise UsageError(f"Wrong AWS setting: {without_credentials(str(error))}.") from None
    for operation in ("PutObject", "UploadPart", "DeleteObjects"):
        client.meta.events.register(f"before-sign.s3.{operation}", _use_md5)
    if access is Access.SIGNED and os.environ.get(PAYER_VARIABLE, "").lower() == "requester":
        client.meta.events.register("before-sign.s3", _agree_to_pay)
    return client


def _place_of_profile(session: botocore.session.Session) -> dict[str, str | None]:
    """A profile's own endpoint and region. boto3 would prefer AWS's variables, which describe another store."""
    if any(name.startswith("AWS_ENDPOINT_URL") for name in os.environ):
        session.set_config_variable("ignore_configured_endpoint_urls", True)
    profile = session.get_scoped_config()
    of_s3 = session.full_config.get("services", {}).get(profile.get("services"), {}).get("s3", {})
    endpoint = of_s3.get("endpoint_url") or profile.get("endpoint_url") or None
    return {"endpoint_url": endpoint, "region_name": profile.get("region") or "us-east-1"}


def _use_md5(request: AWSRequest, **_: object) -> None:
    """The one checksum that every store verifies. A bulk delete needs one, and so does a bucket with Object Lock."""
    body = io.BytesIO(request.data) if isinstance(request.data, bytes) else request.data
    start, md5 = body.tell(), hashlib.md5(usedforsecurity=False)
    while chunk := body.read(1 << 20):
        md5.update(chunk)
    body.seek(start)
    for name in ("x-amz-checksum-crc32", "x-amz-sdk-checksum-algorithm", "Content-MD5"):
        del request.headers[name]
    request.headers["Content-MD5"] = base64.b64encode(md5.digest()).decode()


def _agree_to_pay(request: AWSRequest, **_: object) -> None:
    request.headers["x-amz-request-payer"] = "requester"
