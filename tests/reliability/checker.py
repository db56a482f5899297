"""Checks one tenant's history, whose events workload.py describes."""

import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.reliability.workload import label, number_of, partition_of, producer_of, value_of


class Violation(NamedTuple):
    kind: str
    detail: str


@dataclass
class Verdict:
    acknowledged: int
    aborted: int
    # Kafka gives a partition's new owner whatever follows the group's last commit, even if it was read before.
    redelivered: int = 0
    violations: list[Violation] = field(default_factory=list)


def check(tenant, events):
    """`events` are the history's lines, split into words, once its producers have finished."""
    return _Checker(tenant, events).verdict


class _Checker:
    def __init__(self, tenant, events):
        self._tenant = tenant
        self._acked = {event[1] for event in events if event[0] == "acked"}
        self._aborted = {event[1] for event in events if event[0] == "aborted"}
        self.verdict = Verdict(len(self._acked), len(self._aborted))
        self._offset_of = {}
        self._newest = {}
        self._least_offset = {}
        committed = {}
        for kind, *words in events:
            if kind == "committed":
                committed[words[0]] = int(words[1])
            elif kind == "assigned":
                self._least_offset[tuple(words)] = committed.get(words[1], 0)
            elif kind == "read":
                member, partition, offset, key, crc = words
                if self._may_be_read(partition, key, int(crc)):
                    self._check_order(member, partition, int(offset), key)
        for key in sorted(self._acked - self._offset_of.keys()):
            self._report("lost", f"{key} was acknowledged and never read")

    def _report(self, kind, detail):
        self.verdict.violations.append(Violation(kind, detail))

    def _may_be_read(self, partition, key, crc):
        if not key.startswith(f"{self._tenant}:"):
            self._report("crossed", f"{self._tenant} read {key}")
        elif key in self._aborted:
            self._report("aborted read", f"{key} was read, though its transaction was aborted")
        elif key not in self._acked:
            self._report("invented", f"{key} was read, and never acknowledged")
        else:
            if crc != zlib.crc32(value_of(key)) or partition != label(*partition_of(number_of(key))):
                self._report("corrupt", f"{key} was read from {partition} with CRC {crc}")
            return True
        return False

    def _check_order(self, member, partition, offset, key):
        if key not in self._offset_of:
            self._offset_of[key] = offset
            stream = producer_of(key), partition
            if number_of(key) < self._newest.get(stream, 0):
                self._report("reordered", f"{key} was read after number {self._newest[stream]}")
            self._newest[stream] = number_of(key)
        elif offset != self._offset_of[key]:
            self._report("repeated", f"{key} is at offsets {self._offset_of[key]} and {offset} of {partition}")
        elif offset < self._least_offset[member, partition]:
            self._report("repeated", f"{key} was read again by {member}, after it or the group had passed it")
        else:
            self.verdict.redelivered += 1
        self._least_offset[member, partition] = max(offset + 1, self._least_offset[member, partition])
