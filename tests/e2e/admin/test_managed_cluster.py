"""The state on a cluster that refuses some topic settings, wants a login, and has brokers 1 and 11."""

import subprocess
from pathlib import Path

import pytest

from devtools import kafka
from devtools.ports import free_ports
from tests.e2e.support.admin import Deployment
from tests.e2e.wire.client import Client
from tests.e2e.wire.relay import Relay
from tests.e2e.wire.session import Session, eventually

from .steps import FILED, TOPIC_RESOURCE

SET_ON_THE_TOPIC = 1
PLAIN = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_old="first" user_new="second";'


@pytest.fixture(scope="module")
def sasl_ports():
    return {broker: free_ports() for broker in (1, 11)}


@pytest.fixture(scope="module")
def managed(tmp_path_factory, sasl_ports):
    directory = tmp_path_factory.mktemp("managed")
    source = Path(__file__).with_name("ManagedCluster.java")
    subprocess.run(["javac", "-cp", kafka.clients_jar(), "-d", directory, source], check=True)

    def configure(broker, settings):
        for key in ("listeners", "advertised.listeners"):
            settings[key] += f",SASL://127.0.0.1:{sasl_ports[broker]}"
        settings["listener.security.protocol.map"] += ",SASL:SASL_PLAINTEXT"
        settings["listener.name.sasl.sasl.enabled.mechanisms"] = "PLAIN"
        settings["listener.name.sasl.plain.sasl.jaas.config"] = PLAIN
        settings["create.topic.policy.class.name"] = "ManagedCluster"

    with kafka.Cluster(directory, broker_ids=list(sasl_ports), configure=configure, plugins=directory) as cluster:
        yield cluster


@pytest.fixture
def deploy(managed, opened, tmp_path):
    """On a state topic that is there already."""

    def start(bootstrap, **options):
        site = Deployment(tmp_path, bootstrap, FILED.toml, **options)
        with Session(managed.bootstrap) as direct:
            direct.create(site.state_topic, configs={"cleanup.policy": "compact"})
        return opened(site)

    return start


def own_settings(cluster, topic):
    wanted = {"ResourceType": TOPIC_RESOURCE, "ResourceName": topic, "ConfigurationKeys": None}
    with Session(cluster.bootstrap) as session:
        (result,) = session.home.call("DescribeConfigs", 4, Resources=[wanted])["Results"]
    return {entry["Name"] for entry in result["Configs"] if entry["ConfigSource"] == SET_ON_THE_TOPIC}


@pytest.mark.parametrize(("suffix", "also"), [("", set()), ("-lenient", {"unclean.leader.election.enable"})])
def test_only_refused_settings_are_left_off_the_state_topic(managed, tmp_path, tenant, suffix, also):
    site = Deployment(tmp_path, managed.bootstrap, FILED.toml)
    topic = site.state_topic + suffix
    site.proxy.config.write_text(site.proxy.config.read_text().replace(site.state_topic, topic))
    with site:
        site.admin.post("/namespaces", {"id": f"{tenant}/prod"})
    kept = {"cleanup.policy", "delete.retention.ms", "max.message.bytes", "min.insync.replicas"}
    assert own_settings(managed, topic) == kept | also


def test_nothing_logs_in_with_the_old_secret_after_a_reload(sasl_ports, opened, deploy, tenant):
    route = opened(Relay(f"127.0.0.1:{sasl_ports[1]}"))
    old, new = 'username = "old", password.plain = "first"', 'username = "new", password.plain = "second"'
    site = deploy(bootstrap=route.bootstrap, cluster=f'sasl = {{ mechanism = "PLAIN", {old} }}')
    site.admin.post("/namespaces", {"id": f"{tenant}/a"})
    site.proxy.config.write_text(site.proxy.config.read_text().replace(old, new))
    site.logs("policy reloaded")
    site.admin.post("/namespaces", {"id": f"{tenant}/b"})

    route.requests.clear()
    route.drop_connections()
    eventually(lambda: site.admin.request("POST", "/rescan", {}).status == 200)
    site.admin.post("/namespaces", {"id": f"{tenant}/c"})
    assert {request.fields["AuthBytes"] for request in route.seen("SaslAuthenticate")} == {b"\0new\0second"}


def test_replicas_agree_on_a_free_port_and_keep_it(managed, deploy):
    site = deploy(bootstrap=managed.bootstrap, replicas=2)

    def slots(proxy):
        with Client(proxy.bootstrap, *FILED.client) as client:
            brokers = client.call("Metadata", 4, Topics=[])["Brokers"]
        return {broker["NodeId"]: proxy.broker_ports.index(broker["Port"]) for broker in brokers}

    for proxy in site.proxies:
        eventually(lambda proxy=proxy: slots(proxy), lambda found: found == {1: 1, 11: 9})
    site.proxy.restart()
    assert slots(site.proxy) == {1: 1, 11: 9}
    with Session(site.proxy.bootstrap, *FILED.client) as session:
        session.home_id = 11
        session.write(orders := session.create("orders"), b"through the agreed port")
        assert session.read(orders) == [b"through the agreed port"]
