"""Tenants' applications as child processes, and what their histories say so far."""

import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

from devtools import ROOT, DevError, kafka
from tests.e2e.support.user import User
from tests.reliability.checker import check
from tests.reliability.planting import PLANTS, missed
from tests.reliability.workload import MEMBERS, PARTITIONS, PRODUCERS, label, number_of, producer_of

PATIENCE_SECONDS = 240


def wait_until(holds, what, seconds=PATIENCE_SECONDS, pause=0.1):
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise DevError(f"waited {seconds} s for {what}")
        time.sleep(pause)


def create_topics(bootstrap, tenant):
    user = User(bootstrap, tenant)
    for topic, partitions in Counter(topic for topic, _ in PARTITIONS).items():
        user.create_topic(topic, partitions)


class Application:
    def __init__(self, directory, bootstrap, tenant, library, group_protocol):
        self.tenant = tenant
        self.description = f"{tenant.name} ({library}, {group_protocol} groups)"
        self.events, self.errors = [], []
        self._finished, self._unread, self._read = set(), set(), set()
        self._newest_acked, self._newest_read, self._reader_of = {}, {}, {}
        arguments = [bootstrap, tenant.name, tenant.login, tenant.token, group_protocol]
        if library == "Java":
            command = kafka.tool_command(str(ROOT / "tests/reliability/Application.java"), *arguments)
        else:
            command = [sys.executable, "-m", "tests.reliability.librdkafka_application", *arguments]
        history = directory / f"{tenant.name}.history"
        with history.open("w") as output, (directory / f"{tenant.name}.log").open("w") as log:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=log, cwd=ROOT)
        self._history, self._partial_line = history.open(), ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()
        self._history.close()

    def tell(self, command):
        self._process.stdin.write(f"{command}\n".encode())
        self._process.stdin.flush()

    def catch_up(self):
        """Reads what the history has gained. Raises if the application has given up."""
        *lines, self._partial_line = (self._partial_line + self._history.read()).split("\n")
        for line in lines:
            self.events.append(event := [sys.intern(word) for word in line.split(" ")])
            match event:
                case ["acked", key]:
                    self._newest_acked[producer_of(key)] = number_of(key)
                    if key not in self._read:
                        self._unread.add(key)
                case ["read", member, partition, _, key, _]:
                    self._newest_read[producer_of(key), partition] = number_of(key)
                    self._reader_of[partition] = member
                    self._read.add(key)
                    self._unread.discard(key)
                case ["finished", producer]:
                    self._finished.add(producer)
                case ["error", *_]:
                    self.errors.append(line)
                case ["fatal", *_]:
                    raise DevError(f"{self.description} gave up: {line}")
        if self._process.poll() is not None:
            raise DevError(f"{self.description} exited with status {self._process.returncode}")

    def flows_again(self):
        """A test of whether each partition has given a record of each producer newer than any acknowledged now."""
        self.catch_up()
        marks = {(name, label(*at)): self._newest_acked.get(name, 0) for name in PRODUCERS for at in PARTITIONS}

        def holds():
            self.catch_up()
            return all(self._newest_read.get(stream, 0) > mark for stream, mark in marks.items())

        return holds

    def every_member_reads(self):
        self.catch_up()
        return set(self._reader_of.values()) == set(MEMBERS)

    def has_finished(self):
        self.catch_up()
        return self._finished == set(PRODUCERS)

    def has_read_everything(self):
        self.catch_up()
        return not self._unread


def wait_until_flowing(applications):
    for application, holds in [(application, application.flows_again()) for application in applications]:
        wait_until(holds, f"records to flow for {application.description}")


def finish_and_check(applications):
    """Stops the producers, lets the consumers catch up, and prints the verdicts. Raises on any violation."""
    for application in applications:
        application.tell("finish")
    violations = []
    for application in applications:
        wait_until(application.has_finished, f"the producers of {application.description} to finish")
        with suppress(DevError):  # The checker names what is missing.
            wait_until(application.has_read_everything, "the last records")
        verdict = check(application.tenant.name, application.events)
        print(
            f"{application.description}: {verdict.acknowledged} records acknowledged, {verdict.aborted} aborted, "
            f"{verdict.redelivered} redelivered after a rebalance, {len(application.errors)} failed calls, "
            f"{len(verdict.violations)} violations"
        )
        for error, count in Counter(line[:110] for line in application.errors).most_common():
            print(f"  {count} times: {error}")
        violations += verdict.violations
    if violations:
        raise DevError("\n".join(f"{kind}: {detail}" for kind, detail in violations[:50]))
    if unseen := missed(applications[0].tenant.name, applications[0].events):
        raise DevError(f"the checker missed planted violations: {unseen}")
    print(f"Planted in this run's history, and caught: {', '.join(PLANTS)}")
