"""The benchmark's command line."""

import argparse
import resource
import signal
import sys
import tempfile
from collections.abc import Callable, Collection
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from confluent_kafka import KafkaException

from bench import (
    acls,
    chart,
    clusters,
    console,
    distant,
    fair_share,
    growth,
    live_changes,
    report,
    scale,
    schemas,
    sharing,
    traffic,
    usage,
    worst_cases,
)
from bench.broker import Broker, start_broker
from bench.lab import Lab, Settings
from bench.targets import BASELINE, HAPROXY, TENANTRY, TITLES, Launcher, haproxy_binary, most_connections
from devtools import CACHE, ROOT, DevError
from devtools.proxy import default_binary

# In the order they run. The last four make topics that stay, and would slow the rest.
WORKLOADS: dict[str, Callable[[Lab], None]] = {
    "delay-0.5": partial(distant.requests, delay_ms=0.5),
    "delay-5": partial(distant.requests, delay_ms=5),
    "default-clients": distant.clients,
    "everything-on": distant.everything_on,
    "produce": traffic.produce,
    "fetch": traffic.fetch,
    "small-1": partial(traffic.small_requests, in_flight=1),
    "small-5": partial(traffic.small_requests, in_flight=5),
    "small-100": traffic.deep_pipeline,
    "produce-cache": traffic.produce_cache,
    "workers": scale.workers,
    "rdkafka-produce": traffic.rdkafka_produce,
    "rdkafka-consume": traffic.rdkafka_consume,
    "round-trip": traffic.round_trip,
    "tls-produce": partial(traffic.produce, tls=True),
    "tls-fetch": partial(traffic.fetch, tls=True),
    "namespaces": scale.many_namespaces,
    "logins": scale.logins,
    "idle": scale.idle_connections,
    "tls-idle": partial(scale.idle_connections, tls=True),
    "quota": sharing.quotas,
    "shared-quota": fair_share.shared_quota,
    "request-flood": fair_share.request_flood,
    "usage-cost": fair_share.cost,
    "usage-accuracy": usage.accuracy,
    "usage-month": usage.month,
    "acls": acls.cost,
    "clusters": clusters.cost,
    "schema-look-up": schemas.look_up,
    "failing-registry": schemas.failing_registry,
    "noisy": sharing.noisy_neighbour,
    "silent-address": worst_cases.silent_address,
    "grants": worst_cases.grants,
    "errors": worst_cases.errors,
    "patterns": worst_cases.patterns,
    "live-changes": live_changes.tenfold,
    "growth": growth.tenfold,
    "console": console.plan_and_pages,
    "listing": sharing.listing,
}
TARGETS = [name for name in TITLES if name != BASELINE]
PAGE = ROOT / "docs" / "performance.md"


def _some_of(known: Collection[str], text: str) -> list[str]:
    for name in text.split(","):
        if name not in known:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
    return [name for name in known if name in text.split(",")]


def _between(kind: type[int] | type[float], least: float, most: float, text: str) -> float:
    try:
        if least <= kind(text) <= most:
            return kind(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a {'whole ' * (kind is int)}number from {least} to {most}")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description="Compares Tenantry with HAProxy on one real broker."
    )
    add = parser.add_argument
    add("--only", type=partial(_some_of, WORKLOADS), default=list(WORKLOADS), metavar="A,B", help=", ".join(WORKLOADS))
    add("--targets", type=partial(_some_of, TARGETS), default=TARGETS, metavar="A,B", help=", ".join(TARGETS))
    add("--rounds", type=partial(_between, int, 1, 100), default=20, metavar="N", help="default: %(default)s")
    add("--seconds", type=partial(_between, float, 0.05, 30), default=0.25, metavar="S", help="of a run; default: 0.25")
    most = most_connections()
    add(
        "--connections",
        type=partial(_between, int, 40, most),
        default=min(10_000, most),
        metavar="N",
        help="idle ones; default: %(default)s",
    )
    add(
        "--topics",
        type=partial(_between, int, 200, 15_000),
        default=10_000,
        metavar="N",
        help="to list from; default: %(default)s",
    )
    add("--bootstrap", metavar="HOST:PORT", help="use this plaintext broker instead of starting one")
    add("--binary", type=Path, metavar="PATH", help="default: $TENANTRY_BIN, or build/tenantry")
    add("--baseline", type=Path, metavar="PATH", help="another build of Tenantry, to measure in the same rounds")
    add(
        "--load-binary",
        type=Path,
        default=ROOT / "build/bench/tenantry_load",
        metavar="PATH",
        help="default: build/bench/tenantry_load",
    )
    add("--write-docs", action="store_true", help="write docs/performance.svg and the table in docs/performance.md")
    arguments = parser.parse_args()
    if arguments.baseline:
        arguments.targets = [*arguments.targets, BASELINE]
    is_whole = arguments.only == list(WORKLOADS) and arguments.targets == TARGETS and not arguments.bootstrap
    if arguments.write_docs and not is_whole:
        parser.error("--write-docs needs a whole run: leave out --only, --targets, --baseline and --bootstrap")
    return arguments


def _check_before_start(arguments: argparse.Namespace) -> None:
    if arguments.baseline and not arguments.baseline.is_file():
        raise DevError(f"the baseline {arguments.baseline} does not exist")
    programs = [arguments.load_binary]
    if TENANTRY in arguments.targets:
        programs.append(arguments.binary or default_binary())
    for program in programs:
        if not program.is_file():
            raise DevError(f"{program} does not exist; ./dev bench builds it")
    if set(arguments.targets) & set(HAPROXY):
        haproxy_binary()
    if arguments.write_docs:
        report.split_page(PAGE)


def _run(arguments: argparse.Namespace, directory: Path) -> None:
    settings = Settings(
        arguments.targets,
        arguments.rounds,
        arguments.seconds,
        arguments.connections,
        arguments.topics,
        arguments.load_binary.resolve(),
    )
    if arguments.bootstrap is None:
        print("Starting Kafka", file=sys.stderr)
    with (
        nullcontext(Broker(arguments.bootstrap)) if arguments.bootstrap else start_broker(directory, list(HAPROXY))
    ) as broker:
        given = {TENANTRY: arguments.binary, BASELINE: arguments.baseline}
        binaries = {name: path and path.resolve() for name, path in given.items()}
        # Each run must hold a scrape, or the median could be of runs with none.
        launcher = Launcher(directory, broker, binaries, min(1, settings.seconds), settings.load_binary)
        lab = Lab(settings, broker, launcher)
        if broker.is_ours:
            lab.progress("warming up the broker")
            traffic.warm_up_broker(lab)
        try:
            with lab.at_end:
                for index, name in enumerate(arguments.only, 1):
                    lab.stage = f"[{index}/{len(arguments.only)} {name}]"
                    WORKLOADS[name](lab)
        finally:
            # What was measured before a failure or an interrupt is still worth having.
            if lab.results.samples:
                print(f"\n{report.table(lab.results)}", end="", flush=True)
    if arguments.write_docs:
        PAGE.with_suffix(".svg").write_text(chart.svg(lab.results))
        report.write_figures(PAGE, lab.results, settings)


def main() -> int:
    arguments = _parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    try:
        _check_before_start(arguments)
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="bench-", dir=CACHE) as directory:
            _run(arguments, Path(directory))
    except (DevError, KafkaException) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
