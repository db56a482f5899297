"""Release 0.1.0, built from this repository's history, beside the present one."""

import json
import os
import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

from devtools import ROOT
from devtools.proxy import Proxy, default_binary
from tests.e2e.support.admin import Operator
from tests.e2e.wire import errors
from tests.e2e.wire.session import Session, eventually, new_topic

from .steps import Filed, readiness

# Whichever test comes first waits for the build.
pytestmark = [pytest.mark.full, pytest.mark.timeout(1800)]

COMMIT = "9fdaf0e"


@pytest.fixture(scope="module")
def released():
    if given := os.environ.get("TENANTRY_RELEASED_BIN"):
        return Path(given)
    source = ROOT / ".dev" / "released"
    binary = source / "build" / "tenantry"
    if not binary.exists():
        archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=BytesIO(archive)) as files:
            files.extractall(source)
        options = ["-DCMAKE_BUILD_TYPE=None", "-DBUILD_TESTING=OFF"]
        subprocess.run(["cmake", "-S", source, "-B", binary.parent, *options], check=True)
        subprocess.run(["cmake", "--build", binary.parent, "--parallel", "2"], check=True)
    return binary


def test_it_runs_beside_a_replica_that_keeps_usage(released, deploy, opened, tmp_path, single, tenant):
    """Its catch-all would own any topic of the proxy's that it did not know for one."""
    team = Filed(tenant)
    policy = f'[namespace."{tenant}/prod"]\nprefix = ""\ndotted_names = "local"\n{team.client_toml}'
    site = deploy(policy)
    text = site.proxy.config.read_text()
    old = opened(Proxy(tmp_path / "old", single.bootstrap, text[text.index("[namespace") :], admin="", binary=released))
    site.reload(policy + "[usage]\ninterval_seconds = 1\n")
    eventually(lambda: site.admin.get("/usage")["items"])

    veteran = Operator(old.admin_port, site.admin.token)
    made = [
        operator.post("/clients", {"name": name, "vertical": "prod", "tenant": tenant})["login"]
        for name, operator in (("one", veteran), ("two", site.admin))
    ]
    for operator in (veteran, site.admin):
        eventually(lambda o=operator: {client["login"] for client in o.items("/clients")} >= set(made))
        assert readiness(operator)[0] == 200
    with Session(old.bootstrap, *team.client) as before, Session(site.proxy.bootstrap, *team.client) as after:
        before.write(topic := before.create(f"{tenant}-orders"), b"old")
        after.write(topic, b"new")
        assert before.read(topic) == after.read(topic) == [b"old", b"new"]
        assert [name for name in before.listing() if name.startswith("_tenantry")] == []


def test_its_policy_means_what_it_meant(released, opened, tmp_path, single, tenant):
    """A quota is one namespace's alone, and a namespace with none has no limit."""
    team, free = Filed(tenant), Filed(f"{tenant}free")
    bounds = 'quota = { topics = 1, partitions = 3 }\ntopic_settings."retention.ms" = { max = 1000 }\n'
    policy = f'[namespace."{tenant}/prod"]\n{bounds}{team.client_toml}{free.client_toml}'
    policy += f'grants = {{ "{tenant}/prod" = ["consume"] }}\n'
    wanted = [new_topic("one"), new_topic("wide", 4), new_topic("long", configs={"retention.ms": "1001"})]

    def meaning(name, binary):
        proxy = opened(Proxy(tmp_path / name, single.bootstrap, policy, binary=binary))
        found = []
        for client in (team.client, free.client):
            with Session(proxy.bootstrap, *client) as session:
                replies = [session.home.call("CreateTopics", 7, Topics=[one], ValidateOnly=True) for one in wanted]
                found += map(errors.found_in, replies)
            for topic in ("orders", f"{tenant}.prod.orders"):
                command = [binary, "explain", "--config", proxy.config, "--as", client.login, topic, "--json"]
                answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
                found.append([answer[key] for key in ("namespace", "cluster_name", "listed_as", "rights")])
        return found

    assert meaning("new", default_binary()) == meaning("old", released)
