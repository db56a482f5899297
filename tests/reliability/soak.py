"""Runs mixed traffic while connections, topics and groups come and go. Memory and descriptors must end flat."""

import argparse
import itertools
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial

from devtools import DevError, kafka
from devtools.apicurio import Apicurio
from devtools.ports import free_ports
from devtools.proxy import BROKER_PORTS, Proxy
from tests.e2e.schemas.registry import door_table
from tests.e2e.security.pki import Authority
from tests.reliability import growth, running
from tests.reliability.applications import (
    PATIENCE_SECONDS,
    Application,
    create_topics,
    finish_and_check,
    wait_until_flowing,
)
from tests.reliability.churn import Churn

CLIENTS = ((running.ACME, "librdkafka", "classic"), (running.BETA, "librdkafka", "consumer"))
SECONDS_BETWEEN = {"connection": 0.15, "topic": 3, "live_client": 10, "inspection": 10, "reload": 15}
SECONDS_BETWEEN |= {"schema": 2, "relay": 2}


def repeat(step, seconds, stopping):
    """Returns how many times it ran."""
    for turn in itertools.count():
        began = time.monotonic()
        step(turn)
        if stopping.wait(began + seconds - time.monotonic()):
            return turn + 1


def churn_and_sample(churn, pid, minutes):
    samples, stopping = [], threading.Event()
    with ThreadPoolExecutor(len(SECONDS_BETWEEN) + 1) as pool:
        jobs = {name: pool.submit(repeat, getattr(churn, name), gap, stopping) for name, gap in SECONDS_BETWEEN.items()}
        jobs["sample"] = pool.submit(repeat, lambda _: samples.append(growth.sample(pid)), 1, stopping)
        try:
            for minute in range(1, minutes + 1):
                if wait(jobs.values(), 60, FIRST_EXCEPTION).done:
                    break
                print(f"minute {minute}: {samples[-1].memory_kib} KiB, {samples[-1].descriptors} descriptors")
        finally:
            stopping.set()
    print("Turns: " + ", ".join(f"{job.result()} {name}" for name, job in jobs.items()))
    return samples


def soak(minutes, directory):
    authority, tls_port = Authority(directory), free_ports(1 + BROKER_PORTS)
    policy = running.POLICY + f'[audit]\nfile = "audit.jsonl"\n[limits]\nlogin_seconds = {PATIENCE_SECONDS}\n'
    policy += (
        f'[[listener]]\nbind = "127.0.0.1:{tls_port}"\ntls = {{ {authority.issue("proxy", "localhost").toml()} }}\n'
    )
    policy += f'[usage]\n[namespace."{running.ACME2.name}/prod"]\nontology.Meter = {{ schema = "../meter.json" }}\n'
    (directory / "meter.json").write_text('{"type": "object", "required": ["turn"]}')
    with ExitStack() as stack:
        front_door, table = door_table(stack.enter_context(Apicurio(directory)).url)
        policy += table
        cluster = stack.enter_context(kafka.Cluster(directory, properties={"auto.create.topics.enable": "false"}))
        proxy = stack.enter_context(Proxy(directory / "proxy", cluster.bootstrap, policy, admin=""))
        for tenant, *_ in CLIENTS:
            create_topics(proxy.bootstrap, tenant)
        applications = [stack.enter_context(Application(directory, proxy.bootstrap, *kind)) for kind in CLIENTS]
        wait_until_flowing(applications)
        churn = Churn(proxy, policy, f"127.0.0.1:{tls_port}", authority.trusting(), front_door)
        samples = churn_and_sample(churn, proxy.pid, minutes)
        for name, medians in zip(growth.Sample._fields, zip(*growth.levels(samples), strict=True), strict=True):
            print(f"Median {name} in each sixth of the run: " + ", ".join(f"{median:.0f}" for median in medians))
        finish_and_check(applications)
        if status := proxy.stop():
            raise DevError(f"the proxy exited with status {status}")
    if grown := growth.growth(samples):
        raise DevError("; ".join(grown))


def main():
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--minutes", type=int, default=30, help="how long (default: %(default)s)")
    options = parser.parse_args()
    if not 1 <= options.minutes <= 240:
        parser.error("--minutes must be from 1 to 240")
    running.run("soak", partial(soak, options.minutes))


if __name__ == "__main__":
    main()
