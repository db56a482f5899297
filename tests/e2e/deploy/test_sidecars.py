"""A sidecar with each of its two logins, from the manual's variables and from conf/sidecar.toml."""

import re

import pytest

from devtools import ROOT
from devtools.proxy import wait_until_ready
from tests.e2e.support.admin import unique
from tests.e2e.wire import errors
from tests.e2e.wire.session import Session

from .application import MANUAL, make_limited_account, works_without_a_login
from .runtimes import Ports

FILE = (ROOT / "conf/sidecar.toml").read_text()
TO_GATEWAY, TO_KAFKA = re.findall(r"^TENANTRY_BOOTSTRAP=.*?tenantry serve$", MANUAL, re.MULTILINE | re.DOTALL)
DEFAULT_ADDRESSES = {"TENANTRY_BIND": "127.0.0.1:9092", "TENANTRY_ADMIN_BIND": "127.0.0.1:9644"}


def start_sidecar(runtime, authority, form, upstream, tenant, secret, *, to_gateway):
    ports = Ports({"acme": tenant.name, "kafka.example.com:9093": upstream, "gateway.example.com:9092": upstream})
    # The manual trusts the system's authorities, which OpenSSL lets this variable replace.
    env, files = {"SSL_CERT_FILE": "/etc/tenantry/ca.pem"}, {"/etc/tenantry/ca.pem": authority.path.read_text()}
    if form == "file":
        env |= {"TENANTRY_CONFIG": "/etc/tenantry/policy.toml", "KAFKA_PASSWORD": secret}
        files[env["TENANTRY_CONFIG"]] = ports.apply(re.sub(r"(?m)^#(?=\S)", "", FILE) if to_gateway else FILE)
    else:
        line = re.sub(r'"\$\w+"', secret, TO_GATEWAY if to_gateway else TO_KAFKA)
        variables = dict(re.findall(r"(\w+)=(\S+)", line)) | DEFAULT_ADDRESSES
        env |= {name: ports.apply(value) for name, value in variables.items()}
    sidecar = runtime.start([], env, files)
    wait_until_ready(sidecar)
    return sidecar, ports[9092]


def refusal_of(address, topic):
    with Session(address) as session:
        return session.describe(topic)["ErrorCode"]


@pytest.mark.parametrize("form", ["variables", pytest.param("file", marks=pytest.mark.full)])
def test_through_a_gateway(start_proxy, runtime, authority, cluster, acme, beta, form):
    billing = acme.toml(f'grants = {{ "{beta.name}/prod/rates" = ["consume"] }}').replace('"app"', '"billing"')
    tls = f'advertise = "localhost"\ntls = {{ {authority.issue("gateway", "localhost").toml()} }}'
    gateway = start_proxy(billing + beta.toml(), listener=tls)
    upstream = f"localhost:{gateway.port}"
    sidecar, address = start_sidecar(runtime, authority, form, upstream, acme, acme.token, to_gateway=True)
    works_without_a_login(address, cluster.bootstrap, acme)

    with Session(cluster.bootstrap) as direct, Session(address) as application:
        rates, wages = direct.create_all(beta.prefix + "rates", beta.prefix + "wages")
        direct.write(rates, b"1.08")
        assert application.read(rates) == [b"1.08"]
    assert refusal_of(address, wages.name) == errors.TOPIC_AUTHORIZATION_FAILED
    assert acme.token not in sidecar.log()


@pytest.mark.parametrize("form", ["variables", "file"])
def test_to_kafka_with_a_limited_account(runtime, authority, broker, acme, form):
    password = make_limited_account(broker, acme)
    foreign = broker.operator.create(unique("beta") + ".prod.wages").name
    upstream = broker.access()["bootstrap"]
    sidecar, address = start_sidecar(runtime, authority, form, upstream, acme, password, to_gateway=False)
    works_without_a_login(address, broker.plaintext, acme)
    assert refusal_of(address, foreign) == errors.TOPIC_AUTHORIZATION_FAILED
    assert password not in sidecar.log()

    # A sidecar that maps nothing shows what the pod's secret is worth on the broker itself.
    _, unmapped = start_sidecar(runtime, authority, "variables", upstream, acme, password, to_gateway=True)
    with Session(unmapped) as session:
        assert session.listing() == [acme.prefix + "orders"]
        assert session.describe(foreign)["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED
        group = session.any.call("FindCoordinator", 3, Key="beta.prod.payroll", KeyType=0)
        assert group["ErrorCode"] == errors.GROUP_AUTHORIZATION_FAILED
