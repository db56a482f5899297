"""Each fault does its harm, makes sure that it took effect, undoes it, and returns what it did."""

import http.client
import os
import signal
import time
from contextlib import suppress

from devtools import DevError
from tests.e2e.support.admin import Operator
from tests.e2e.wire import errors
from tests.e2e.wire.client import Client, LoginFailed
from tests.reliability.applications import PATIENCE_SECONDS, wait_until
from tests.reliability.deployment import NEW_BROKER, STALL_SECONDS
from tests.reliability.links import Cut
from tests.reliability.running import ACME, OPERATOR_TOKEN
from tests.reliability.workload import PARTITIONS


def _pause(pid, seconds):
    os.kill(pid, signal.SIGSTOP)
    try:
        time.sleep(seconds)
    finally:
        os.kill(pid, signal.SIGCONT)
    return f"for {seconds:.1f} s"


class Faults:
    """`chance` is the fault's own random source, and `target` the index of a replica or the id of a broker."""

    def __init__(self, deployment, applications):
        self._deployment, self._applications = deployment, applications
        self._cluster, self._replicas = deployment.cluster, deployment.replicas
        self._brokers = list(self._cluster.ports)

    def kill_replica(self, chance, target):
        replica = self._replicas[target]
        replica.kill()
        time.sleep(chance.uniform(0, 1.5))
        replica.start()

    def restart_replica(self, _, target):
        if status := self._replicas[target].stop():
            raise DevError(f"replica {target} exited with status {status} on SIGTERM")
        self._replicas[target].start()

    def pause_replica(self, chance, target):
        return _pause(self._replicas[target].pid, chance.uniform(0.5, STALL_SECONDS + 1.5))

    def reload_policy(self, chance, target):
        """Replaces a tenant that has no traffic, and the quota of one that has."""
        replica = self._replicas[target]
        before = replica.log().count("policy reloaded")
        visitor = f'[[client]]\nname = "app"\ntenant = "visitor{chance.getrandbits(32)}"\n'
        namespace = f'[namespace."{chance.choice(self._applications).tenant.name}/prod"]\n'
        quota = f"quota.produce_bytes_per_second = {chance.randrange(10**6, 10**7)}\n"
        replica.write_policy(replica.base_policy + visitor + namespace + quota)
        wait_until(lambda: replica.log().count("policy reloaded") > before, f"replica {target} to reload")

    def kill_broker(self, _, target):
        self._cluster.kill_broker(target)
        self._cluster.start_broker(target)

    def restart_broker(self, _, target):
        self._cluster.stop_broker(target)
        self._cluster.start_broker(target)

    def pause_broker(self, chance, target):
        # After 9 s, the controller gives its partitions to others.
        return _pause(self._cluster.pids[target], chance.uniform(1, 13))

    def add_broker(self, chance, _):
        self._cluster.add_broker(NEW_BROKER)
        self._brokers.append(NEW_BROKER)
        return self._lead(chance, NEW_BROKER)

    def move_leaders(self, chance, _):
        return self._lead(chance, None)

    def stall_link(self, chance, _):
        return self._cut(chance, chance.uniform(0.5, STALL_SECONDS + 2), reset=False)

    def reset_link(self, chance, _):
        # A moment's wait lets the first part be read, which a reset could otherwise discard.
        return self._cut(chance, chance.choice((0, 0.2)), reset=True)

    def restart_consumer(self, chance, _):
        application = chance.choice(self._applications)
        application.tell("rejoin")
        return f"of {application.tenant.name}"

    def change_acl(self, chance, _):
        """Lets a client read a topic, and takes that back. Each is in force on its replica once it is answered."""
        acl = {"ResourceType": 2, "Principal": f"User:guest-prod-{ACME.name}", "Host": "*", "Operation": 3}
        acl |= {"ResourceName": "orders", "ResourcePatternType": 3, "PermissionType": 3}
        match = {"ResourceTypeFilter": 2, "PrincipalFilter": acl["Principal"], "ResourceNameFilter": None}
        match |= {"PatternTypeFilter": 1, "HostFilter": None, "Operation": 1, "PermissionType": 1}

        def is_made(api, allows, **fields):
            replica = chance.choice(self._replicas)
            with suppress(OSError, LoginFailed):  # Another fault may have the replica or the state down.
                if not errors.absent_from(self._call(replica, "lead", api, 3, **fields)):
                    return False
                reply = self._call(replica, "guest", "Metadata", 12, Topics=[{"Name": "orders"}])
                if (errors.TOPIC_AUTHORIZATION_FAILED in errors.found_in(reply)) == allows:
                    raise DevError(f"{api} was answered, and is not in force: {reply}")
                return True

        wait_until(lambda: is_made("CreateAcls", True, Creations=[acl]), "an ACL to be made")
        wait_until(lambda: is_made("DeleteAcls", False, Filters=[match]), "an ACL to be deleted")

    def throttle(self, chance, _):
        """Holds a tenant below its traffic, over both replicas."""
        target, seconds = f"{chance.choice(self._applications).tenant.name}/prod", chance.uniform(1, 5)

        def is_posted(path, **body):
            with suppress(OSError, http.client.HTTPException):
                operator = Operator(chance.choice(self._replicas).admin_port, OPERATOR_TOKEN)
                return operator.request("POST", path, {"target": target, **body}).status == 200

        quota = {"produce_bytes_per_second": 20_000, "fetch_bytes_per_second": 20_000}
        wait_until(lambda: is_posted("/throttle", quota=quota), "a throttle")
        time.sleep(seconds)
        wait_until(lambda: is_posted("/resume"), "the throttle to be lifted")
        return f"of {target} for {seconds:.1f} s"

    def _call(self, replica, name, api, version, **fields):
        tls = self._deployment.tls and self._deployment.tls.client
        login = f"{name}-prod-{ACME.name}"
        with Client(replica.bootstrap, login, ACME.token, tls=tls, server_name="localhost") as client:
            return client.call(api, version, **fields)

    def _cut(self, chance, seconds, reset):
        side, direction = chance.choice(("client", "broker")), chance.choice(("request", "reply"))
        cut = Cut(side, direction, chance.choice((0, 1000, 60_000)), chance.random(), seconds, reset)
        self._deployment.links.arm(cut)
        wait_until(cut.done.done, f"a {direction} to cut on the {side}s' side")
        return f"{direction} on the {side}s' side, {cut.done.result()}, for {seconds:.1f} s"

    def _ask(self, api, version, **fields):
        with Client(self._cluster.bootstrap, timeout=PATIENCE_SECONDS) as client:
            return client.call(api, version, **fields)

    def _lead(self, chance, leader):
        """Gives one partition of each tenant to `leader`, or to any broker that does not lead it now."""
        topic, index = chance.choice(PARTITIONS)
        order = chance.sample(self._brokers, len(self._brokers))
        plans = {}

        def moved(name):
            (found,) = self._ask("Metadata", 12, Topics=[{"Name": name}], AllowAutoTopicCreation=False)["Topics"]
            now = next(entry["LeaderId"] for entry in found["Partitions"] if entry["PartitionIndex"] == index)
            if name not in plans:
                first = leader or next(broker for broker in order if broker != now)
                plans[name] = [first, *(broker for broker in order if broker != first)][:3]
            if now == plans[name][0]:
                return True
            move = {"Name": name, "Partitions": [{"PartitionIndex": index, "Replicas": plans[name]}]}
            self._ask("AlterPartitionReassignments", 0, TimeoutMs=10_000, Topics=[move])
            self._ask("ElectLeaders", 2, TimeoutMs=10_000, TopicPartitions=[{"Topic": name, "Partitions": [index]}])
            return False

        def all_moved():
            with suppress(OSError):  # Another fault may have the broker down.
                results = [moved(application.tenant.prefix + topic) for application in self._applications]
                return all(results)

        wait_until(all_moved, f"the leaders of {topic}-{index} to move", pause=1)
        return f"{topic}-{index} to brokers {[plan[0] for plan in plans.values()]}"
