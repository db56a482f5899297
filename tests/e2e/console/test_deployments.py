"""The console before proxies as they are really set up: TLS, certificates, JWTs, replicas and a dead broker."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from devtools import kafka
from tests.e2e.security.pki import Authority, Issuer
from tests.e2e.support.admin import Deployment
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import Session, Topic

pytestmark = pytest.mark.full


def test_tls_certificates_and_jwts_on_two_replicas(new_tab, tmp_path, cluster, tenant):
    authority, issuer = Authority(tmp_path), Issuer()
    identity = authority.issue("proxy", "localhost").toml()
    (tmp_path / "jwks.json").write_text(issuer.jwks())
    rule = '[[oauth.rule]]\nclaim = "team"\nmatch = "(.+)"\nhome = "$1/prod"\nrights = ["consume"]'
    options = {
        "listener": f'advertise = "localhost"\ntls = {{ {identity}, client_ca = "{authority.path}" }}',
        "admin": f"tls = {{ {identity} }}",
        "tls": authority.trusting(),
    }
    with Deployment(
        tmp_path, cluster.bootstrap, Issuer.toml(tmp_path / "jwks.json", rule), replicas=2, **options
    ) as site:
        login = site.admin.post("/clients", {"name": "app", "vertical": "prod", "tenant": tenant})["login"]
        site.admin.post("/topics", {"namespace": f"{tenant}/prod", "name": "orders"})
        certificate = authority.issue(login)
        shutil.copy(certificate.path, tmp_path / "client.pem")
        shutil.copy(certificate.key, tmp_path / "client.key")

        tab = new_tab(site.operator(replica=1), ignore_https_errors=True)
        tab.open("clients", login)
        command = tab.main.locator("pre").inner_text()
        assert "security.protocol=SSL" in command and "TOKEN" not in command
        trusting = os.environ | {"SSL_CERT_FILE": str(authority.path)}
        assert b'topic "orders"' in subprocess.check_output(
            ["sh", "-c", command], cwd=tmp_path, env=trusting, timeout=60
        )

        address = f"localhost:{site.proxies[1].port}"
        subprocess.run(["kcat", "-L", "-m", "1", "-b", address], capture_output=True, timeout=60)
        with Client(address, tls=authority.trusting(certificate)) as client:
            client.call("SaslHandshake", 1, Mechanism="OAUTHBEARER")
            bearer = f"n,,\x01auth=Bearer {issuer.token('robot', team=tenant)}\x01\x01"
            assert client.call("SaslAuthenticate", 1, AuthBytes=bearer.encode())["ErrorCode"] == 0
            client.call("Metadata", 9, Topics=[{"Name": "no.such.namespace"}])
        tab.open("refusals")
        expect(tab.rows().first).to_contain_text("robot")
        expect(tab.rows().filter(has_text="Connection failed").first).to_contain_text("TLS")
        tab.open(f"topics/{tenant}/prod/orders/access")
        expect(tab.main).to_contain_text("Clients that an OAuth rule lets in cannot be listed")

        tab.open("clients", login)
        tab.button("New token").click()
        tab.confirm("Issue", {"Label": "from the second replica"})
        expect(tab.dialog.locator("pre")).to_contain_text("security.protocol=SASL_SSL")
        first = new_tab(site.admin, ignore_https_errors=True)
        wait_for(lambda: site.admin.get(f"/clients/{login}")["tokens"], 1)
        first.open("clients", login)
        expect(first.rows("Tokens")).to_contain_text(["from the second replica"])


def test_a_partition_with_no_leader(new_tab, tmp_path, tenant):
    # The proxy's and Kafka's own topics are made while the broker that will stop is not there yet.
    with kafka.Cluster(tmp_path / "kafka") as brokers, Deployment(tmp_path, brokers.bootstrap) as site:
        with Session(site.proxy.bootstrap, *site.new_client(tenant)) as session:
            session.commit("warm-up", session.create("other"))
            brokers.add_broker(2)
            site.direct.create_topic(f"{tenant}.prod.orders", 2, replica_assignment=[[1], [2]])
            session.await_topic("orders")
            session.commit("readers", Topic("orders"), offset=0)
        brokers.stop_broker(2)
        tab = new_tab(site.admin)
        tab.open(f"topics/{tenant}/prod/orders")
        expect(tab.main).to_contain_text("Partition 1 has no leader that answers.")
        tab.follow("Messages")
        expect(tab.main.get_by_role("alert")).to_contain_text("partition 1 has no leader")
        tab.open(f"groups/{tenant}/prod/readers")
        expect(tab.main).to_contain_text(f"No leader answers for partition 1 of {tenant}.prod.orders.")
        expect(tab.fact("Lag")).to_have_text("Unknown")
        tab.button("Reset offsets").click()
        tab.answer("Preview")
        expect(tab.dialog.get_by_role("alert")).to_contain_text("has no leader that answers, so nothing is reset")
