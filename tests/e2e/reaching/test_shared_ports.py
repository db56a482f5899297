"""Brokers whose ids give them the same port, with no [state] in which to agree on another."""

from devtools.ports import free_ports
from tests.e2e.support.admin import Operator
from tests.e2e.wire.session import Session


def test_the_lowest_id_keeps_the_port_and_the_other_is_reported(start_proxy, closing, acme):
    first = free_ports(2)
    proxy = start_proxy(acme.toml(), listener=f'broker_ports = "{first}-{first + 1}"', admin="")
    ours = closing(Session(proxy.bootstrap, acme.login, acme.token))
    assert ours.addresses == {1001: f"127.0.0.1:{first + 1}", 1002: f"127.0.0.1:{first}"}
    ours.write(ours.create("orders"), b"one")
    assert "broker 1003 is not served" in proxy.log()
    metrics = Operator(proxy.admin_port, "").fetch("/metrics").text
    assert f'tenantry_unserved_brokers{{listener="{proxy.bootstrap}"}} 1\n' in metrics
