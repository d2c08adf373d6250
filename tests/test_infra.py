"""The files in infra/ against the commands and settings that exist. `infra/check` holds them against their schemas."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from sizzle_pipelines.cli.main import parse
from sizzle_pipelines.orchestration.__main__ import build_parser as build_launcher_parser
from sizzle_pipelines.settings.layers import load_settings

INFRA = Path(__file__).parents[1] / "infra"


def read(name):
    return yaml.safe_load((INFRA / name).read_bytes())


SERVICES = read("compose.yaml")["services"]
RAY_JOB = read("kubernetes/kuberay/raycronjob.yaml")["spec"]["jobTemplate"]
POD = read("kubernetes/pod/cronjob.yaml")["spec"]["jobTemplate"]["spec"]["template"]["spec"]
CRON_COMMANDS = re.findall(r"sizzle \w+ (?:s3:|--)[^>&;)]+", (INFRA / "cron/sizzle.cron").read_text())


def test_the_scheduled_commands_are_ones_that_sizzle_takes():
    lines = [*map(shlex.split, [RAY_JOB["entrypoint"], *CRON_COMMANDS]), POD["containers"][0]["args"]]
    assert [line[1] for line in lines] == ["run", "run", "status", "train", "score", "run"]
    assert {parse(line[1:]).lake for line in lines} == {"s3://lake"}
    launcher_line = SERVICES["dagster"]["command"][-1].partition("sizzle_pipelines.orchestration")[2]
    assert build_launcher_parser().parse_args(shlex.split(launcher_line)).lake == "s3://lake"


def test_the_settings_file_and_the_variables_of_kubernetes_agree(monkeypatch):
    from_file = load_settings({}, INFRA / "sizzle.toml")
    for name, value in read("kubernetes/base/settings.yaml")["data"].items():
        monkeypatch.setenv(name, value)
    assert load_settings({}) == from_file


def test_kuberay_is_told_the_version_of_ray_that_the_image_has():
    assert f"ray=={RAY_JOB['rayClusterSpec']['rayVersion']}" in (INFRA.parent / "constraints.txt").read_text().split()


def test_compose_publishes_ports_on_loopback_alone():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


@pytest.mark.parametrize("service", ["s3", "dagster", "ray-worker"])
def test_compose_has_no_password_of_its_own(service):
    secrets = [v for name, v in SERVICES[service]["environment"].items() if re.search("PASSWORD|SECRET|TOKEN", name)]
    assert secrets
    assert all(re.fullmatch(r"\$\{\w+:\?.*\}", value) for value in secrets)
