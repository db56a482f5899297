"""The proxy's own logins to a broker that checks Keycloak's tokens on one port, and MSK's IAM tokens on another."""

import os
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from botocore.credentials import CredentialProvider, Credentials

from devtools import kafka
from devtools.ports import free_ports
from devtools.proxy import Proxy
from tests.e2e.doctor.doctor import examine
from tests.e2e.support.admin import Deployment
from tests.e2e.support.waiting import at_once, wait_for
from tests.e2e.wire import errors
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import Session

from . import aws
from .realm import PROXY_SECRET, PROXY_TOKEN_SECONDS, token_endpoint

# The first test may wait for Keycloak.
pytestmark = pytest.mark.timeout(600)

CHECKERS = {"oauth": "LogicalCluster", "iam": "IamChecker"}
REGION = "eu-west-1"
IAM = f'sasl = {{ mechanism = "AWS_MSK_IAM", region = "{REGION}" }}'


@pytest.fixture(scope="module")
def broker(tmp_path_factory, issuer):
    directory = tmp_path_factory.mktemp("managed")
    sources = [Path(__file__).with_name(f"{name}.java") for name in CHECKERS.values()]
    subprocess.run(["javac", "-proc:none", "-cp", kafka.clients_jar(), "-d", directory, *sources], check=True)
    addresses = {name: f"127.0.0.1:{free_ports()}" for name in CHECKERS}
    keys = f"{issuer}/protocol/openid-connect/certs"
    module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"

    def configure(_, settings):
        for name, checker in CHECKERS.items():
            for key in ("listeners", "advertised.listeners"):
                settings[key] += f",{name.upper()}://{addresses[name]}"
            settings["listener.security.protocol.map"] += f",{name.upper()}:SASL_PLAINTEXT"
            settings[f"listener.name.{name}.sasl.enabled.mechanisms"] = "OAUTHBEARER"
            own = f"listener.name.{name}.oauthbearer"
            settings[f"{own}.sasl.jaas.config"] = f'{module} required unsecuredLoginStringClaim_sub="broker";'
            settings[f"{own}.sasl.server.callback.handler.class"] = checker
        settings["sasl.oauthbearer.jwks.endpoint.url"] = keys
        settings["sasl.oauthbearer.expected.audience"] = "kafka"
        settings["sasl.oauthbearer.expected.issuer"] = issuer
        settings["sasl.oauthbearer.clock.skew.seconds"] = 0
        settings["connections.max.reauth.ms"] = 600_000

    options = [*kafka.CHEAP_JVM, f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys}"]
    with kafka.Cluster(directory, configure=configure, jvm_options=options, plugins=directory) as cluster:
        yield SimpleNamespace(**addresses, log=lambda: cluster.log_of(1))


def client_credentials(issuer, secret=PROXY_SECRET, logical_cluster="lkc-1"):
    return (
        f'sasl = {{ mechanism = "OAUTHBEARER", token_url = "{token_endpoint(issuer)}", client_id = "proxy", '
        f'client_secret = {{ plain = "{secret}" }}, scope = "email", extensions.logicalCluster = "{logical_cluster}" }}'
    )


def test_client_credentials_are_renewed_under_open_connections(broker, issuer, opened, tmp_path, acme):
    site = opened(Deployment(tmp_path, broker.oauth, acme.toml(), cluster=client_credentials(issuer)))
    session = opened(Session(site.proxy.bootstrap, acme.login, acme.token))
    topic = session.create("orders")
    first_token_gone = time.monotonic() + PROXY_TOKEN_SECONDS + 1
    while time.monotonic() < first_token_gone:
        session.write(topic, b"on the same connection")
        time.sleep(0.2)
    # The state's reader and writer are librdkafka clients.
    assert site.user(site.new_client(acme.name, name="late")).topics() == {"orders"}
    assert PROXY_SECRET not in site.proxy.log()


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"secret": "wrong"}, "token_url: HTTP status 401"), ({"logical_cluster": "lkc-2"}, "logicalCluster")],
)
def test_doctor_says_why_a_login_fails(broker, issuer, tmp_path, acme, change, cause):
    assert cause in examine(Proxy(tmp_path, broker.oauth, acme.toml(), cluster=client_credentials(issuer, **change)), 1)


@pytest.fixture(autouse=True)
def cloud(monkeypatch, tmp_path):
    """Every source of credentials that the proxy could try is the test's own."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with aws.stand_in() as server:
        for name in ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_ENDPOINT_URL_STS"):
            monkeypatch.setenv(name, server.url)
        for name, file in (("AWS_SHARED_CREDENTIALS_FILE", "credentials"), ("AWS_CONFIG_FILE", "config")):
            monkeypatch.setenv(name, str(tmp_path / file))
        yield server


def keys_for(key):
    return {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": aws.secret_of(key)}


@pytest.mark.parametrize(
    ("key", "secret", "session", "region", "is_accepted"),
    [
        ("AKIASIGNER", aws.secret_of("AKIASIGNER"), None, REGION, True),
        ("ASIASIGNER", aws.secret_of("ASIASIGNER"), aws.session_of("ASIASIGNER"), REGION, True),
        ("ASIASIGNER", aws.secret_of("ASIASIGNER"), None, REGION, False),
        ("AKIASIGNER", "wrong", None, REGION, False),
        ("AKIASIGNER", aws.secret_of("AKIASIGNER"), None, "us-east-1", False),
    ],
)
def test_the_checker_agrees_with_the_signer_of_aws(broker, key, secret, session, region, is_accepted):
    class Given(CredentialProvider):
        def load(self):
            return Credentials(key, secret, session)

    token, _ = MSKAuthTokenProvider.generate_auth_token_from_credentials_provider(region, Given())
    with Client(broker.iam) as client:
        client.call("SaslHandshake", 1, Mechanism="OAUTHBEARER")
        reply = client.call("SaslAuthenticate", 1, AuthBytes=f"n,,\x01auth=Bearer {token}\x01\x01".encode())
    assert ((reply["ErrorCode"], reply["AuthBytes"]) == (errors.NONE, b"")) == is_accepted


def test_each_source_of_credentials_comes_before_the_next(broker, cloud, tmp_path, acme):
    (tmp_path / "token").write_text("pod\n")
    profile = f"aws_access_key_id = AKIAPROFILE\r\naws_secret_access_key={aws.secret_of('AKIAPROFILE')}\r\n"
    (tmp_path / "credentials").write_text(f"# saved on Windows\r\n[kafka]\r\n{profile}", "utf-8-sig")
    sources = {
        "ASIAINSTANCE": {},
        "ASIACONTAINER": {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{cloud.url}/container",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(tmp_path / "token"),
        },
        "AKIAPROFILE": {"AWS_PROFILE": "kafka"},
        "ASIAWEB": {
            "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token"),
            "AWS_ROLE_ARN": "arn:aws:iam::1:role/proxy",
        },
        "AKIAVARIABLES": keys_for("AKIAVARIABLES"),
    }
    environment = {}
    for key, variables in sources.items():
        environment |= variables
        with (
            Proxy(tmp_path / key, broker.iam, acme.toml(), cluster=IAM, env=environment) as proxy,
            Session(proxy.bootstrap, acme.login, acme.token) as session,
        ):
            assert session.listing() == []
        assert f"IAM accepted {key}\n" in broker.log(), proxy.log()


def test_a_source_that_fails_is_not_passed_over(broker, monkeypatch, tmp_path, acme):
    monkeypatch.setenv("AWS_PROFILE", "absent")
    assert "AWS credentials from the profile" in examine(Proxy(tmp_path, broker.iam, acme.toml(), cluster=IAM), 1)


def test_a_roles_next_credentials_serve_the_state_too(broker, cloud, opened, tmp_path, acme):
    cloud.lifetime = 3
    site = opened(Deployment(tmp_path, broker.iam, cluster=IAM))
    client = site.new_client(acme.name)
    cloud.suffix = "NEXT"
    wait_for(lambda: site.user(client).topics() == set() and "IAM accepted ASIAINSTANCENEXT" in broker.log())


def test_a_burst_beyond_the_brokers_limit_queues_and_none_fails(broker, opened, tmp_path, acme):
    proxy = opened(Proxy(tmp_path, broker.iam, acme.toml(), cluster=IAM, env=keys_for("AKIALIMITED")))

    def ask(_):
        with Client(proxy.bootstrap, acme.login, acme.token, timeout=90) as client:
            return len(client.call("Metadata", 12, Topics=[])["Brokers"])

    assert at_once(ask, range(30)) == [1] * 30
    assert "IAM refused: Too many connects" in broker.log()
