"""The state, demand and usage topics, the relay and the inspector, on a broker with TLS, a login and the least ACLs."""

import time

import pytest

from tests.e2e.ontology.ontology import Ontology, await_values
from tests.e2e.support.admin import Deployment
from tests.e2e.support.waiting import wait_for

from .broker import SESSION_SECONDS

OTHER_LOGINS = ["PLAIN", "SCRAM-SHA-256", "OAUTHBEARER", "CERTIFICATE"]


@pytest.mark.parametrize(
    ("login", "seconds"),
    [
        ("SCRAM-SHA-512", 0),
        *(pytest.param(login, SESSION_SECONDS + 2, marks=pytest.mark.full) for login in OTHER_LOGINS),
    ],
)
def test_each_login(tmp_path, broker, acme, login, seconds):
    """The longer runs outlast the broker's limit on a login."""
    meter = Ontology(acme.name)
    with Deployment(tmp_path, policy=acme.toml() + "[usage]\ninterval_seconds = 1\n", **broker.access(login)) as site:
        meter.create(site.admin)
        user, end, sent = site.user(acme), time.monotonic() + seconds, []
        meter.await_topics(user)
        while not sent or time.monotonic() < end:
            sent.append(str(len(sent)))
            user.produce(meter.input, sent[-1:])
            await_values(user, meter.notification, sent)

        path = f"/topics/{meter.namespace}/{meter.input}"
        assert [m["value"]["data"] for m in site.admin.get(path + "/messages", limit=500)["messages"]] == sent
        assert site.admin.get(path + "/inspect")["clusters"][0]["partitions"][0]["end_offset"] == len(sent)
        site.admin.delete(f"/ontologies/{meter.namespace}/{meter.name}")
        site.admin.post("/rescan")
        wait_for(lambda: site.admin.get("/top")["all_replicas"])
        wait_for(lambda: any(row["stored_byte_hours"] is not None for row in site.admin.get("/usage")["items"]))
        assert "the relay starts again" not in site.proxy.log()
