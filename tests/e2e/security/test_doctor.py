"""The doctor on a broker that demands TLS, a login and ACLs."""

import pytest

from devtools.proxy import Proxy
from tests.e2e.doctor.doctor import examine, failures

from .broker import documented_acls, plain_secret

OPTIONS = {"Topic": "--topic '*'", "Group": "--group '*'", "TransactionalId": "--transactional-id '*'"}


def test_the_least_acls_pass_and_each_that_is_missing_is_named(tmp_path, broker, acme):
    policy = acme.toml() + "[state]"
    examine(Proxy(tmp_path, policy=policy, **broker.access()), 0)
    for resource, operation in documented_acls():
        broker.forbid((resource, operation))
        try:
            found = failures(tmp_path, policy=policy, **broker.access("PLAIN"))
        finally:
            broker.allow((resource, operation))
        option = OPTIONS.get(resource, "--cluster")
        assert found[0][1] == f"kafka-acls.sh --add --allow-principal User:tenantry {option} --operation {operation}"
        assert sum("lacks" in fault for fault, _ in found) == 1


def test_a_sidecar_may_have_fewer_rights(tmp_path, broker, acme):
    lacking = [("Cluster", "Describe"), ("Topic", "Delete")]
    broker.forbid(*lacking)
    try:
        report = examine(Proxy(tmp_path, policy=acme.toml(), listener=f'client = "{acme.login}"', **broker.access()), 0)
    finally:
        broker.allow(*lacking)
    assert report.count("warn  the service account lacks") == len(lacking)
    assert f"--topic {acme.prefix} --resource-pattern-type prefixed --operation Delete" in report


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ("password", "correct the username, password or token"),
        ("mechanism", "sasl.mechanism"),
        ("authority", "tls.ca"),
        ("host", "a name that the broker's certificate holds"),
        ("no tls", "set tls on the cluster"),
        ("no sasl", "set sasl on the cluster"),
        ("no certificate", "tls.certificate"),
    ],
)
def test_each_mistake_in_reaching_the_broker_has_its_fix(tmp_path, broker, stranger, acme, mistake, advice):
    right = broker.access()
    tls, sasl = right["cluster"].split("\n")
    wrong = {
        "password": broker.access(secret=plain_secret("not-the-password")),
        "mechanism": {"cluster": broker.access("PLAIN")["cluster"]},
        "authority": {"cluster": f'tls = {{ ca = "{stranger.path}" }}\n{sasl}'},
        "host": {"bootstrap": right["bootstrap"].replace("localhost", "127.0.0.1")},
        "no tls": {"cluster": sasl},
        "no sasl": {"cluster": tls},
        "no certificate": broker.access("CERTIFICATE") | {"cluster": tls},
    }[mistake]
    ((fault, fix),) = failures(tmp_path, policy=acme.toml(), **right | wrong)
    assert advice in fix, fault
    assert broker.password not in fault
    assert "not-the-password" not in fault
