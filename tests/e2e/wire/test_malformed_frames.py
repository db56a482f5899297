"""A bad frame closes its own connection, with one log line that gives the reason."""

import contextlib
import random

import pytest

from tests.e2e.wire import codec, errors, frames, malformed
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import eventually
from tests.e2e.wire.topic_apis import APIS


@pytest.mark.parametrize("logged_in", [False, True])
def test_only_that_connection_closes(proxy, ours, acme, logged_in):
    for name, frame in (malformed.AFTER_LOGIN if logged_in else malformed.BEFORE_LOGIN).items():
        with Client(proxy.bootstrap, *([acme.login, acme.token] if logged_in else [])) as client:
            peer = f"127.0.0.1:{client.socket.getsockname()[1]}"
            before = len(proxy.log())
            with contextlib.suppress(frames.Closed):
                client.send_bytes(frame)
            assert client.is_closed(within=5), name
        assert errors.absent_from(ours.home.call("Metadata", 12, Topics=[]))
        lines = eventually(lambda before=before: proxy.log()[before:].splitlines(), within=5)
        assert len(lines) == 1, (name, lines)
        assert peer in lines[0], name


def test_a_name_cannot_forge_a_log_line(proxy, ours):
    forged = "x\n[error] forged\x1b[31m"
    with ours.connect(client_id=forged) as client:
        assert ours.describe(forged, client)["ErrorCode"] == errors.INVALID_TOPIC_EXCEPTION
        client.send_bytes(frames.framed(frames.header(3, 1, client_id=forged) + malformed.HUGE))
        assert client.is_closed()
    proxy.stop()
    assert "\n[error] forged" not in proxy.log()
    assert "\x1b[31m" not in proxy.log()


def test_every_request_cut_short_closes_its_connection(ours):
    orders, chance = ours.create("orders"), random.Random(1)
    for api in APIS:
        if api.name == "DescribeTopicPartitions":  # Kafka 3.9 does not offer it by default.
            continue
        for version in ours.any.versions(api.name):
            payload = frames.request(api.name, version, api.build([orders]))[4:]
            with ours.connect() as client:
                client.send_bytes(frames.framed(payload[: chance.randrange(len(payload))]))
                assert client.is_closed(), f"{api.name} v{version}"
    assert ours.read(orders) == []


@pytest.mark.parametrize("api", ["Metadata", "Fetch"])
def test_a_malformed_reply_from_the_broker_harms_that_connection_alone(watched, relay, api):
    orders = watched.create("orders")
    request = next(a for a in APIS if a.name == api).build([orders])
    for version in (4, 12):
        client = watched.connect()
        relay.garble = {api}
        # What follows the last name in an old Fetch reply streams through unread.
        with pytest.raises(codec.Malformed if (api, version) == ("Fetch", 4) else frames.Closed):
            client.call(api, version, **request)
        relay.garble = set()
        assert watched.read(orders) == []
