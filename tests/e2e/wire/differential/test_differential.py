"""Two tenants on one proxy get the replies that each gets from a broker of its own."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from devtools import kafka
from tests.e2e.wire import errors
from tests.e2e.wire.differential import group_operations, topic_operations, transaction_operations
from tests.e2e.wire.differential.player import Player
from tests.e2e.wire.session import Session, eventually

# It uses every kind of group. And Kafka 3.9 drops all empty groups whenever any tenant deletes a topic.
pytestmark = pytest.mark.newest

OPERATIONS = topic_operations.WEIGHTS | group_operations.WEIGHTS | transaction_operations.WEIGHTS
STEPS = 200
SEEDS = [*range(2), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 12))]
RUNS = itertools.count(1)


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """Nothing else may use this broker, since its listings are compared."""
    with kafka.Cluster(tmp_path_factory.mktemp("private")) as broker:
        yield broker


def play_privately(private, seed, now):
    with Session(private.bootstrap) as session:

        def leftovers():
            return [name for name in session.listing() if not name.startswith("__")]

        assert errors.absent_from(session.home.call("DeleteTopics", 5, TopicNames=leftovers(), TimeoutMs=30_000))
        eventually(leftovers, lambda names: names == [])
        return Player(session, seed, f"run{next(RUNS)}-", now, private=True).play(OPERATIONS, STEPS)


def differences(got, wanted, path=""):
    if isinstance(got, dict) and isinstance(wanted, dict) and got.keys() == wanted.keys():
        for key in got:
            yield from differences(got[key], wanted[key], f"{path}.{key}")
    elif isinstance(got, list) and isinstance(wanted, list) and len(got) == len(wanted):
        for pair in zip(got, wanted, strict=True):
            yield from differences(*pair, path)
    elif got != wanted:
        yield f"{path}: {got!r:.300} through the proxy, {wanted!r:.300} in private"


@pytest.mark.parametrize("seed", SEEDS)
def test_tenants_cannot_tell_the_proxy_from_a_private_broker(private, single, start_proxy, log_in, acme, beta, seed):
    proxy = start_proxy(acme.toml() + beta.toml(), bootstrap=single.bootstrap)
    now, seeds = int(time.time() * 1000), {acme: 2 * seed, beta: 2 * seed + 1}

    def play_as(tenant):
        return Player(log_in(proxy, tenant), seeds[tenant], "run0-", now, private=False).play(OPERATIONS, STEPS)

    with ThreadPoolExecutor() as pool:
        proxied = pool.map(play_as, seeds)
        expected = [play_privately(private, tenants_seed, now) for tenants_seed in seeds.values()]
    for ours, theirs in zip(proxied, expected, strict=True):
        found = [
            f"reply {step}, {api} v{version}{difference}"
            for step, ((api, version, got), (_, _, wanted)) in enumerate(zip(ours, theirs, strict=False))
            for difference in differences(got, wanted)
        ]
        if found:
            pytest.fail("\n".join(found[:20]))
        assert len(ours) == len(theirs) > STEPS / 2
