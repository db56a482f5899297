"""Kafka's own command-line tools print the same for a tenant as on a private cluster."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.e2e.support.user import User
from tests.e2e.support.waiting import wait_for

from .comparison import Comparison

pytestmark = pytest.mark.full

NOTHING = r"\A\Z"


@pytest.fixture
def both(start_proxy, single, acme):
    """The proxy stands before the private broker itself, so broker ids match, and each name exists twice there."""
    proxy = start_proxy(acme.toml(), bootstrap=single.bootstrap)
    return Comparison(User(proxy.bootstrap, acme), User(single.bootstrap), f"-{secrets.token_hex(4)}")


@pytest.fixture
def orders(both):
    """A topic with five records."""
    topic = both.name("orders{}")
    both.each(lambda user: user.create_topic(topic))
    both.each(lambda user: user.produce(topic, list("abcde")))
    return topic


@contextmanager
def live_members(both, tool, *args):
    """Keeps a console consumer running on each side."""
    with ExitStack() as stack:
        for user in both.users:
            command = stack.enter_context(user.tool_command(tool, *args))
            member = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            stack.callback(member.terminate)
        yield


def test_topics(both):
    both.run("topics --create --topic orders{} --partitions 2 --config retention.ms=60000", "Created topic orders{}")
    both.run("topics --create --topic orders{}", "Topic 'orders{}' already exists")
    both.run("topics --create --topic wide{} --replication-factor 3", "only 1 broker")
    both.run("topics --create --topic x.y{}", "Created topic")
    both.run("topics --create --topic x_y{}", "collides with existing topic: x.y{}")
    both.run("topics --delete --topic x.y{}", NOTHING)
    both.run("topics --alter --topic orders{} --partitions 5", NOTHING)
    both.run("topics --alter --topic orders{} --partitions 1", "orders{} currently has 5")
    both.run("topics --describe --topic orders{} --partition-size-limit-per-response 2", "Partition: 4 Leader: 1")
    both.run("topics --describe --topic absent{}", "does not exist")
    both.run("topics --list", r"\Aorders{}\Z", listing=True)
    both.run("topics --delete --topic orders{}", NOTHING)
    both.run("topics --list", NOTHING, listing=True)


def test_configs(both, orders):
    both.run(
        "configs --topic orders{} --alter --add-config retention.ms=60000,cleanup.policy=[compact,delete]", "Compl"
    )
    both.run("configs --topic orders{} --describe", "retention.ms=60000")
    both.run("configs --topic orders{} --alter --delete-config retention.ms", "Completed")
    both.run("configs --topic orders{} --describe --all", "retention.ms=604800000")
    both.run("configs --topic orders{} --alter --add-config retention.ms=soon", "Invalid value soon")
    both.run("configs --topic absent{} --alter --add-config retention.ms=1", "UnknownTopicOrPartition")
    both.run("configs --group billing{} --alter --add-config consumer.session.timeout.ms=50000", "Completed")
    both.run("configs --group billing{} --describe", "consumer.session.timeout.ms=50000")


def test_offsets_and_deleting_records(both, orders, tmp_path):
    plan = tmp_path / "plan.json"
    cuts = [{"topic": orders, "partition": 0, "offset": 3}]
    plan.write_text(json.dumps({"version": 1, "partitions": cuts}))
    both.run("console-producer --topic orders{}", r"\A>*\Z", input="f\ng\n")
    both.run("get-offsets", r"\Aorders{}:0:7\Z", listing=True)
    both.run(f"delete-records --offset-json-file {plan}", "orders{}-0 low_watermark: 3")
    both.run("get-offsets --topic orders{} --time earliest", "orders{}:0:3")
    both.run("get-offsets --topic ord.*{} --time 0", "orders{}:0:3")
    both.run(
        "console-consumer --topic orders{} --partition 0 --offset earliest --max-messages 4",
        r"4 messages\nd\ne\nf\ng\Z",
    )


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_consumer_groups(both, orders, protocol):
    group = both.name("billing{}")
    settings = [f"--command-property={line}" for line in (f"group.protocol={protocol}", "auto.commit.interval.ms=100")]
    # The broker makes up the member ids of the consumer protocol.
    member_id = r"(?<= )[\w-]{22}(?= /)"
    groups = "consumer-groups --group billing{}"
    with live_members(both, "console-consumer", "--topic", orders, "--group", group, "--from-beginning", *settings):
        both.each(lambda user: wait_for(lambda: user.committed(group), {orders: 5}))
        both.run(f"{groups} --describe", "billing{} orders{} 0 5 5 0 .* console-consumer", mask=member_id)
        both.run(f"{groups} --describe --members --verbose", "orders{}:0", mask=member_id)
        both.run(f"{groups} --describe --state", "Stable 1", mask=r"127\.0\.0\.1:\d+")
        both.run("groups --list", f"billing{{}} {protocol.capitalize()}", listing=True)
        both.run(f"{groups} --delete", "GroupNotEmpty")
        both.run(f"{groups} --delete-offsets --topic orders{{}}", "actively subscribed")
    both.run(f"{groups} --reset-offsets --all-topics --shift-by -2 --execute", "orders{} 0 3")
    both.run(f"{groups} --describe", "billing{} orders{} 0 3 5 2")
    both.run("consumer-groups --list", r"\Abilling{}\Z", listing=True)
    both.run(f"{groups} --delete", "successful")
    both.run(f"{groups} --describe", "billing{} (does not exist|not found)")


def test_share_groups(both, orders):
    groups = "share-groups --group workers{}"
    both.run("configs --group workers{} --alter --add-config share.auto.offset.reset=earliest", "Completed")
    both.run(
        "console-share-consumer --topic orders{} --group workers{} --max-messages 5", r"5 messages\na\nb\nc\nd\ne\Z"
    )
    both.run("share-groups --list", r"\Aworkers{}\Z", listing=True)
    both.run(f"{groups} --describe --state", "Empty 0", mask=r"127\.0\.0\.1:\d+")
    both.run(f"{groups} --reset-offsets --topic orders{{}} --to-offset 3 --execute", "orders{} 0 3")
    both.run(f"{groups} --describe --offsets", "workers{} orders{} 0 3")
    both.run("console-share-consumer --topic orders{} --group workers{} --max-messages 2", r"2 messages\nd\ne\Z")
    both.run(f"{groups} --delete-offsets --topic orders{{}}", "orders{} Successful")
    both.run(f"{groups} --delete", "successful")
    both.run("share-groups --list", NOTHING, listing=True)


def test_transactions(both, orders):
    def leave_open(user):
        producer = user.producer(transactional_id=both.name("writer{}"), transaction_timeout_ms=300_000)
        producer.init_transactions()
        producer.begin_transaction()
        producer.produce(orders, "pending")
        producer.flush()
        return producer

    producers = both.each(leave_open)
    both.run("transactions list", "writer{} 1 <masked> Ongoing", listing=True, mask=r"\d+(?= Ongoing)")
    producer_id_and_age = r"(?<=writer-.{8} )\d+|(?<=<time> )\d+"
    describe = "transactions describe --transactional-id writer{}"
    both.run(describe, "Ongoing 300000 <time> <masked> orders{}-0", mask=producer_id_and_age)
    both.run("transactions describe-producers --topic orders{} --partition 0", "<time> 5", mask=r"(?m)^\d+")
    both.run("transactions find-hanging --topic orders{} --partition 0", r"\ATopic Partition.*\Z")
    both.run("transactions forceTerminateTransaction --transactionalId writer{}", NOTHING)
    both.run("transactions list", "writer{} 1 <masked> Empty", listing=True, mask=r"\d+(?= Empty)")
    both.run("transactions describe --transactional-id absent{}", "absent{}")
    assert both.each(lambda user: user.values(orders)) == [list("abcde")] * len(producers)
