"""Steady traffic: a producer writes numbered records while a consumer in a group reads them back."""

import io
import logging
import re
import subprocess
import threading
import time
from contextlib import ExitStack

from tests.e2e.support.user import TIMEOUT
from tests.e2e.support.waiting import wait_for

RECORDS_PER_TICK = 20
TICK_SECONDS = 0.02


class Traffic:
    """Flows while the context is open. Subclasses supply the clients."""

    def __init__(self, user, topic, directory):
        self.user, self.topic, self.directory = user, topic, directory
        self.sent = 0
        self._stopping = threading.Event()
        self._clients = ExitStack()
        self._writer = threading.Thread(target=self._write)

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self._clients)
            self._start()
            on_failure.pop_all()
        self._writer.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._writer.join(TIMEOUT)
        self._clients.close()

    def wait_until_flowing(self):
        """Returns once the consumer has every record that was sent before the call, and some more."""
        wanted = set(range(self.sent + 10 * RECORDS_PER_TICK))
        wait_for(lambda: len(wanted - set(self.received())), 0)

    def finish(self):
        """Stops writing, and returns once the consumer has every record."""
        self._stopping.set()
        self._writer.join(TIMEOUT)
        self._flush()
        wait_for(lambda: len(set(self.received())), self.sent)

    def _write(self):
        while not self._stopping.is_set():
            self._send(range(self.sent, self.sent + RECORDS_PER_TICK))
            self.sent += RECORDS_PER_TICK
            time.sleep(TICK_SECONDS)


class Librdkafka(Traffic):
    def _start(self):
        self._log, self._received, self._failures = io.StringIO(), [], []
        logger = logging.Logger("librdkafka")
        logger.addHandler(logging.StreamHandler(self._log))
        settings = {"debug": "broker", "logger": logger, "reconnect_backoff_max_ms": 500}
        self._producer = self.user.producer(**settings)
        self._consumer = self._clients.enter_context(self.user.consumer("readers", **settings))
        self._consumer.subscribe([self.topic])

    def _send(self, numbers):
        for number in numbers:
            self._producer.produce(self.topic, str(number), key=str(number), on_delivery=self._delivered)
        self._producer.poll(0)

    def _delivered(self, error, _):
        if error:
            self._failures.append(error)

    def _flush(self):
        assert (self._producer.flush(TIMEOUT), self._failures) == (0, [])

    def received(self):
        while messages := self._consumer.consume(10_000, 0):
            self._received += [int(message.value()) for message in messages if not message.error()]
        return self._received

    def dialled_ports(self):
        return {int(port) for port in re.findall(r"Connecting to ipv[46]#\S+:(\d+)", self._log.getvalue())}


class Java(Traffic):
    def _start(self):
        self._output, self._log = self.directory / "consumed.txt", self.directory / "clients.log"
        keyed = ["--reader-property", "parse.key=true"]
        # The console producer gives up sooner than the Java producer does by default.
        patient = ["--timeout", 10, "--message-send-max-retries", 1_000_000, "--request-timeout-ms", 30_000]
        self._producer = self._launch("console-producer", *keyed, *patient, stdin=subprocess.PIPE)
        output = self._clients.enter_context(self._output.open("w"))
        self._launch("console-consumer", "--group", "readers", "--from-beginning", stdout=output)

    def _launch(self, tool, *args, **streams):
        java, *rest = self._clients.enter_context(self.user.tool_command(tool, "--topic", self.topic, *args))
        log_connections = "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.clients.NetworkClient=debug"
        log = self._clients.enter_context(self._log.open("a"))
        process = subprocess.Popen([java, log_connections, *rest], stderr=log, text=True, **streams)
        self._clients.enter_context(process)
        self._clients.callback(process.kill)
        return process

    def _send(self, numbers):
        self._producer.stdin.write("".join(f"{number}\t{number}\n" for number in numbers))
        self._producer.stdin.flush()

    def _flush(self):
        self._producer.stdin.close()
        assert self._producer.wait(TIMEOUT) == 0

    def received(self):
        return [int(line) for line in self._output.read_text().split("\n")[:-1]]

    def dialled_ports(self):
        return {int(port) for port in re.findall(r"Initiating connection to node \S+:(\d+)", self._log.read_text())}
