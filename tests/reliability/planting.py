"""Plants each kind of violation in a sound history, to show that the checker would have seen it there."""

import zlib

from tests.reliability.checker import check
from tests.reliability.workload import producer_of, value_of


def _reads(events):
    """The positions of first reads, in order."""
    first = {}
    for at, event in enumerate(events):
        if event[0] == "read":
            first.setdefault(event[4], at)
    return list(first.values())


def _also_read(events, key):
    at = _reads(events)[-1]
    return [*events, [*events[at][:3], str(int(events[at][3]) + 1), key, str(zlib.crc32(value_of(key)))]]


def lose(events):
    key = events[_reads(events)[0]][4]
    return [event for event in events if event[0] != "read" or event[4] != key]


def repeat(events):
    return _also_read(events, events[_reads(events)[-1]][4])


def reorder(events):
    def stream(at):
        return events[at][2], producer_of(events[at][4])

    reads = _reads(events)
    one, other = [events[at][4:] for at in reads if stream(at) == stream(reads[0])][:2]
    swap = {one[0]: other, other[0]: one}
    return [event[:4] + swap.get(event[4], event[4:]) if event[0] == "read" else event for event in events]


def read_aborted(events):
    return _also_read(events, next(event[1] for event in events if event[0] == "aborted"))


def cross(events):
    tenant, rest = events[_reads(events)[0]][4].split(":", 1)
    return _also_read(events, f"{tenant}2:{rest}")


def invent(events):
    return _also_read(events, events[_reads(events)[0]][4] + "999999999")


def corrupt(events):
    at = _reads(events)[0]
    return [*events[:at], [*events[at][:5], str(int(events[at][5]) ^ 1)], *events[at + 1 :]]


PLANTS = {
    "lost": lose,
    "repeated": repeat,
    "reordered": reorder,
    "aborted read": read_aborted,
    "crossed": cross,
    "invented": invent,
    "corrupt": corrupt,
}


def missed(tenant, events):
    """The kinds that the checker does not report, alone, once they are planted."""
    return [
        kind for kind, plant in PLANTS.items() if {v.kind for v in check(tenant, plant(events)).violations} != {kind}
    ]
