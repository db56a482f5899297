"""Which faults happen, and which of them together. It depends on the seed alone."""

import random
from typing import NamedTuple

from tests.reliability.deployment import BROKERS, NEW_BROKER

# A broker takes many seconds to start, so it is seldom stopped.
WEIGHTS = {
    "kill_replica": 12,
    "restart_replica": 8,
    "pause_replica": 10,
    "reload_policy": 10,
    "kill_broker": 2,
    "restart_broker": 1,
    "pause_broker": 4,
    "move_leaders": 10,
    "stall_link": 14,
    "reset_link": 22,
    "restart_consumer": 4,
    "change_acl": 6,
    "throttle": 4,
}
KINDS = (*WEIGHTS, "add_broker")
ON_A_REPLICA = ("kill_replica", "restart_replica", "pause_replica", "reload_policy")
ON_A_BROKER = ("kill_broker", "restart_broker", "pause_broker")
SHORT_ROUNDS = (
    ("kill_broker", "kill_replica", "reset_link", "stall_link"),
    ("add_broker", "restart_replica", "reload_policy", "reset_link", "restart_consumer"),
    ("pause_broker", "pause_replica", "move_leaders", "reset_link", "stall_link"),
)


class Fault(NamedTuple):
    kind: str
    target: int | None
    seed: int


def _fits(kind, others):
    """One broker at a time keeps the quorum. Both replicas may be down at once."""
    alone = ((*ON_A_BROKER, "add_broker"), ("move_leaders", "add_broker"), ("change_acl",), ("throttle",))
    for group, most in ((ON_A_REPLICA, 2), *((kinds, 1) for kinds in alone)):
        if kind in group and sum(other in group for other in others) >= most:
            return False
    return True


def _aim(chance, rounds):
    brokers, aimed = list(BROKERS), []
    for kinds in rounds:
        replicas = chance.sample((0, 1), 2)
        aimed.append([])
        for kind in kinds:
            target = replicas.pop() if kind in ON_A_REPLICA else chance.choice(brokers) if kind in ON_A_BROKER else None
            aimed[-1].append(Fault(kind, target, chance.getrandbits(32)))
        if "add_broker" in kinds:
            brokers.append(NEW_BROKER)
    return aimed


def short_schedule(seed):
    return _aim(random.Random(seed), SHORT_ROUNDS)


def schedule(seed, count):
    """Rounds of up to four faults at once: `count` in all, with every kind if there is room."""
    chance = random.Random(seed)
    kinds = [*KINDS, *chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count)][:count]
    chance.shuffle(kinds)
    rounds, size = [], 0
    for kind in kinds:
        if not rounds or len(rounds[-1]) == size or not _fits(kind, rounds[-1]):
            rounds.append([])
            size = chance.randint(1, 4)
        rounds[-1].append(kind)
    return _aim(chance, rounds)
