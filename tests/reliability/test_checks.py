"""The checks behind the chaos and soak runs can fail, and the faults are what they claim to be."""

import socket
import subprocess
import sys
import zlib

import pytest

from devtools.ports import free_ports
from tests.e2e.wire import frames
from tests.reliability import growth, schedule
from tests.reliability.checker import check
from tests.reliability.links import Cut, Links
from tests.reliability.planting import PLANTS
from tests.reliability.workload import value_of


def read(member, offset, key):
    return f"read {member} orders-0 {offset} {key} {zlib.crc32(value_of(key))}"


def history(*more):
    lines = [
        "assigned first orders-0",
        "acked acme:idempotent:0",
        read("first", 0, "acme:idempotent:0"),
        "committed orders-0 1",
        "aborted acme:transactional:0",
        read("first", 3, "acme:transactional:4"),
        "acked acme:transactional:4",
        "acked acme:idempotent:4",
        read("first", 5, "acme:idempotent:4"),
    ]
    return [line.split() for line in (*lines, *more)]


def kinds(events):
    return {violation.kind for violation in check("acme", events).violations}


def test_a_sound_history_passes():
    verdict = check("acme", history())
    assert (verdict.acknowledged, verdict.aborted, verdict.violations) == (3, 1, [])


@pytest.mark.parametrize("kind", PLANTS)
def test_a_planted_violation_is_caught(kind):
    assert kinds(PLANTS[kind](history())) == {kind}


def test_a_new_owner_may_read_again_what_was_not_committed():
    verdict = check("acme", history("assigned second orders-0", read("second", 5, "acme:idempotent:4")))
    assert (verdict.redelivered, verdict.violations) == (1, [])


@pytest.mark.parametrize(
    "again",
    [
        [read("first", 5, "acme:idempotent:4")],
        ["assigned second orders-0", read("second", 0, "acme:idempotent:0")],
        ["assigned second orders-0", read("second", 6, "acme:idempotent:4")],
    ],
    ids=["with no rebalance", "before the commit", "at another offset"],
)
def test_any_other_second_read_is_a_repeat(again):
    assert kinds(history(*again)) == {"repeated"}


@pytest.mark.parametrize(
    ("step", "grown"),
    [
        ("kept = [b'x' * 200_000, open(sys.executable)]", []),
        ("kept.append(b'x' * 200_000)", ["memory_kib"]),
        ("kept.append(open(sys.executable))", ["descriptors"]),
    ],
)
def test_a_process_that_leaks_is_not_flat(step, grown):
    program = f"import sys\nkept = []\nfor _ in sys.stdin:\n    {step}\n    print(flush=True)"
    with subprocess.Popen([sys.executable, "-c", program], 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        samples = []
        for _ in range(24):
            child.stdin.write(b"\n")
            child.stdout.readline()
            samples.append(growth.sample(child.pid))
    assert [line.split()[0] for line in growth.growth(samples)] == grown


@pytest.mark.parametrize("seed", range(5))
def test_a_seed_fixes_a_schedule_that_has_every_kind_and_keeps_the_quorum(seed):
    rounds = schedule.schedule(seed, 200)
    assert rounds == schedule.schedule(seed, 200) != schedule.schedule(seed + 1, 200)
    every = [fault.kind for together in rounds for fault in together]
    assert (len(every), set(every)) == (200, set(schedule.KINDS))
    assert max(sum(fault.kind in schedule.ON_A_BROKER for fault in together) for together in rounds) == 1


@pytest.mark.parametrize("reset", [False, True])
def test_a_link_is_cut_inside_a_frame(reset):
    small, large, port = frames.framed(b"small"), frames.framed(bytes(997)), free_ports()
    with Links() as links, socket.create_server(("127.0.0.1", 0)) as server:
        links.add("client", port, server.getsockname()[1])
        links.arm(cut := Cut("client", "request", 100, 0.5, 0.1, reset))
        with socket.create_connection(("127.0.0.1", port), 30) as near, server.accept()[0] as far:
            near.sendall(small + large)
            assert frames.read_exactly(far, len(small) + 501) == small + large[:501]
            assert cut.done.result(30) == "after 501 of 1001 bytes"
            if reset:
                pytest.raises(ConnectionResetError, far.recv, 1)
            else:
                assert frames.read_exactly(far, 500) == large[501:]
