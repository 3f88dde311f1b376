"""docker-compose.yml, as Docker Compose itself reads it."""

import json
import subprocess
from pathlib import Path

import pytest

from ennui.programs import program
from loadtest.harness.gateway import COMPOSE_INSTANCES, DEPLOY, NGINX


def services(**env):
    command = [program("docker-compose", "docker-compose"), "--env-file", "/dev/null", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=DEPLOY.parent, env=env))["services"]


def address(service):
    return service["networks"]["front"]["ipv4_address"]


@pytest.mark.parametrize("routing", ["balance", "split"])
def test_the_gateway_runs_the_tested_configuration_and_is_the_only_trusted_peer(routing):
    stack = services(ENNUI_ROUTING=routing)
    gateway, instances = stack["gateway"], [stack["ennui-a"], stack["ennui-b"]]
    mounted = [Path(volume["source"]) for volume in gateway["volumes"]]
    assert mounted == [DEPLOY / "nginx.conf", DEPLOY / f"{routing}.conf"]
    assert gateway["image"].startswith(NGINX.replace("=", ":"))
    for instance, expected in zip(instances, COMPOSE_INSTANCES, strict=True):
        assert f"{address(instance)}:8000" == expected
        assert f"server {expected}" in mounted[1].read_text()
        assert instance["environment"]["ENNUI_TRUSTED_PROXIES"] == f"{address(gateway)}/32"


def test_only_the_gateway_is_open_to_other_machines_and_there_is_no_default_key():
    stack = services()
    ports = [(name, port.get("host_ip")) for name, service in stack.items() for port in service.get("ports", [])]
    assert sorted(ports) == [("ennui-a", "127.0.0.1"), ("ennui-b", "127.0.0.1"), ("gateway", None)]
    assert not stack["ennui-a"]["environment"].get("ENNUI_ADMIN_KEY")
