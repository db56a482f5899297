"""Finding the brokers when some are down, silent, or too many for the ports."""

from pathlib import Path

from devtools.ports import free_ports
from tests.e2e.wire import errors
from tests.e2e.wire.client import Client, split_address
from tests.e2e.wire.frames import Closed
from tests.e2e.wire.relay import Server
from tests.e2e.wire.session import eventually


def brokers(address, tenant):
    """The brokers that Metadata gives, or None if the proxy hangs up."""
    try:
        with Client(address, tenant.login, tenant.token) as client:
            return client.call("Metadata", 12, Topics=[])["Brokers"]
    except Closed:
        return None


def test_the_proxy_starts_while_kafka_is_down(start_proxy, start_relay, log_in, acme):
    port = free_ports(1)
    proxy = start_proxy(acme.toml(), bootstrap=f"127.0.0.1:{port}")
    eventually(lambda: f"127.0.0.1:{port}" in proxy.log())
    start_relay(port=port)
    eventually(lambda: brokers(proxy.bootstrap, acme))
    ours = log_in(proxy, acme)
    ours.create("orders")
    assert ours.listing() == ["orders"]


def test_kafka_returns_on_other_addresses(start_proxy, start_relay, log_in, acme):
    port = free_ports(1)
    relay = start_relay(port=port)
    proxy = start_proxy(acme.toml(), bootstrap=relay.bootstrap)
    nodes = log_in(proxy, acme).addresses
    relay.close()
    start_relay(port=port)
    for address in nodes.values():
        eventually(lambda address=address: brokers(address, acme))


def test_the_connection_to_a_broker_that_has_left_is_closed(start_proxy, start_relay, acme):
    host, port = split_address(start_relay().bootstrap)
    guests = [{"NodeId": 2005, "Host": host, "Port": port}]
    relay = start_relay(edits={"Metadata": lambda _, reply: reply["Brokers"].extend(guests)})
    start_proxy(acme.toml(), bootstrap=relay.bootstrap)

    def is_connected():
        established = [f"0100007F:{port:04X}", "01"]
        return any(row.split()[2:4] == established for row in Path("/proc/net/tcp").read_text().splitlines())

    eventually(is_connected)
    guests.clear()
    eventually(lambda: not is_connected())


def test_ids_are_looked_up_while_the_last_check_still_says_that_kafka_is_down(watched, relay, direct, acme):
    home, failed_checks = watched.home, []

    def fail_checks(request, reply):
        if request.fields["Topics"] == []:
            failed_checks.append(request)
            reply["Brokers"] = []

    relay.edits["Metadata"] = fail_checks
    # A check tries the bootstrap address and each broker, so with more than that one has ended.
    eventually(lambda: len(failed_checks) > 1 + len(direct.addresses))
    topic = direct.create(acme.prefix + "orders")
    reply = home.call("Metadata", 12, Topics=[{"TopicId": topic.id, "Name": None}])
    assert [found["Name"] for found in reply["Topics"]] == ["orders"]


def test_a_silent_bootstrap_address_is_passed_over(start_proxy, relay, closing, acme):
    silent = closing(Server())
    proxy = start_proxy(acme.toml(), bootstrap=f"{silent.address},{relay.bootstrap}")
    assert len(eventually(lambda: brokers(proxy.bootstrap, acme))) == 3


def test_two_brokers_on_one_port_are_reported_and_never_mixed(start_proxy, direct, acme):
    first = free_ports(2)
    proxy = start_proxy(acme.toml(), listener=f'broker_ports = "{first}-{first + 1}"')
    eventually(
        lambda: [line for line in proxy.log().splitlines() if all(w in line for w in ("1001", "1003", "broker_ports"))]
    )

    def broker_behind(port):
        """A broker describes its own settings only."""
        resources = [
            {"ResourceType": 4, "ResourceName": str(node), "ConfigurationKeys": None} for node in direct.addresses
        ]
        with Client(f"127.0.0.1:{port}", acme.login, acme.token) as client:
            results = client.call("DescribeConfigs", 4, Resources=resources)["Results"]
        return [int(result["ResourceName"]) for result in results if errors.absent_from(result)]

    assert broker_behind(first) == [1002]
    # The lower id keeps the port that two would share.
    assert broker_behind(first + 1) == [1001]
    advertised = {broker["NodeId"]: broker["Port"] for broker in brokers(proxy.bootstrap, acme)}
    assert advertised == {1001: first + 1, 1002: first}
