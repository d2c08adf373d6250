"""Telling a team's webhook of each run that fails.

A hook's address is its password. It is read from the environment only, and no error that may quote it is passed on.
The request is made with urllib, since requests logs each address.
"""

import base64
import json
import os
import time
import urllib.request
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

import dagster as dg

from sizzle.errors import SizzleError, UsageError
from sizzle.lake.storage import without_credentials
from sizzle_pipelines.settings.layers import ALERT_VARIABLE

TIMEOUT_S = 10
WAITS_S = (0, 2, 10)  # Before each try. Dagster gives a sensor a minute, and does not ask twice about one run.
MOST_CHARACTERS = 2000


def build_alerts(lake: str) -> list[dg.SensorDefinition]:
    """No sensor where no hook is named."""
    if not _hook():
        return []

    @dg.run_failure_sensor(default_status=dg.DefaultSensorStatus.RUNNING)
    def failure_alert(context: dg.RunFailureSensorContext) -> None:
        """Posts each failed run to the webhook."""
        errors = [event.step_failure_data.error for event in context.get_step_failure_events()]
        causes = [_cause(error) for error in errors if error]
        cause = "\n".join(causes) or context.failure_event.message or "No cause was given."
        _post(_message(context.dagster_run, lake, without_credentials(cause)[:MOST_CHARACTERS]))

    return [failure_alert]


def _cause(error: Any) -> str:
    """Dagster wraps the step's own error in others, as when its retries have run out."""
    while error.cause and error.cls_name != "Failure":
        error = error.cause
    return (error.message.partition(": ")[2] if error.cls_name == "Failure" else error.message).strip()


def _message(run: dg.DagsterRun, lake: str, cause: str) -> dict[str, object]:
    """Chat services read `text` as markup, so it has none of the users' words. Slack shows `blocks` as they are."""
    text = f"Sizzle's {run.job_name} job failed, in Dagster run {run.run_id}."
    whole = {"type": "plain_text", "text": f"{text}\n{lake}\n{cause}", "emoji": False}
    fields = {"job": run.job_name, "run_id": run.run_id, "lake": lake, "error": cause}
    return {"text": text, "blocks": [{"type": "section", "text": whole}], **fields}


def _hook() -> urllib.request.Request | None:
    if not (address := os.environ.get(ALERT_VARIABLE, "").strip()):
        return None
    try:
        parts = urlsplit(address)
        is_sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or not all("!" <= letter <= "~" for letter in address):
        raise UsageError(f"{ALERT_VARIABLE} must be an http:// or https:// address, in ASCII and with no spaces.")
    login, _, host = parts.netloc.rpartition("@")
    headers = {"Content-Type": "application/json", "User-Agent": "sizzle"}
    if login:
        headers["Authorization"] = f"Basic {base64.b64encode(unquote(login).encode()).decode()}"
    return urllib.request.Request(parts._replace(netloc=host).geturl(), headers=headers, method="POST")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        """It would be followed without the message, and pass for a delivery."""


def _post(message: dict[str, object]) -> None:
    hook = _hook()
    assert hook
    for wait_s in WAITS_S:
        time.sleep(wait_s)
        try:
            urllib.request.build_opener(_NoRedirects).open(hook, json.dumps(message).encode(), TIMEOUT_S).close()
            return
        except HTTPError as error:
            trouble = f"answered {error.code}"
        except (OSError, HTTPException, ValueError) as error:
            trouble = f"could not be reached ({type(getattr(error, 'reason', error)).__name__})"
    raise SizzleError(f"The alert was not delivered: the hook at {ALERT_VARIABLE} {trouble}.")
