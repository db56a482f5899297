"""Kafka 3.9 with ZooKeeper, where only the controller makes, grows and deletes topics."""

import pytest

from devtools.zookeeper import ZooKeeperCluster
from tests.e2e.doctor.doctor import examine
from tests.e2e.support.admin import Deployment
from tests.e2e.support.user import User
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import eventually


@pytest.fixture
def bystander(tmp_path):
    """The address of the broker that is not the controller."""
    with ZooKeeperCluster(tmp_path) as running, Client(f"127.0.0.1:{running.ports[1]}") as client:
        reply = eventually(lambda: client.call("Metadata", 4, Topics=[]), lambda reply: len(reply["Brokers"]) == 2)
        (other,) = set(running.ports) - {reply["ControllerId"]}
        yield f"127.0.0.1:{running.ports[other]}"


def test_changes_find_the_controller(tmp_path, bystander, acme):
    direct = User(bystander)
    with Deployment(tmp_path, bystander, acme.toml()) as site:
        topics = f"/topics/{acme.name}/prod"
        site.admin.post("/topics", {"namespace": f"{acme.name}/prod", "name": "orders", "partitions": 1})
        site.admin.patch(f"{topics}/orders", {"partitions": 2})
        (view,) = site.admin.get(f"{topics}/orders/inspect")["clusters"]
        assert len(view["partitions"]) == 2

        user = site.user(acme)
        user.create_topic("payments")
        user.produce("payments", ["one"])
        assert user.values("payments") == ["one"]

        site.admin.delete(f"{topics}/orders")
        assert {name for name in direct.topics() if name.startswith(acme.prefix)} == {acme.prefix + "payments"}
        examine(site.proxy, 0)
