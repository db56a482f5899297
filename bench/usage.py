"""How near a bill is to what clients sent and got, and how long a large one takes."""

import os
import random
import struct
import subprocess
import time
from collections.abc import Iterable
from datetime import UTC, datetime

from confluent_kafka import Producer

from bench import admin
from bench.fair_share import REPLICAS, Fleet, fleet
from bench.lab import Lab
from bench.results import Metric
from bench.targets import TENANTRY
from bench.traffic import KB, most_records
from devtools import DevError

RECORD = 100 * KB
CLIENTS, CLIENTS_OF_HOME, DAYS = 10_000, 10, 31
ROUNDS = 5
# The records below are as control/billing/usage_records.cpp writes them.
FORMAT = b"\x01"
ENTRIES_IN_PAGE = 7_000


def accuracy(lab: Lab) -> None:
    """One of the replicas is stopped, so its last interval counts too."""
    if not lab.chosen([TENANTRY]):
        return
    seconds = lab.settings.long_seconds
    options = {"record_bytes": RECORD, "count": most_records(seconds, RECORD) // REPLICAS, "seconds": seconds}
    began, written, read = int(time.time()) * 1000, 0.0, 0.0
    with fleet(lab, f"interval_seconds = 1\n{lab.policy}", REPLICAS - 1) as running, lab.topic() as topic:
        with lab.launcher.start(TENANTRY, running.policy) as passing:
            for replica in (*running.replicas, passing):
                written += lab.write(replica, "produce", topic, **options)["records"]
                read += lab.run(replica, "fetch", topic, stored=int(written), **options)["records"]
        time.sleep(3)  # intervals
        path = f"/usage?from={began}&tenant={lab.tenant.name}"
        (row,) = admin.request(running.replicas[0].admin_port, running.token, "GET", path)["items"]
    for way, records in (("produced", written), ("fetched", read)):
        metric = Metric(f"Bytes billed as {way} through {REPLICAS} replicas", "× records", least=0.99, most=1.01)
        lab.record(running.replicas[0], {metric: row[f"{way}_bytes"] / (records * RECORD)})


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _names(*names: str) -> bytes:
    return b"".join(_varint(len(name) + 1) + name.encode() for name in names)


def _period(traffic: Iterable[bytes] = (), holdings: Iterable[bytes] = (), seconds: int = 0) -> bytes:
    lists = (list(traffic), list(holdings))
    return b"".join(_varint(len(places) + 1) + b"".join(places) for places in lists) + _varint(0) + _varint(seconds)


def _write_month(lab: Lab, running: Fleet, first_day: int) -> None:
    """Every client was active on every replica each day. The hours' own pages are left out, as they are never read."""
    draw = random.Random(0).randrange
    homes = [(f"team{index}", f"team{index}/prod") for index in range(CLIENTS // CLIENTS_OF_HOME)]
    clients = [(*home, f"app{index}-prod-{home[0]}") for home in homes for index in range(CLIENTS_OF_HOME)]
    traffic = [_names(*client) + struct.pack(">3q", draw(10**10), draw(10**10), draw(10**7)) for client in clients]
    holdings = [_names(*home, "") + struct.pack(">2dB", draw(10**12), draw(10**4), 1) for home in homes]
    producer = Producer({"bootstrap.servers": lab.broker.plain_address, "linger.ms": 0})

    def append(topic: str, key: str, value: bytes) -> int:
        offsets: list[int | None] = []
        producer.produce(
            topic, value, key, on_delivery=lambda error, sent: offsets.append(None if error else sent.offset())
        )
        producer.flush(admin.PATIENCE)
        if not offsets or offsets[0] is None:
            raise DevError(f"cannot write {topic}")
        return offsets[0]

    def write_pages(sheet: str, entries: list[bytes], first_number: int) -> Iterable[bytes]:
        for number, start in enumerate(range(0, len(entries), ENTRIES_IN_PAGE), first_number):
            page = FORMAT + b"".join(entries[start : start + ENTRIES_IN_PAGE])
            yield struct.pack(">iq", number, append(f"{running.usage_topic}.pages", f"{sheet}/{number}", page))

    hours = _varint(24 + 1) + b"".join(_varint(hour) + _period(seconds=3600) for hour in range(24))
    for day in range(first_day, first_day + DAYS):
        for replica in range(REPLICAS):
            sheet = f"{day}/{replica}"
            total = _period(write_pages(sheet, traffic, 1), write_pages(sheet, holdings, 0))
            append(running.usage_topic, sheet, FORMAT + _varint(day) + _varint(24) + total + hours)


def month(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    today = int(time.time()) // 86_400
    start, end = (datetime.fromtimestamp(day * 86_400, UTC).date().isoformat() for day in (today - DAYS, today))
    with fleet(lab, f"interval_seconds = 1\n{lab.policy}") as running:
        (target,) = running.replicas
        deadline = time.monotonic() + admin.PATIENCE
        while not admin.request(target.admin_port, running.token, "GET", "/usage")["items"]:
            if time.monotonic() > deadline:
                raise DevError("the proxy writes no usage")
            time.sleep(0.1)
        _write_month(lab, running, today - DAYS)
        environment = os.environ | {
            "TENANTRY_SERVER": f"127.0.0.1:{target.admin_port}",
            "TENANTRY_TOKEN": running.token,
        }
        for _ in lab.rounds([target], ROUNDS):
            for by, rows in (("client", CLIENTS), ("namespace", CLIENTS // CLIENTS_OF_HOME)):
                command = [f"/proc/{target.pid}/exe", "usage", "--from", start, "--to", end, "--by", by, "--csv"]
                began = time.monotonic()
                result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
                took = time.monotonic() - began
                if result.stderr or result.stdout.count("\nteam") + result.stdout.count("\napp") != rows:
                    raise DevError(f"the bill by {by} is not whole: {result.stderr}")
                lab.record(target, {Metric(f"A month's usage of {CLIENTS:,} clients, by {by}", "s", most=2): took})
