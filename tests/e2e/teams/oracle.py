"""A real broker with StandardAuthorizer, which says what a team's ACLs must do."""

import os
import signal
from contextlib import contextmanager
from typing import NamedTuple

from devtools import kafka
from devtools.ports import free_ports
from tests.e2e.support.shared_brokers import wake_coordinators

USERS = ("alice", "bob", "reader", "writer")
PASSWORD = "oracle-password"
HOUR_MS = 3_600_000


class Oracle(NamedTuple):
    bootstrap: str  # for a super user, with no login
    for_users: str
    pid: int

    @contextmanager
    def frozen(self):
        os.kill(self.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.pid, signal.SIGCONT)


@contextmanager
def running(directory):
    port = free_ports()

    def configure(_, settings):
        for key in ("listeners", "advertised.listeners"):
            settings[key] += f",USERS://127.0.0.1:{port}"
        settings["listener.security.protocol.map"] += ",USERS:SASL_PLAINTEXT"
        passwords = " ".join(f'user_{user}="{PASSWORD}"' for user in USERS)
        module = "org.apache.kafka.common.security.plain.PlainLoginModule"
        settings |= {
            "listener.name.users.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.users.plain.sasl.jaas.config": f"{module} required {passwords};",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "group.max.session.timeout.ms": HOUR_MS,
            "transaction.max.timeout.ms": HOUR_MS,
        }
        # Members stay without heartbeats.
        for protocol in ("consumer", "share", "streams"):
            settings[f"group.{protocol}.session.timeout.ms"] = HOUR_MS
            settings[f"group.{protocol}.max.session.timeout.ms"] = HOUR_MS

    with kafka.Cluster(directory, configure=configure) as cluster:
        wake_coordinators(cluster.bootstrap)
        yield Oracle(cluster.bootstrap, f"127.0.0.1:{port}", cluster.pids[1])
