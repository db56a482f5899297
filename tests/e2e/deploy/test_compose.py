"""The Compose file: its own validator, and its proxy and sample client run without an engine."""

import json
import os
import re
import secrets
import shlex
import signal

import pytest
import yaml

from devtools import ROOT, kafka
from devtools.ports import free_ports
from devtools.process import Server
from devtools.proxy import wait_until_ready
from tests.e2e.schemas.registry import Caller
from tests.e2e.support.admin import Login, Operator, unique
from tests.e2e.support.user import TOOLS, User
from tests.e2e.support.waiting import wait_for

from .release import run
from .runtimes import Ports
from .validators import from_conda_forge

FOLDER = ROOT / "deploy/compose"
TEXT = (FOLDER / "compose.yaml").read_text()
DOT_ENV = {name: secrets.token_hex(16) for name in re.findall(r"\$\{(\w+)", TEXT)}
SERVICES = yaml.safe_load(re.sub(r"\$\{(\w+).*\}", lambda found: f'"{DOT_ENV[found[1]]}"', TEXT))["services"]


def start_proxy_service(runtime, bootstrap, tenant):
    service = SERVICES["tenantry"]
    names = {'["kafka:9092"]': json.dumps(bootstrap.split(",")), '"tenantry"': '"127.0.0.1"'}
    registry = f"127.0.0.1:{free_ports()}"  # where nothing listens
    ports = Ports(names | {"acme": tenant.name, "_tenantry": unique("_tenantry-"), "registry:8080": registry})
    source, target, _ = service["volumes"][0].split(":")
    files = {f"{target}/{path.name}": ports.apply(path.read_text()) for path in (FOLDER / source).iterdir()}
    proxy = runtime.start(service["command"], service["environment"], files)
    wait_until_ready(proxy)
    return proxy, ports


def test_the_proxy_serves_on_the_ports_that_are_published(runtime, cluster, acme):
    proxy, ports = start_proxy_service(runtime, cluster.bootstrap, acme)
    clients, admin, schemas = (re.match(r"127\.0\.0\.1:(\d+)", mapping)[1] for mapping in SERVICES["tenantry"]["ports"])
    check = SERVICES["tenantry"]["healthcheck"]["test"][1:]
    wait_for(lambda: proxy.execute(*check, "--server", f"http://{ports[admin]}").returncode, 0)
    operator = Operator(ports.number(admin), DOT_ENV["OPS_TOKEN"])
    operator.post("/topics", {"namespace": f"{acme.name}/prod", "name": "orders"})
    billing = User(ports[clients], Login(f"billing-prod-{acme.name}", DOT_ENV["BILLING_TOKEN"]))
    assert Caller(f"http://{ports[schemas]}", billing.tenant).get("/contexts") == ["."]
    billing.kcat("-P", "-t", "orders", input="one\n")
    assert User(cluster.bootstrap).kcat("-C", "-e", "-t", acme.prefix + "orders").stdout == "one\n"


@pytest.mark.full
def test_the_sample_client_reads_what_it_writes_on_a_broker_with_these_settings(binary, tmp_path, acme):
    service = SERVICES["kafka"]
    assert service["image"] == SERVICES["client"]["image"] == f"apache/kafka:{kafka.NEWEST}"

    def configure(_, settings):
        port = int(re.search(r":(\d+)", settings["listeners"])[1])
        ours = {
            name.removeprefix("KAFKA_").lower().replace("_", "."): str(value)
            for name, value in service["environment"].items()
        }
        ours["log.dirs"] = settings["log.dirs"]
        settings.clear()
        for key, value in ours.items():
            value = re.sub(r"\w*:9092", f"127.0.0.1:{port}", value)
            settings[key] = value.replace("localhost:9093", f"127.0.0.1:{port + 1}")

    for name, main_class in TOOLS.items():
        script = tmp_path / f"kafka-{name}.sh"
        script.write_text(
            f'#!/bin/sh\nexec {shlex.join(kafka.tool_command(f"org.apache.kafka.tools.{main_class}"))} "$@"'
        )
        script.chmod(0o755)

    with kafka.Cluster(tmp_path / "kafka", configure=configure) as broker, binary:
        _, ports = start_proxy_service(binary, broker.bootstrap, acme)
        env = SERVICES["client"]["environment"]
        here = {"BOOTSTRAP": ports[env["BOOTSTRAP"].removeprefix("tenantry:")], "KAFKA_BIN": str(tmp_path)}
        env = env | here | {"LOGIN": env["LOGIN"].replace("acme", acme.name), "TMPDIR": str(tmp_path)}
        client = Server("the client", ["setsid", "bash", str(FOLDER / "client.sh")], tmp_path / "client.log", env)
        try:
            client.wait_for_log("order placed at", timeout=240)
            assert User(broker.bootstrap).groups(acme.prefix) == {acme.prefix + "invoicing"}
        finally:
            os.killpg(client.process.pid, signal.SIGKILL)
            client.kill()


@pytest.mark.release
def test_compose_accepts_the_file_and_every_path_in_it_exists():
    command = [from_conda_forge("docker-compose"), "--file", FOLDER / "compose.yaml", "config", "--format=json"]
    services = json.loads(run(*command, env=os.environ | DOT_ENV))["services"]
    assert services["tenantry"]["build"] == {"context": str(ROOT), "dockerfile": "Dockerfile"}
    mounts = [mount for service in services.values() for mount in service.get("volumes", []) if mount["type"] == "bind"]
    assert mounts and [mount for mount in mounts if not os.path.exists(mount["source"])] == []
