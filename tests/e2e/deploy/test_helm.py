"""The chart: linted, installed on a real API server, and its containers run as a kubelet would run them."""

import json
import re
import shlex
import subprocess

import pytest
import yaml

from devtools import ROOT
from tests.e2e.support.admin import Operator, unique

from .api_server import api_server
from .application import MANUAL, make_limited_account, works_without_a_login
from .release import run
from .test_kubernetes import COMMANDS, operators_files, start_pod
from .validators import from_conda_forge

pytestmark = pytest.mark.full

CHART, SIDECAR_VALUES = ROOT / "deploy/helm/tenantry", ROOT / "deploy/helm/sidecar-values.yaml"
INSTALLS = re.findall(r"^helm install .*", MANUAL.replace("\\\n", ""), re.MULTILINE)


def render(*options):
    text = run(from_conda_forge("helm"), "template", "tenantry", CHART, "--namespace=tenantry", *options)
    return [entry for entry in yaml.safe_load_all(text) if entry]


@pytest.mark.parametrize("options", [[], ["--values", SIDECAR_VALUES]], ids=["gateway", "sidecar"])
def test_helm_lint_finds_nothing(options):
    assert "0 chart(s) failed" in run(from_conda_forge("helm"), "lint", "--strict", CHART, *options)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("gateway.tlsSecret=", "in the clear"),
        ("gateway.kafka.secret=", "gateway.kafka.secret is empty"),
        ("gateway.replica=2", "replica"),
        ("mode=sidecar", "sidecar.containers is empty"),
    ],
)
def test_bad_values_are_refused(setting, cause):
    result = subprocess.run(
        [from_conda_forge("helm"), "template", CHART, "--set", setting], capture_output=True, text=True
    )
    assert result.returncode != 0 and cause in result.stderr


def test_an_api_server_takes_the_manuals_installations_with_no_warning(tmp_path, authority):
    for name, text in operators_files(authority).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "teams.toml").write_text('[[client]]\nname = "billing"\n')
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    with api_server(tmp_path, authority) as env:
        for command in (line for line in COMMANDS if " create " in line):
            run(*command.split(), env=env, cwd=tmp_path)
        strict = "kubectl label --overwrite namespace --all pod-security.kubernetes.io/warn=restricted"
        run(*strict.split(), env=env)
        assert len(INSTALLS) == 2
        for command in INSTALLS:
            result = subprocess.run(shlex.split(command), env=env, cwd=tmp_path, capture_output=True, text=True)
            assert (result.returncode, result.stderr) == (0, "")
        stored = json.loads(run("kubectl", "get", "deploy,cm", "--all-namespaces", "-o", "json", env=env))["items"]
    found = {(item["kind"], item["metadata"]["name"]): item for item in stored}
    assert set(found["ConfigMap", "tenantry-policy"]["data"]) == {"policy.toml", "teams.toml"}
    assert found["Deployment", "billing"]["spec"]["template"]["spec"]["initContainers"][0]["restartPolicy"] == "Always"


def test_the_charts_sidecar_reaches_kafka_through_the_charts_gateway(binary, authority, broker, acme, tmp_path):
    files = operators_files(authority, kafka_password=broker.password)
    (tmp_path / "teams.toml").write_text('[[client]]\nname = "billing"\nvertical = "prod"\ntenant = "acme"\n')
    elsewhere = {"kafka.example.com:9093": broker.access()["bootstrap"], "tenantry.tenantry.svc": "localhost"}
    elsewhere |= {"acme": acme.name, "_tenantry": unique("_tenantry-")}
    gateway = render("--set-file", f"gateway.policies.teams\\.toml={tmp_path}/teams.toml")
    _, ports = start_pod(binary, gateway, files, elsewhere)
    ops = Operator(ports.number(9644), files["ops.token"])
    files["billing.token"] = ops.run("token", "issue", f"billing-prod-{acme.name}").stdout

    elsewhere = {"tenantry.tenantry.svc:9092": f"localhost:{ports.number(9092)}", "acme": acme.name}
    _, sidecar = start_pod(binary, render("--values", SIDECAR_VALUES), files, elsewhere)
    works_without_a_login(sidecar[9092], broker.plaintext, acme)


def test_the_charts_sidecar_with_a_limited_account(binary, authority, broker, acme):
    files = operators_files(authority, billing_password=make_limited_account(broker, acme))
    direct = "sidecar.upstream=kafka,sidecar.bootstrap=kafka.example.com:9093,sidecar.secret=billing-kafka"
    elsewhere = {"kafka.example.com:9093": broker.access()["bootstrap"], "acme": acme.name}
    _, sidecar = start_pod(binary, render("--values", SIDECAR_VALUES, "--set", direct), files, elsewhere)
    works_without_a_login(sidecar[9092], broker.plaintext, acme)
