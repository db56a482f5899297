"""Each command's output and exit status. Results go to standard output, all else to standard error."""

import json
import re
import socket
import subprocess
from types import SimpleNamespace

import pytest

from devtools import ROOT
from devtools.ports import free_ports
from tests.e2e.support.user import User

from .command import tenantry

POLICY = """\
[cluster.main]
bootstrap = ["127.0.0.1:{kafka}"]

[[listener]]
bind = "127.0.0.1:{port}"

[namespace."beta/eu"]

[[client]]
name = "app"
vertical = "prod"
tenant = "acme"
aliases = ["svc.app"]
grants = {{ "beta/eu" = ["consume"] }}
"""


@pytest.fixture
def port():
    return free_ports(12)


@pytest.fixture
def policy(tmp_path, port):
    """A policy whose cluster is a loopback port on which nothing listens."""
    path = tmp_path / "policy.toml"
    path.write_text(POLICY.format(port=port, kafka=port + 11))
    return path


def explain(policy, *args, login="app-prod-acme"):
    return tenantry("explain", "--config", policy, "--as", login, *args)


def test_check_needs_no_kafka(policy):
    result = tenantry("check", "--config", policy)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == f"{policy} is valid: 1 cluster, 1 listener, 2 namespaces, 1 client\n"


def test_a_warning_does_not_fail_the_check(policy):
    policy.write_text(policy.read_text() + 'tokens = [{ plain = "x", expires = 2001-01-01 }]\n')
    result = tenantry("check", "--config", policy)
    assert result.returncode == 0
    assert result.stderr.startswith(f"warning: {policy}:15:36: this token has expired")


@pytest.mark.parametrize("command", [["check"], ["check", "--cluster"], ["serve"], ["explain", "--as", "a", "b"]])
def test_a_bad_policy_gives_every_fault_and_status_2(policy, command):
    policy.write_text(policy.read_text() + 'rigths = []\ntokens = ["hunter2"]\n')
    result = tenantry(*command, "--config", policy.name, cwd=policy.parent)
    assert (result.returncode, result.stdout) == (2, "")
    first, second = result.stderr.splitlines()
    assert first == 'policy.toml:15:1: unknown key "rigths" in client "app"; did you mean "rights"?'
    assert second.startswith("policy.toml:16:11: this is not a verifier")
    assert "hunter2" not in second


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "Usage"),
        (["token"], "new"),
        (["sevre"], "sevre"),
        (["serve"], "--config"),
        (["serve", "--config", "x", "--log-level", "loud"], "loud"),
        (["check", "--config", "/missing/policy.toml"], "No such file"),
        (["explain", "--config", "x", "orders"], "--as"),
        (["token", "new"], "LOGIN"),
        (["token", "new", "billing"], "name-vertical-tenant"),
        (["token", "new", "a b-prod-acme"], "name-vertical-tenant"),
    ],
)
def test_bad_usage_gives_status_2(args, cause):
    result = tenantry(*args)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_explain_gives_json(policy):
    own = explain(policy, "--json", "acme.prod.orders", login="svc.app")
    assert (own.returncode, own.stderr) == (0, "")
    assert json.loads(own.stdout) == {
        "namespace": "acme/prod",
        "topic": "orders",
        "cluster_name": "acme.prod.orders",
        "listed_as": "orders",
        "rights": ["produce", "consume", "manage"],
    }
    granted = json.loads(explain(policy, "--json", "beta/eu/rates").stdout)
    assert (granted["listed_as"], granted["rights"]) == (None, ["consume"])


def test_explain_gives_text(policy):
    assert explain(policy, "beta/eu/rates").stdout.splitlines() == [
        "namespace     beta/eu",
        "topic         rates",
        "cluster_name  beta.eu.rates",
        "listed_as     (not listed)",
        "rights        consume",
    ]


@pytest.mark.parametrize(
    ("login", "name", "error", "reason"),
    [
        ("app-prod-acme", "", "INVALID_TOPIC_EXCEPTION", "empty"),
        ("app-prod-acme", b"\xff\n", "INVALID_TOPIC_EXCEPTION", "characters"),
        ("app-prod-acme", "db.public.users", "TOPIC_AUTHORIZATION_FAILED", "local_names"),
        (b"nobody\xff", "orders", "SASL_AUTHENTICATION_FAILED", "nobody"),
    ],
)
def test_explain_gives_a_refusal_and_status_1(policy, login, name, error, reason):
    result = explain(policy, "--json", name, login=login)
    answer = json.loads(result.stdout)
    assert (result.returncode, list(answer), answer["error"]) == (1, ["error", "reason"], error)
    assert reason in answer["reason"]


def test_a_new_token_logs_in_by_its_verifier(start_proxy, acme):
    token, verifier = tenantry("token", "new", acme.login).stdout.splitlines()
    assert token not in verifier + tenantry("token", "new", acme.login).stdout
    proxy = start_proxy(acme.toml().replace(f'{{ plain = "{acme.token}" }}', f'"{verifier}"'))

    def login_status(password):
        user = User(proxy.bootstrap, SimpleNamespace(login=acme.login, token=password))
        return user.kcat("-L", "-m", "10" if password == token else "1", check=False)

    assert login_status(token).returncode == 0
    assert "SASL authentication error" in login_status(verifier).stderr


def test_serve_logs_the_policys_warnings(start_proxy, acme, port):
    expired = acme.toml().replace(" }]", ", expires = 2001-01-01 }]")
    assert "this token has expired" in start_proxy(expired, bootstrap=f"127.0.0.1:{port}").log()


def test_serve_fails_on_a_port_in_use(policy, port):
    with socket.create_server(("127.0.0.1", port)):
        result = tenantry("serve", "--config", policy)
    assert (result.returncode, result.stdout) == (1, "")
    assert str(port) in result.stderr


def test_check_cluster_fails_when_kafka_is_unreachable(policy):
    result = tenantry("check", "--config", policy, "--cluster")
    assert result.returncode == 1
    assert 'cannot survey cluster "main"' in result.stderr


def test_the_reference_names_every_key_that_a_fault_offers(policy):
    """An unknown key in each table draws out the list of the keys that it takes."""
    odd = "zzzzzzzz = 1"
    policy.write_text(
        f"{odd}\n"
        + "".join(f"[{name}]\n{odd}\n" for name in ("server", "limits", "audit", "oauth", "admin", "state", "unowned"))
        + f"[listing]\n{odd}\n[defaults]\n{odd}\nontology_prefixes.{odd}\n[[operator]]\n{odd}\n"
        + f"[cluster.a]\n{odd}\ntls.{odd}\nsasl.{odd}\n[[listener]]\n{odd}\ntls.{odd}\n"
        + f"[namespace.'a/b']\n{odd}\nadopt.{odd}\nquota.{odd}\ntopic_settings.x.{odd}\nontology.x.{odd}\n"
        + f"[[client]]\n{odd}\ntokens.{odd}\n"
    )
    lists = re.findall(r"the keys here are (.*)", tenantry("check", "--config", policy).stderr)
    assert len(lists) == policy.read_text().count(odd)
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", (ROOT / "docs/policy.md").read_text()))))
    assert set(re.findall(r"\w+", " ".join(lists))) - documented == set()


def test_the_reference_names_every_command_and_option():
    reference = (ROOT / "docs/commands.md").read_text()
    paths = re.findall(r"^    '([^']+)'\) found", tenantry("completion", "bash").stdout, re.MULTILINE)
    assert "topic peek --limit" in paths
    for path in paths:
        command, _, option = path.partition(" --")
        assert re.search(rf"`{command}\b", reference), command
        assert not option or re.search(rf"--{option}(?![\w-])", reference), path


@pytest.mark.parametrize(
    ("typed", "offers"),
    [
        ("to", "topic token top"),
        ("topic p", "peek"),
        ("topic peek a/b/c --json --from", "--from-offset --from-time"),
        ("topic peek --encoding ", "auto utf8 base64"),
        ("serve --config ", ""),
        ("completion z", "zsh"),
    ],
)
def test_bash_completes_commands_options_and_values(typed, offers):
    script = tenantry("completion", "bash").stdout
    script += 'COMP_WORDS=(tenantry "$@"); COMP_CWORD=$#; _tenantry; echo "${COMPREPLY[*]}"'
    result = subprocess.run(["bash", "-c", script, "-", *typed.split(" ")], capture_output=True, text=True, timeout=30)
    assert (result.stdout, result.stderr) == (offers + "\n", "")
