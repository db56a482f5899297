"""What the administration tests do and look at again and again."""

from typing import NamedTuple

from tests.e2e.support.admin import Login, unique
from tests.e2e.wire import errors
from tests.e2e.wire.client import Client, LoginFailed
from tests.e2e.wire.relay import Relay
from tests.e2e.wire.session import eventually

# The promise is a second; the rest is for a busy machine.
PROMPTLY = 5
TOPIC_RESOURCE = 2


class Filed(NamedTuple):
    """A namespace and a client at home there, as a policy file declares them."""

    tenant: str

    @property
    def client(self):
        return Login(f"app-prod-{self.tenant}", f"token-of-{self.tenant}")

    @property
    def client_toml(self):
        return (
            f'[[client]]\nname = "app"\nvertical = "prod"\ntenant = "{self.tenant}"\n'
            f'tokens = [{{ plain = "{self.client.token}" }}]\n'
        )

    @property
    def toml(self):
        return f'[namespace."{self.tenant}/prod"]\ndotted_names = "local"\n{self.client_toml}'


FILED = Filed(unique("filed"))


class Route(Relay):
    """The way to a cluster, which a test can cut."""

    is_cut = False

    def cut(self):
        self.is_cut = True
        self.drop_connections()

    def mend(self):
        self.is_cut = False

    def _serve(self, near, broker):
        if not self.is_cut:
            super()._serve(near, broker)


def readiness(operator):
    try:
        reply = operator.fetch("/readyz")
    except ConnectionRefusedError:
        return None, ""
    return reply.status, reply.text


def exported(operator):
    return operator.get("/policy")["toml"]


def snapshot(operator):
    """All that a change could change."""
    return exported(operator), operator.items("/topics")


def records(operator, part):
    """The topic records that have `part` in their cluster names, by those names."""
    return {topic["cluster_name"]: topic for topic in operator.items("/topics") if part in topic["cluster_name"]}


def owners(operator, part):
    return {name: topic["namespace"] for name, topic in records(operator, part).items()}


def partitions(session, name):
    """How many the topic has; none if it does not exist."""
    return len(session.describe(name)["Partitions"])


def setting(session, topic, name):
    wanted = {"ResourceType": TOPIC_RESOURCE, "ResourceName": topic, "ConfigurationKeys": [name]}
    reply = eventually(lambda: session.home.call("DescribeConfigs", 4, Resources=[wanted]), errors.absent_from)
    return reply["Results"][0]["Configs"][0]["Value"]


def configure(direct, topic, name, value):
    resource = {"ResourceType": TOPIC_RESOURCE, "ResourceName": topic, "Configs": [{"Name": name, "Value": value}]}
    assert errors.absent_from(direct.home.call("IncrementalAlterConfigs", 1, Resources=[resource]))
    eventually(lambda: setting(direct, topic, name) == value)


def try_delete(session, name):
    return session.home.call("DeleteTopics", 5, TopicNames=[name], TimeoutMs=30_000)["Responses"][0]


def delete(session, name):
    assert errors.absent_from(try_delete(session, name))
    for client in map(session.node, session.addresses):
        eventually(lambda client=client: not session.describe(name, client)["Partitions"])


def clear(session, *names):
    """Makes room for a test whose names are fixed."""
    for name in names:
        if partitions(session, name):
            delete(session, name)


def is_refused(session, name):
    return session.describe(name)["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED


def allow_reading(proxy, admin, user):
    """A team's admin lets a user read the topic `orders`."""
    acl = {"ResourceType": TOPIC_RESOURCE, "ResourceName": "orders", "ResourcePatternType": 3}
    acl |= {"Principal": f"User:{user}", "Host": "*", "Operation": 3, "PermissionType": 3}
    with Client(proxy.bootstrap, *admin) as client:
        assert errors.absent_from(client.call("CreateAcls", 3, Creations=[acl]))


def admits(proxy, client):
    try:
        with Client(proxy.bootstrap, *client):
            return True
    except (LoginFailed, ConnectionError):
        return False
