"""Passwords and tokens cross no network in the clear unless the policy says so, and an export holds none."""

import re
import socket
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from devtools import ROOT
from devtools.ports import free_ports
from devtools.proxy import Proxy, default_binary, serve
from tests.e2e.support.admin import Operator
from tests.e2e.support.waiting import wait_for

from .command import tenantry

CLUSTER = '[cluster.main]\nbootstrap = ["kafka.test:9092"]\n'
CLIENT = '[[client]]\nname = "app"\ntokens = [{ plain = "app-token" }]\n'
OPERATOR = '[[operator]]\nname = "ops"\nrole = "admin"\ntokens = [{ plain = "ops-token" }]\n'
LISTENER = '[[listener]]\nbind = "127.0.0.1:9092"\n'


def check(tmp_path, text, env=None):
    (tmp_path / "policy.toml").write_text(text)
    return tenantry("check", "--config", tmp_path / "policy.toml", env=env)


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "192.0.2.7", "gateway.test"])
@pytest.mark.parametrize("table", ['[[listener]]\nadvertise = "gateway.test"', f"{LISTENER}{OPERATOR}[admin]"])
def test_a_port_that_takes_tokens_beyond_loopback_needs_tls_or_trust(tmp_path, table, host):
    exposed = f'{CLUSTER}{CLIENT}{table}\nbind = "{host}:9644"\n'
    refused = check(tmp_path, exposed)
    assert (refused.returncode, "trust_network = true" in refused.stderr) == (2, True)
    trusted = check(tmp_path, exposed + "trust_network = true")
    assert (trusted.returncode, trusted.stderr) == (0, "")


def test_an_admin_port_with_no_operators_needs_neither(tmp_path):
    result = check(tmp_path, f'{CLUSTER}{CLIENT}{LISTENER}[admin]\nbind = "0.0.0.0:9644"')
    assert (result.returncode, result.stderr) == (0, "")


def test_a_refused_reload_does_not_make_an_exposed_port_take_tokens(tmp_path, single):
    """The address is loopback to the kernel, but not to the policy's check."""
    port, config = free_ports(), tmp_path / "policy.toml"
    policy = f'[cluster.main]\nbootstrap = "{single.bootstrap}"\n[[listener]]\nbind = "127.0.0.1:{free_ports(11)}"\n'
    policy += f'{CLIENT}[admin]\nbind = "[::ffff:127.0.0.1]:{port}"\n'
    config.write_text(policy)
    server, ops = serve(default_binary(), config, tmp_path / "proxy.log"), Operator(port, "ops-token")
    try:
        config.write_text(policy + OPERATOR)
        server.wait_for_log("reload refused", timeout=30)
        assert "trust_network" in ops.refused(401, "GET", "/whoami")
        config.write_text(f"{policy}trust_network = true\n{OPERATOR}")
        server.wait_for_log("policy reloaded", timeout=30)
        assert ops.get("/whoami")["name"] == "ops"
    finally:
        server.stop()


def test_a_command_speaks_tls_to_an_address_with_no_scheme_unless_it_is_plainly_loopback():
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(30)

        def first_bytes(host):
            address = f"{host}:{server.getsockname()[1]}"
            pool.submit(tenantry, "client", "list", "--server", address, env={"TENANTRY_TOKEN": "ops-token"})
            with server.accept()[0] as connection:
                return connection.recv(2)

        assert first_bytes("127.0.0.1") == b"GE"
        assert first_bytes("[::ffff:127.0.0.1]") == b"\x16\x03"


def test_the_compose_policy_passes(tmp_path):
    tokens = {name: name.lower() for name in ("OPS_TOKEN", "BILLING_TOKEN", "SHOP_TOKEN")}
    result = check(tmp_path, (ROOT / "deploy/compose/policy/policy.toml").read_text(), tokens)
    assert (result.returncode, result.stderr) == (0, "")


def test_an_export_names_variables_in_place_of_the_clusters_secrets(tmp_path, single):
    others = "".join(
        f'[cluster."{name}"]\nbootstrap = "127.0.0.1:{single.bootstrap.rpartition(":")[2]}"\nsasl = {{ {sasl} }}\n'
        for name, sasl in {
            "a-b": 'mechanism = "PLAIN", username = "u", password = { plain = "hush-1" }',
            "a.b": 'mechanism = "SCRAM-SHA-512", username = "u", password.plain = "hush-2"',
            "c": 'mechanism = "OAUTHBEARER", token = { plain = "hush-3" }',
            "d": 'mechanism = "PLAIN", username = "u", password = { env = "OWN" }',
        }.items()
    )
    policy = f'{others}[defaults]\nclusters = "main"\n{CLIENT}{OPERATOR}'
    env = {"OWN": "hush-4"}
    proxy = Proxy(tmp_path / "proxy", single.bootstrap, policy, listener='cluster = "main"', admin="", env=env)
    proxy.start(wait=False)
    try:
        ops = Operator(proxy.admin_port, "ops-token")
        wait_for(lambda: ops.run("policy", "export", status=None).returncode, 0)
        exported = ops.run("policy", "export").stdout
        pages = [ops.fetch(path).text for path in ("/readyz", "/metrics")] + [ops.request("GET", "/clusters").text]
    finally:
        proxy.stop()
    assert "hush" not in exported + "".join(pages) + proxy.log()
    logins = [cluster["sasl"] for cluster in tomllib.loads(exported)["cluster"].values() if "sasl" in cluster]
    variables = [(sasl.get("password") or sasl["token"])["env"] for sasl in logins]
    listed = re.findall(r"^#   (\w+)$", exported, re.MULTILINE)
    assert listed == ["TENANTRY_CLUSTER_A_B_PASSWORD", "TENANTRY_CLUSTER_A_B_PASSWORD_2", "TENANTRY_CLUSTER_C_TOKEN"]
    assert variables == [*listed, "OWN"]
    assert listed[0] in check(tmp_path, exported, env).stderr
    assert check(tmp_path, exported, dict.fromkeys(variables, "x")).returncode == 0
