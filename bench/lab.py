"""What every workload needs: targets, topics, the load generator, and interleaved rounds."""

import json
import os
import random
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from bench.broker import Broker
from bench.results import Metric, Results, number
from bench.targets import TITLES, Launcher, Target, Tenant
from devtools import DevError

Item = TypeVar("Item")
Figures = dict[str, float]
PATIENCE = 180
LONG_RUN = 4


@dataclass(frozen=True)
class Settings:
    targets: Sequence[str]
    rounds: int
    seconds: float
    connections: int
    topics: int
    load_binary: Path

    @property
    def long_seconds(self) -> float:
        """For the workloads that need a longer run, and make do with fewer."""
        return LONG_RUN * self.seconds


@dataclass(frozen=True)
class Topic:
    tenant: Tenant
    name: str
    partitions: int = 1
    siblings: int = 1  # beyond one, it stands for that many, whose names end in a number

    @property
    def cluster_name(self) -> str:
        return self.tenant.prefix + self.name

    @property
    def cluster_names(self) -> list[str]:
        return [self.cluster_name] if self.siblings == 1 else [f"{self.cluster_name}-{n}" for n in range(self.siblings)]


class Load:
    """A running load generator."""

    def __init__(self, name: str, process: "subprocess.Popen[str]") -> None:
        self._name = name
        self._process = process

    def await_line(self) -> None:
        assert self._process.stdout
        if not self._process.stdout.readline():
            self.figures()

    def figures(self) -> Figures:
        """Waits for the end."""
        output, errors = self._process.communicate()
        if self._process.returncode != 0:
            raise DevError(f"{self._name} failed with status {self._process.returncode}: {errors.strip()}")
        return dict(json.loads(output))


class Lab:
    def __init__(self, settings: Settings, broker: Broker, launcher: Launcher) -> None:
        self.settings = settings
        self.broker = broker
        self.launcher = launcher
        self.results = Results()
        self.tenant = Tenant.unique("acme")
        self.neighbour = Tenant.unique("beta")
        self.policy = self.tenant.policy() + self.neighbour.policy()
        self.stage = ""
        self.standing_topics = 0
        self.at_end = ExitStack()
        self._start = time.monotonic()

    def progress(self, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        print(f"{minutes}:{seconds:02} {self.stage} {text}", file=sys.stderr, flush=True)

    def record(self, target: Target, values: dict[Metric, float]) -> None:
        """Keeps one round's figures. With no proxy there is no CPU time to keep."""
        shown = []
        for metric, value in values.items():
            samples = self.results.samples.setdefault(metric, {})
            if target.pid or not metric.unit.startswith("CPU"):
                samples.setdefault(target.name, []).append(value)
                shown.append(f"{number(value)} {metric.unit}")
        self.progress(f"{target.name}: {', '.join(shown)}")

    def chosen(self, names: Sequence[str] = tuple(TITLES)) -> list[str]:
        return [name for name in names if name in self.settings.targets]

    @contextmanager
    def targets(self, names: Sequence[str] = tuple(TITLES), tls: bool = False) -> Iterator[list[Target]]:
        """New processes for those of `names` that the user chose."""
        with ExitStack() as running:
            yield [running.enter_context(self.launcher.start(name, self.policy, tls)) for name in self.chosen(names)]

    def rounds(self, items: Sequence[Item], most: int | None = None) -> Iterator[list[Item]]:
        """Every item once a round, in a new order each time, so that none always follows the same other."""
        count = min(self.settings.rounds, most or self.settings.rounds) if items else 0
        stage = self.stage
        for index in range(count):
            self.stage = f"{stage} round {index + 1}/{count}"
            yield random.Random(index).sample(items, len(items))
        self.stage = stage

    def rounds_with_topic(
        self, items: Sequence[Item], partitions: int = 1, most: int | None = None
    ) -> Iterator[tuple[Item, Topic]]:
        """Each item's turns in the rounds. The topic is replaced every few rounds, to bound the disk space."""
        with ExitStack() as current:
            for index, order in enumerate(self.rounds(items, most)):
                if index % LONG_RUN == 0:
                    current.close()
                    topic = current.enter_context(self.topic(partitions))
                for item in order:
                    yield item, topic

    def delete_at_end(self, names: list[str]) -> None:
        # Our own broker is about to be thrown away, which is much quicker.
        if not self.broker.is_ours:
            self.at_end.callback(self.broker.delete, names)

    @contextmanager
    def topic(self, partitions: int = 1, tenant: Tenant | None = None, siblings: int = 1) -> Iterator[Topic]:
        topic = Topic(tenant or self.tenant, f"load{secrets.token_hex(3)}", partitions, siblings)
        with self.broker.topics(topic.cluster_names, partitions):
            yield topic

    @contextmanager
    def start(self, target: Target, load: str, topic: Topic, **options: float) -> Iterator[Load]:
        """The options are the generator's, and `qualified`, which spells the topic with its prefix."""
        login, token = target.credentials(topic.tenant)
        arguments: dict[str, object] = {
            "host": target.host,
            "port": target.port,
            "login": login,
            "authority": target.authority,
            "topic": topic.cluster_name if options.pop("qualified", 0) else target.spell(topic.tenant, topic.name),
            "partitions": topic.partitions,
            "topics": topic.siblings,
            "seconds": self.settings.seconds,
            **options,
        }
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in arguments.items() if value]
        pipe = subprocess.PIPE
        command = [str(self.settings.load_binary), load, *flags]
        environment = {**os.environ, "LOAD_TOKEN": token}
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, env=environment) as process:
            try:
                yield Load(f"the load on {target.name}", process)
            finally:
                process.kill()

    @contextmanager
    def counting(self, target: Target, topic: Topic) -> Iterator[Figures]:
        """Checks that the topic grows by the "records" that the caller puts in the result."""
        before = self.broker.stored(topic.cluster_names, topic.partitions)
        figures: Figures = {}
        yield figures
        stored = self.broker.stored(topic.cluster_names, topic.partitions) - before
        if stored != figures["records"]:
            raise DevError(
                f"{figures['records']:.0f} records were sent through {target.name}, but {stored} were stored"
            )

    def run(self, target: Target, load: str, topic: Topic, **options: float) -> Figures:
        """The generator's figures, and the target's CPU time as "cpu_ns"."""
        before = target.cpu_ns()
        with self.start(target, load, topic, **options) as running:
            if "connections" in options:
                running.await_line()
                before = target.cpu_ns()
            return running.figures() | {"cpu_ns": target.cpu_ns() - before}

    def write(self, target: Target, load: str, topic: Topic, **options: float) -> Figures:
        """As `run`, for a load whose records must all reach the topic."""
        with self.counting(target, topic) as figures:
            figures |= self.run(target, load, topic, **options)
        return figures

    def fill(self, topic: Topic, load: str, count: int, record_bytes: int) -> None:
        with self.launcher.start("direct", "") as direct:
            self.write(direct, load, topic, count=count, record_bytes=record_bytes, seconds=PATIENCE)
