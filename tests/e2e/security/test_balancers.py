"""The proxy behind a port map or a balancer."""

import pytest

from devtools.ports import free_ports
from tests.e2e.wire import frames

from .balancer import V2_SIGNATURE, balancer, v1, v2
from .deployment import AUDIT, is_dropped


@pytest.mark.parametrize("header", [v1, v2])
def test_real_clients_work_through_a_balancer(start_site, stack, client, acme, orders, header):
    outer = free_ports(10)
    listener = f'proxy_protocol = true\nadvertise_ports = "{outer}-{outer + 9}"'
    site = start_site(acme.toml() + AUDIT, listener=listener)
    front = stack.enter_context(balancer(0, site.proxy.port, header("192.0.2.7")))
    mapped = stack.enter_context(balancer(outer + 1, site.proxy.broker_port(1), header("192.0.2.7")))
    client.round_trip(site.access(acme, bootstrap=f"localhost:{front.port}"), orders)
    assert mapped.connections
    assert all("192.0.2.7" in entry["address"] for entry in site.audited("login"))


@pytest.mark.parametrize("tls", ["", False], ids=["tls", "plain"])
def test_every_form_of_header_gives_the_address(start_site, acme, tls):
    site = start_site(acme.toml() + AUDIT, listener="proxy_protocol = true", tls=tls)
    headers = [
        (v1("2001:db8::1"), "2001:db8::1"),
        (v2("2001:db8::2"), "2001:db8::2"),
        (v2("192.0.2.3", b"\x04\x01\x00" + bytes(256)), "192.0.2.3"),
        (b"PROXY UNKNOWN\r\n", "127.0.0.1"),
        (V2_SIGNATURE + b"\x20\0\0\0", "127.0.0.1"),  # a balancer's own health check
    ]
    for count, (header, address) in enumerate(headers, 1):
        assert site.admits(acme, preamble=header)
        assert address in site.audited("login", count)[-1]["address"]


def test_a_missing_or_malformed_header_closes_at_once(start_site, acme):
    site = start_site(acme.toml(), listener="proxy_protocol = true", tls=False)
    for start in (
        frames.request("ApiVersions", 0, {}),
        b"PROXY TCP4 nonsense 127.0.0.1 1 2\r\n",
        b"PROXY " + b"x" * 200,
        V2_SIGNATURE + b"\x31\x11\0\0",
        V2_SIGNATURE + b"\x21\x11\0\x02\0\0",
    ):
        sock = site.socket()
        sock.sendall(start)
        assert is_dropped(sock), start
    site.logs("PROXY")


def test_a_header_is_not_believed_unless_the_listener_expects_one(start_site, acme):
    site = start_site(acme.toml(), tls=False)
    assert not site.admits(acme, preamble=v1("192.0.2.7"))
    assert not site.admits(acme, preamble=v2("192.0.2.7"))


def test_limits_count_the_clients_address_not_the_balancers(start_site, acme):
    limits = "[limits]\nconnections_per_address = 1\n"
    site = start_site(limits + acme.toml(), listener="proxy_protocol = true")
    site.connect(acme, preamble=v2("192.0.2.1"))
    assert not site.admits(acme, preamble=v2("192.0.2.1"))
    assert site.admits(acme, preamble=v2("192.0.2.2"))
