"""Runs tenants' applications through faults in the proxy, the brokers and the links, and checks their histories."""

import argparse
import random
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from devtools import DevError
from tests.reliability import running
from tests.reliability.applications import Application, create_topics, finish_and_check, wait_until, wait_until_flowing
from tests.reliability.deployment import Deployment
from tests.reliability.failover import fail_over
from tests.reliability.faults import Faults
from tests.reliability.schedule import schedule, short_schedule

CLIENTS = (
    (running.ACME, "librdkafka", "classic"),
    (running.ACME2, "librdkafka", "consumer"),
    (running.BETA, "Java", "classic"),
)


def restart_in_turn(deployment, applications, faults, times):
    """A rolling restart, during which no call of any application may fail."""
    for application in applications:
        wait_until(application.every_member_reads, f"the group of {application.description} to settle")
    wait_until_flowing(applications)
    before, moved = [len(application.errors) for application in applications], 0
    for replica in (0, 1) * times:
        moved += int(deployment.balancer.rows()[replica]["scur"])
        faults.restart_replica(None, replica)
        deployment.balancer.wait_until_balanced()
        wait_until_flowing(applications)
    for application, count in zip(applications, before, strict=True):
        if errors := application.errors[count:]:
            raise DevError(f"a rolling restart gave {application.description} errors: {errors}")
    print(f"Rolling restarts of both replicas: {times}. They closed {moved} connections, and no call failed.")


def inject(faults, fault):
    began = time.monotonic()
    detail = getattr(faults, fault.kind)(random.Random(fault.seed), fault.target)
    took = f"[{time.monotonic() - began:.0f} s]"
    return " ".join(str(part) for part in (fault.kind, fault.target, detail, took) if part is not None)


def survive(deployment, applications, faults, rounds):
    recoveries = []
    for number, together in enumerate(rounds, 1):
        began = time.strftime("%H:%M:%S")
        with ThreadPoolExecutor(len(together)) as pool:
            done = "; ".join(pool.map(partial(inject, faults), together))
        print(f"{began} round {number} of {len(rounds)}: {done}")
        healed = time.monotonic()
        wait_until_flowing(applications)
        recoveries.append(time.monotonic() - healed)
        for index, replica in enumerate(deployment.replicas):
            if replica.returncode is not None:
                raise DevError(f"replica {index} died with status {replica.returncode}")
    counts = Counter(fault.kind for together in rounds for fault in together)
    print(f"{counts.total()} faults: " + ", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
    median, longest = statistics.median(recoveries), max(recoveries)
    print(f"Records flowed again after a median of {median:.1f} s, and at most {longest:.1f} s.")


def chaos(rounds, rolling_restarts, has_tls, directory):
    with Deployment(directory, has_tls) as deployment, ExitStack() as stack:
        for tenant, *_ in CLIENTS:
            create_topics(deployment.bootstrap, tenant)
        applications = [stack.enter_context(Application(directory, deployment.bootstrap, *kind)) for kind in CLIENTS]
        faults = Faults(deployment, applications)
        restart_in_turn(deployment, applications, faults, rolling_restarts)
        survive(deployment, applications, faults, rounds)
        finish_and_check(applications)
        if any(statuses := [replica.stop() for replica in deployment.replicas]):
            raise DevError(f"the replicas exited with statuses {statuses}")


def main():
    parser = argparse.ArgumentParser(prog="./dev chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults (default: %(default)s)")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--faults", type=int, default=200, help="how many (default: %(default)s)")
    length.add_argument("--switches", type=int, help="how many, with --two-clusters (default: 50)")
    length.add_argument("--short", action="store_true", help="three rounds of faults, or six switches, for CI")
    parser.add_argument("--two-clusters", action="store_true", help="make producers fail over, and return")
    options = parser.parse_args()
    if options.switches is not None and not (options.two_clusters and options.switches in range(2, 501, 2)):
        parser.error("--switches needs --two-clusters, and an even number from 2 to 500")
    if options.two_clusters:
        return running.run(
            "failover", partial(fail_over, 6 if options.short else options.switches or 50, options.short)
        )
    if not 1 <= options.faults <= 2000:
        parser.error("--faults must be from 1 to 2000")
    if options.short:
        return running.run("chaos", partial(chaos, short_schedule(options.seed), 1, False))
    # Only plain connections are spliced, so each kind gets half of the faults.
    plain = (options.faults + 1) // 2
    running.run("plain chaos", partial(chaos, schedule(options.seed, plain), 3, False))
    if options.faults > plain:
        running.run("TLS chaos", partial(chaos, schedule(-options.seed - 1, options.faults - plain), 3, True))


if __name__ == "__main__":
    main()
