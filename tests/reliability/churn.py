"""Things that come and go during the soak. Each has a new name, so whatever the proxy keeps of one adds up."""

from contextlib import suppress

from tests.e2e.schemas.registry import Caller, avro
from tests.e2e.support.admin import Operator
from tests.e2e.wire import errors, frames, malformed, records
from tests.e2e.wire.client import Client, LoginFailed
from tests.e2e.wire.members import ClassicMember, assigned, assignment, subscription
from tests.e2e.wire.session import Session, Topic, fetch_request, produce_request
from tests.e2e.wire.transaction import Transaction
from tests.reliability.applications import PATIENCE_SECONDS, wait_until
from tests.reliability.running import ACME, ACME2, BETA, OPERATOR_TOKEN

MALFORMED = list(malformed.AFTER_LOGIN.values())


class Churn:
    """Each public method takes the number of its turn."""

    def __init__(self, proxy, policy, tls_address, tls, front_door):
        self._proxy, self._policy, self._tls_address, self._tls = proxy, policy, tls_address, tls
        self._front_door = front_door
        self._operator = Operator(proxy.admin_port, OPERATOR_TOKEN)

    def connection(self, turn):
        """One that behaves, or one of several that do not; every third has TLS."""
        visits = (self._list, self._ask_for_foreign_topic, self._leave_a_fetch, self._leave_a_write)
        visits += (self._send_bad_frame, self._fail_to_log_in, self._say_nothing)
        address, tls = (self._proxy.bootstrap, None) if turn % 3 else (self._tls_address, self._tls)
        options = {"tls": tls, "server_name": "localhost", "client_id": f"visitor-{turn}", "timeout": PATIENCE_SECONDS}
        with Client(address, **options) as client:
            visits[turn % len(visits)](client, turn)

    def topic(self, turn):
        """A topic, a group and a transactional id are made and used; the first two are then deleted."""
        tenant, name = (ACME, ACME2, BETA)[turn % 3], f"passing-{turn}"
        with Session(self._proxy.bootstrap, tenant.login, tenant.token) as session:
            topic, value = session.create(name), name.encode() * 8000
            assert errors.absent_from(
                session.home.call("Produce", 13, **produce_request((topic, records.batch(value))))
            )
            assert session.read(topic) == [value]
            Transaction(session, name)
            member = ClassicMember(session, name)
            member.join(subscription(name))
            assert assigned(member.sync({member: assignment(name)})) == [name]
            member.leave()
            session.commit(name, topic)
            assert errors.absent_from(member.client.call("DeleteGroups", 2, GroupsNames=[name]))
            reply = session.home.call("DeleteTopics", 5, TopicNames=[name], TimeoutMs=60_000)
            assert errors.absent_from(reply), reply

    def live_client(self, turn):
        """An operator makes a namespace, a client and its token. It logs in once, is refused a name, and all go."""
        home = f"{BETA.name}/guest{turn}"
        self._operator.post("/namespaces", {"id": home, "quota": {"produce_bytes_per_second": 1_000_000}})
        guest = self._operator.post("/clients", {"name": "app", "vertical": f"guest{turn}", "tenant": BETA.name})
        token = self._operator.post(f"/clients/{guest['login']}/tokens")["token"]
        with Client(self._proxy.bootstrap, guest["login"], token, timeout=PATIENCE_SECONDS) as client:
            reply = client.call("Produce", 9, **produce_request((Topic("acme.prod.orders"), records.batch(b"no"))))
            assert errors.found_in(reply) == {errors.TOPIC_AUTHORIZATION_FAILED}
            self._operator.delete(f"/clients/{guest['login']}")
            assert client.is_closed(PATIENCE_SECONDS)
        self._operator.delete(f"/namespaces/{home}")

    def schema(self, turn):
        """A subject is registered, read by id, hidden from another tenant, and deleted for good."""
        owner, stranger = Caller(self._front_door, ACME), Caller(self._front_door, BETA)
        subject = f"passing-{turn}-value"
        by_id = f"/schemas/ids/{owner.register(subject, avro(f'Passing{turn}', n='int'))}"
        assert f"Passing{turn}" in owner.get(by_id)["schema"]
        assert stranger.code("GET", by_id) == 40403
        for query in ("", "?permanent=true"):
            owner.call("DELETE", f"/subjects/{subject}{query}")

    def relay(self, turn):
        """An ontology's relay carries one record to the notification topic, and another to the error topic."""
        stem = f"PROD-{ACME2.name.upper()}-METER"
        source = f"ONTOLOGY-{stem}"
        sinks = {f"ONTOLOGY_OUTPUT-{stem}": b'{"turn": %d}' % turn, f"ERROR_{source}": b'{"stray": %d}' % turn}
        with Session(self._proxy.bootstrap, ACME2.login, ACME2.token) as session:
            for name in (source, *sinks):
                session.await_topic(name)
            ends = {name: session.end_offset(name) for name in sinks}
            session.write(Topic(source), *sinks.values())
            wait_until(lambda: all(sinks[name] in session.read(Topic(name), ends[name]) for name in sinks), "the relay")

    def inspection(self, _):
        assert self._operator.fetch("/metrics").status == 200
        orders = f"/topics/{ACME.name}/prod/orders"
        for path in ("/topics", "/groups", "/refusals", f"{orders}/inspect", f"{orders}/messages"):
            self._operator.get(path)

    def reload(self, turn):
        before = self._proxy.log().count("policy reloaded")
        self._proxy.write_policy(self._policy + f'[[client]]\nname = "app"\ntenant = "visitor{turn}"\n')
        wait_until(lambda: self._proxy.log().count("policy reloaded") > before, "the policy to reload", pause=0.5)

    def _list(self, client, _):
        client.log_in(ACME.login, ACME.token)
        assert "orders" in [topic["Name"] for topic in client.call("Metadata", 12, Topics=None)["Topics"]]

    def _ask_for_foreign_topic(self, client, turn):
        client.log_in(ACME.login, ACME.token)
        reply = client.call("Metadata", 12, Topics=[{"Name": f"stranger{turn}.prod.orders"}])
        assert errors.found_in(reply) == {errors.TOPIC_AUTHORIZATION_FAILED}

    def _leave_a_fetch(self, client, _):
        client.log_in(BETA.login, BETA.token)
        request = fetch_request(Topic("orders"))
        request["Topics"][0]["Partitions"][0]["PartitionMaxBytes"] = 500_000
        client.send("Fetch", 12, **request)
        frames.read_exactly(client.socket, 4)

    def _leave_a_write(self, client, _):
        client.log_in(BETA.login, BETA.token)
        request = produce_request((Topic("orders"), records.batch(bytes(100_000), key=b"abandoned:write:0")))
        client.send_bytes(client.frame("Produce", 9, **request)[:-1000])

    def _send_bad_frame(self, client, turn):
        client.log_in(ACME2.login, ACME2.token)
        with suppress(OSError):
            client.send_bytes(MALFORMED[turn % len(MALFORMED)])

    def _fail_to_log_in(self, client, turn):
        with suppress(LoginFailed):
            client.log_in(f"nobody-{turn}", "wrong")
            raise AssertionError("an unknown login was let in")

    def _say_nothing(self, *_):
        """As a balancer's check does."""
