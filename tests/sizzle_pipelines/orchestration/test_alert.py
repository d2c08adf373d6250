"""The failure alert, against a hook on loopback."""

import logging
import traceback

import dagster as dg
import pytest

from sizzle.errors import SizzleError, UsageError
from sizzle_pipelines.orchestration.definitions import build_definitions
from sizzle_pipelines.orchestration.deployment import Deployment

NAME = '<!channel> @here "a\\b" {x}'
SECRET = "T0-secret"  # The path of the fixture `hook`.


@pytest.fixture
def send_alert(hook, tmp_path):
    """Calls the sensor as the daemon does, for a run that has really failed."""
    definitions = build_definitions(
        Deployment([str(tmp_path / NAME)], str(tmp_path / "lake"), retries=1, retry_delay_s=0)
    )
    with dg.DagsterInstance.ephemeral() as instance:
        result = definitions.resolve_job_def("nightly").execute_in_process(instance=instance, raise_on_error=False)
        assert SECRET not in repr(instance.all_logs(result.run_id))
        context = dg.build_run_status_sensor_context(
            "failure_alert", result.get_run_failure_event(), instance, result.dagster_run
        )
        (sensor,) = definitions.sensors
        assert sensor.default_status == dg.DefaultSensorStatus.RUNNING
        yield lambda: sensor(context.for_run_failure())


def test_a_failed_run_reaches_a_hook_that_stumbles_and_names_stay_text(hook, send_alert, tmp_path):
    hook.answers = [503]
    send_alert()
    first, (path, login, message) = hook.received
    assert (first[2], path, login) == (message, f"/{SECRET}?k=1", "Basic c2FtOnBAc3M=")
    assert (message["job"], message["lake"]) == ("nightly", str(tmp_path / "lake"))
    assert message["error"] == f"The source {tmp_path / NAME} does not exist."
    assert "channel" not in message["text"] and message["blocks"][0]["text"]["type"] == "plain_text"


def test_an_alert_that_is_not_delivered_is_an_error_without_the_address(hook, send_alert, caplog):
    def trouble():
        with pytest.raises(SizzleError) as raised, caplog.at_level(logging.DEBUG):
            send_alert()
        told = "".join(traceback.format_exception(raised.value)) + caplog.text
        assert SECRET not in told and "127.0.0.1" not in told and not raised.value.__context__
        return str(raised.value)

    hook.answers = [302, 302]
    assert "answered 302" in trouble()
    hook.shutdown()
    hook.server_close()
    assert "ConnectionRefusedError" in trouble()


@pytest.mark.parametrize(
    "address", [f"hooks/{SECRET}", f"file:///{SECRET}", f"http://127.0.0.1:{SECRET}/", f"http://127.0.0.1/a {SECRET}"]
)
def test_a_wrong_address_is_refused_at_the_start_and_not_repeated(monkeypatch, address):
    monkeypatch.setenv("SIZZLE_ALERT_URL", address)
    with pytest.raises(UsageError, match="SIZZLE_ALERT_URL") as raised:
        build_definitions(Deployment(["videos"], "lake"))
    assert SECRET not in str(raised.value) and not raised.value.__context__


def test_without_a_hook_there_is_no_sensor(monkeypatch):
    monkeypatch.delenv("SIZZLE_ALERT_URL", raising=False)
    assert not build_definitions(Deployment(["videos"], "lake")).sensors
