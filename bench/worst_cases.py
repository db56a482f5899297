"""The worst cases of work that must not grow faster than its job, or keep other tenants waiting.

Most cases run at a usual size and at ten times that, and give the CPU time for one unit of the job.
"""

import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

from bench import admin
from bench.growth import FACTOR, administered
from bench.lab import Lab
from bench.raw_client import NO_TAGS, NULL, RawClient, array, int32, string
from bench.results import Metric
from bench.sharing import fill_cluster
from bench.targets import TENANTRY, Target, Tenant
from bench.traffic import FEWER_ROUNDS
from devtools import DevError

# Work that grows with the square of the job would give FACTOR.
MOST_GROWTH = 2
USUAL = 1_000
IDLE_CONNECTIONS = 20
MEMBERS_PER_TOPIC, MEMBERS_PER_CONNECTION = 3, 100
TOPIC_LIST_SECONDS = 2
FETCH, METADATA, FIND_COORDINATOR, DESCRIBE_GROUPS, CREATE_TOPICS = 1, 3, 10, 15, 19
DESCRIBE_PRODUCERS, CONSUMER_GROUP_HEARTBEAT = 61, 68
NO_TOPICS = array([]) + b"\0\0"
COORDINATOR_IS_STARTING = {14, 15, 16}

Case = Callable[[int], Iterator[tuple[Target, float]]]


def _cpu_us(target: Target, action: Callable[[], object]) -> float:
    before = target.cpu_ns()
    action()
    return (target.cpu_ns() - before) / 1e3


def _at_both_sizes(lab: Lab, title: str, usual: int, case: Case) -> None:
    """`title` has a place for the size."""
    smaller = None
    for size in (usual, FACTOR * usual) if lab.chosen([TENANTRY]) else ():
        metric = Metric(title.format(size), "CPU µs", max_ratio=MOST_GROWTH if smaller else None, against=smaller)
        for target, cpu_us in case(size):
            lab.record(target, {metric: cpu_us})
        smaller = metric


def grants(lab: Lab) -> None:
    def case(count: int) -> Iterator[tuple[Target, float]]:
        token, holder = secrets.token_hex(16), Tenant.unique("holder")
        granted = "".join(f'"{lab.neighbour.name}/prod/topic-{index}" = ["consume"]\n' for index in range(count))
        with administered(lab, token, f"{holder.policy()}[client.grants]\n{granted}") as target, ExitStack() as held:
            idle = [held.enter_context(closing(RawClient(target, holder))) for _ in range(IDLE_CONNECTIONS)]

            def change() -> None:
                admin.create_client(target.admin_port, token, f"c{secrets.token_hex(4)}")
                # A reply shows that the connection has been checked against the new policy.
                for connection in idle:
                    connection.call(METADATA, 12, NO_TOPICS)

            change()
            for _ in range(FEWER_ROUNDS):
                yield target, _cpu_us(target, change) / count

    _at_both_sizes(lab, "An unrelated change beside a client with {:,} grants, for each grant", USUAL, case)


class _Subscriber:
    """The only member of its group, with a pattern that matches none of its tenant's topics."""

    def __init__(self, connection: RawClient) -> None:
        self._connection, self._id, self._epoch = connection, string(secrets.token_hex(8)), 0
        while self.heartbeat() in COORDINATOR_IS_STARTING:
            connection.call(FIND_COORDINATOR, 3, self._id + b"\0")
            time.sleep(0.1)

    def heartbeat(self) -> int:
        joining = int32(60_000) + array([]) + string("absent-.*") + NULL + array([])
        rest = joining if self._epoch == 0 else int32(-1) + 4 * NULL
        reply = self._connection.call(CONSUMER_GROUP_HEARTBEAT, 1, 2 * self._id + int32(self._epoch) + 2 * NULL + rest)
        error = int.from_bytes(reply[4:6])
        if error == 0:
            self._epoch = int.from_bytes(reply.partition(self._id)[2][:4]) or self._epoch
        elif self._epoch or error not in COORDINATOR_IS_STARTING:
            raise DevError(f"a pattern subscriber's heartbeat got error {error}")
        return error


def patterns(lab: Lab) -> None:
    def case(topics: int) -> Iterator[tuple[Target, float]]:
        fill_cluster(lab, topics)
        with lab.launcher.start(TENANTRY, lab.policy) as target, ExitStack() as held:
            members: list[_Subscriber] = []
            for index in range(MEMBERS_PER_TOPIC * topics):
                if index % MEMBERS_PER_CONNECTION == 0:
                    connection = held.enter_context(closing(RawClient(target, lab.neighbour)))
                members.append(_Subscriber(connection))
            for _ in range(FEWER_ROUNDS):
                held.enter_context(lab.topic())
                time.sleep(TOPIC_LIST_SECONDS)
                yield target, _cpu_us(target, lambda: [member.heartbeat() for member in members]) / len(members)

    title = "A new topic among {:,}, for each of another tenant's thrice as many pattern subscribers"
    # No more topics than "growth" starts with, since they stay.
    _at_both_sizes(lab, title, lab.settings.topics // FACTOR**2, case)


def _large_request(lab: Lab, title: str, api: int, version: int, fields: Callable[[int], bytes]) -> None:
    def case(count: int) -> Iterator[tuple[Target, float]]:
        request = fields(count)
        with lab.launcher.start(TENANTRY, lab.policy) as target, closing(RawClient(target, lab.tenant)) as client:
            client.call(api, version, request)
            for _ in range(FEWER_ROUNDS):
                yield target, _cpu_us(target, lambda: client.call(api, version, request)) / count

    _at_both_sizes(lab, title, USUAL, case)


def errors(lab: Lab) -> None:
    """The requests whose entries cost the most. Every entry of their replies is an error."""

    def missing_groups(count: int) -> bytes:
        return array([string(f"group-{index}") for index in range(count)]) + b"\0"

    def missing_topics(count: int) -> bytes:
        return array([string(f"absent-{index}") + array([int32(0)]) + NO_TAGS for index in range(count)])

    def unknown_ids(count: int) -> bytes:
        partitions = array([bytes(32) + NO_TAGS])
        topics = array([secrets.token_bytes(16) + partitions + NO_TAGS for _ in range(count)])
        return int32(-1) + bytes(17) + int32(-1) + topics + array([]) + string("")

    def refused_topics(count: int) -> bytes:
        rest = int32(1) + b"\0\1" + 2 * array([]) + NO_TAGS
        topics = [string(f"{lab.neighbour.prefix}topic-{index}") + rest for index in range(count)]
        return array(topics) + int32(0) + b"\1"

    _large_request(lab, "DescribeGroups of {:,} missing groups, for each", DESCRIBE_GROUPS, 6, missing_groups)
    _large_request(lab, "DescribeProducers of {:,} missing topics, for each", DESCRIBE_PRODUCERS, 0, missing_topics)
    _large_request(lab, "Fetch of {:,} unknown topic ids, for each", FETCH, 13, unknown_ids)
    _large_request(lab, "CreateTopics of {:,} refused names, for each", CREATE_TOPICS, 7, refused_topics)


def silent_address(lab: Lab) -> None:
    metric = Metric("Start and first reply, when the first bootstrap address is silent", "ms", most=2_000)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for _ in lab.rounds(lab.chosen([TENANTRY]), FEWER_ROUNDS):
            began = time.monotonic()
            with (
                lab.launcher.start_with_address(f"127.0.0.1:{silent.getsockname()[1]}", lab.policy) as target,
                closing(RawClient(target, lab.tenant)) as client,
            ):
                client.call(METADATA, 12, NO_TOPICS)
                lab.record(target, {metric: (time.monotonic() - began) * 1e3})
