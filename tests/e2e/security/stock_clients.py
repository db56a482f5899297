"""Real clients that write numbered records to partition 0 of a topic and read them back."""

import json
import subprocess
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import jwt
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition

from devtools import kafka

from .pki import Certificate

TIMEOUT = 60


class ClientFailed(Exception):
    """Holds the client's own words."""


@dataclass(frozen=True)
class Access:
    """What an application is told. It speaks TLS if it has a `ca`, and SASL if it has a `mechanism`."""

    bootstrap: str
    ca: Path | None = None
    mechanism: str | None = None
    login: str = ""
    secret: str = ""
    certificate: Certificate | None = None

    def common_settings(self):
        protocol = ("SASL_" if self.mechanism else "") + ("SSL" if self.ca else "PLAINTEXT")
        settings = {"bootstrap.servers": self.bootstrap, "security.protocol": protocol}
        return settings | ({"sasl.mechanism": self.mechanism} if self.mechanism else {})

    def librdkafka_settings(self):
        settings = self.common_settings() | {"broker.address.family": "v4"}
        if self.ca:
            settings |= {"ssl.ca.location": str(self.ca), "ssl.endpoint.identification.algorithm": "https"}
        if self.certificate:
            settings["ssl.certificate.location"] = str(self.certificate.path)
            settings["ssl.key.location"] = str(self.certificate.key)
        if self.mechanism == "OAUTHBEARER":
            expires = jwt.decode(self.secret, options={"verify_signature": False})["exp"]
            settings["oauth_cb"] = lambda _: (self.secret, expires)
        elif self.mechanism:
            settings |= {"sasl.username": self.login, "sasl.password": self.secret}
        return settings


class Trip(NamedTuple):
    """What the client noticed. The first two are its producer's."""

    disconnects: int
    reauthentications: int
    produce_throttle_ms: int
    fetch_throttle_ms: int


class Java:
    """One JVM for all trips, since starting it costs more than a trip."""

    def __init__(self, directory, env):
        self._directory = directory
        jars = kafka.classpath()
        source = Path(__file__).with_name("RoundTrip.java")
        compiler = ["javac", "-Xlint:all,-path", "-Werror", "-proc:none", "-cp", kafka.clients_jar()]
        subprocess.run([*compiler, "-d", directory, source], check=True)
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
        command = ["java", *kafka.CHEAP_JVM, quiet, "-cp", f"{jars}:{directory}", "RoundTrip"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)

    def close(self):
        self._process.kill()
        self._process.communicate()

    def _settings(self, access):
        settings = access.common_settings()
        if access.ca:
            settings |= {"ssl.truststore.type": "PEM", "ssl.truststore.location": access.ca}
        if access.certificate:
            settings |= {"ssl.keystore.type": "PEM", "ssl.keystore.location": access.certificate.bundle}
        modules = "org.apache.kafka.common.security"
        if access.mechanism == "OAUTHBEARER":
            token = self._directory / "token.jwt"
            token.write_text(access.secret)
            settings["sasl.jaas.config"] = f"{modules}.oauthbearer.OAuthBearerLoginModule required;"
            settings["sasl.login.callback.handler.class"] = f"{modules}.oauthbearer.OAuthBearerLoginCallbackHandler"
            settings["sasl.oauthbearer.token.endpoint.url"] = f"file:{token}"
        elif access.mechanism:
            module = "plain.PlainLoginModule" if access.mechanism == "PLAIN" else "scram.ScramLoginModule"
            credentials = f'username="{access.login}" password="{access.secret}"'
            settings["sasl.jaas.config"] = f"{modules}.{module} required {credentials};"
        return settings

    def round_trip(self, access, topic, *, count=3, size=10, pause=0.0, timeout=TIMEOUT, settings=None):
        trip = {"trip.topic": topic, "trip.count": count, "trip.size": size, "trip.pause.ms": int(pause * 1000)}
        tuning = {"max.block.ms": timeout * 1000, "fetch.max.wait.ms": 20, "max.partition.fetch.bytes": size}
        everything = self._settings(access) | trip | tuning | (settings or {})
        print(*(f"{key}={value}" for key, value in everything.items()), sep="\t", file=self._process.stdin, flush=True)
        verdict, _, details = self._process.stdout.readline().partition(" ")
        assert verdict in ("ok", "failed"), "the JVM has ended"
        if verdict == "failed":
            raise ClientFailed(details)
        return Trip(*map(int, details.split()))


class Librdkafka:
    """The release inside confluent-kafka."""

    LASTING = (KafkaError._AUTHENTICATION, KafkaError._SSL)

    def round_trip(self, access, topic, *, count=3, size=10, pause=0.0, timeout=TIMEOUT):
        values = [f"{index}{'x' * size}".encode() for index in range(count)]
        problems, throttles, lines, stats = [], [0], [], []
        settings = access.librdkafka_settings() | {"error_cb": problems.append, "log_level": 0}
        settings["throttle_cb"] = lambda event: throttles.append(int(event.throttle_time * 1000))

        def wait(client, done):
            deadline = time.monotonic() + timeout
            while not done():
                if time.monotonic() > deadline or any(problem.code() in self.LASTING for problem in problems):
                    raise ClientFailed(problems)
                if isinstance(client, Producer):
                    client.poll(0.01)
                elif message := client.poll(0.01):
                    lines.append(message.error() or message.value())

        counting = {"statistics.interval.ms": 100, "stats_cb": stats.append}
        producer, sent = Producer(settings | counting | {"linger.ms": 0}), []
        try:
            for index, value in enumerate(values):
                producer.produce(topic, value, partition=0, on_delivery=lambda _, message: sent.append(message))
                wait(producer, lambda index=index: len(sent) > index)
                if sent[-1].error():
                    raise ClientFailed(sent[-1].error())
                time.sleep(pause)
            stats.clear()
            wait(producer, lambda: stats)
        finally:
            producer.purge()
        brokers = [broker for broker in json.loads(stats[-1])["brokers"].values() if broker["nodeid"] >= 0]
        logins = max(broker["req"].get("SaslHandshake", 0) - broker["connects"] for broker in brokers)
        figures = (sum(broker["disconnects"] for broker in brokers), max(logins, 0), max(throttles))

        del throttles[1:]
        tuning = {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        with closing(Consumer(settings | tuning | {"max.partition.fetch.bytes": size})) as consumer:
            consumer.assign([TopicPartition(topic, 0, sent[0].offset())])
            wait(consumer, lambda: len(lines) >= count)
        assert lines == values
        return Trip(*figures, max(throttles))


class Kcat:
    """Debian's librdkafka 2.0.2, which doubles its SCRAM nonce."""

    def __init__(self, env):
        self._env = env

    def round_trip(self, access, topic, *, count=3):
        values = "".join(f"{index}\n" for index in range(count))
        self._run(access, "-P", "-t", topic, "-p", "0", input=values)
        assert self._run(access, "-C", "-t", topic, "-p", "0", f"-o-{count}", f"-c{count}", input="") == values

    def _run(self, access, *arguments, input):
        settings = access.librdkafka_settings() | {"fetch.wait.max.ms": 20}
        command = ["kcat", *(f"-X{key}={value}" for key, value in settings.items()), *arguments]
        result = subprocess.run(command, input=input, capture_output=True, text=True, timeout=TIMEOUT, env=self._env)
        if result.returncode != 0:
            raise ClientFailed(result.stderr)
        return result.stdout
