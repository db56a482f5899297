"""Answers that a sound broker does not give on demand, and what the proxy's own admin calls make of them."""

import pytest

from tests.e2e.support.admin import Deployment
from tests.e2e.wire.relay import Relay

from .conftest import Home

LEADER_NOT_AVAILABLE, UNKNOWN_SERVER_ERROR = 5, -1


@pytest.fixture(scope="module")
def relay(single):
    with Relay(single.bootstrap) as running:
        yield running


@pytest.fixture(scope="module")
def faulty(tmp_path_factory, relay):
    with Deployment(tmp_path_factory.mktemp("faulty"), relay.bootstrap) as deployment:
        yield deployment


@pytest.fixture
def home(faulty, relay):
    yield Home(faulty)
    relay.edits.clear()
    relay.withhold.clear()


def edit_topic(relay, name, change):
    def edit(_, reply):
        for topic in reply["Topics"]:
            if topic["Name"] == name:
                change(topic)

    relay.edits["Metadata"] = edit


def test_a_leaderless_topic_exists(faulty, relay, home):
    path = home.create("orders")
    leaderless = {"ErrorCode": LEADER_NOT_AVAILABLE, "LeaderId": -1}
    edit_topic(relay, home.prefix + "orders", lambda topic: topic["Partitions"][0].update(leaderless))
    assert faulty.admin.post("/rescan")["deactivated"]["count"] == 0
    (view,) = faulty.admin.get(path + "/inspect")["clusters"]
    assert view["partitions"] == [{"partition": 0, "leader": -1, "first_offset": None, "end_offset": None}]
    assert "no leader" in faulty.admin.refused(503, "GET", path + "/messages")


def test_an_error_is_not_an_absent_topic(faulty, relay, home):
    path = home.create("orders")
    edit_topic(relay, home.prefix + "orders", lambda topic: topic.update(ErrorCode=UNKNOWN_SERVER_ERROR, Partitions=[]))
    (unreachable,) = faulty.admin.post("/rescan")["unreachable"]
    assert home.prefix + "orders" in unreachable["reason"]
    assert faulty.admin.get(path)["active"]


def test_a_change_whose_reply_is_lost_is_not_sent_again(faulty, relay, home):
    path = home.create("orders")
    relay.withhold["CreatePartitions"] = 1
    faulty.admin.refused(503, "PATCH", path, {"partitions": 2})
    sent = [(r.fields["Topics"][0]["Name"], r.fields["ValidateOnly"]) for r in relay.seen("CreatePartitions")]
    assert len(sent) == len(set(sent)) > 0
