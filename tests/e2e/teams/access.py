"""ACLs, SCRAM users and client quotas, by Kafka's own calls. It serves a team's admin and a broker's alike."""

import hashlib
import secrets
from typing import NamedTuple

from tests.e2e.wire import errors

ANY = 1
TOPIC, GROUP, CLUSTER, TRANSACTIONAL_ID, DELEGATION_TOKEN, USER = range(2, 8)
MATCH, LITERAL, PREFIXED = range(2, 5)
DENY, ALLOW = 2, 3
ALL, READ, WRITE, CREATE, DELETE, ALTER, DESCRIBE = range(2, 9)
CLUSTER_ACTION, DESCRIBE_CONFIGS, ALTER_CONFIGS, IDEMPOTENT_WRITE = range(9, 13)
CREATE_TOKENS, DESCRIBE_TOKENS, TWO_PHASE_COMMIT = range(13, 16)
CLUSTER_NAME = "kafka-cluster"

SHA_256, SHA_512 = 1, 2
EXACT, DEFAULT, SPECIFIED = range(3)


class Acl(NamedTuple):
    """Also a filter, in which None and ANY match everything."""

    principal: str | None
    operation: int
    resource: int
    name: str | None
    pattern: int = LITERAL
    permission: int = ALLOW
    host: str | None = "*"

    @classmethod
    def read(cls, entry):
        fields = ("Principal", "Operation", "ResourceType", "ResourceName", "PatternType", "PermissionType", "Host")
        return cls(*(entry[field] for field in fields))

    def as_creation(self):
        fields = ("Principal", "Operation", "ResourceType", "ResourceName", "ResourcePatternType", "PermissionType")
        return dict(zip((*fields, "Host"), self, strict=True))

    def as_filter(self):
        fields = ("PrincipalFilter", "Operation", "ResourceTypeFilter", "ResourceNameFilter", "PatternTypeFilter")
        return dict(zip((*fields, "PermissionType", "HostFilter"), self, strict=True))


EVERY_ACL = Acl(None, ANY, ANY, None, ANY, ANY, None)


def upsertion(user, password="secret", mechanism=SHA_512, iterations=4096, salt=None):
    salt = secrets.token_bytes(16) if salt is None else salt
    salted = hashlib.pbkdf2_hmac("sha256" if mechanism == SHA_256 else "sha512", password.encode(), salt, iterations)
    return {"Name": user, "Mechanism": mechanism, "Iterations": iterations, "Salt": salt, "SaltedPassword": salted}


def quota_entry(user, **values):
    """None is the default user, and a value of None is removed."""
    operations = [{"Key": key, "Value": value or 0, "Remove": value is None} for key, value in values.items()]
    return {"Entity": [{"EntityType": "user", "EntityName": user}], "Ops": operations}


def codes(entries):
    return [entry["ErrorCode"] for entry in entries]


class Access:
    """The calls of one connection. Those that start with `try_` give each entry's result; the others must succeed."""

    def __init__(self, client):
        self.client = client

    def _succeed(self, api, **fields):
        reply = self.client.call(api, **fields)
        assert errors.absent_from(reply), reply
        return reply

    def try_acls(self, *acls):
        return self.client.call("CreateAcls", Creations=[acl.as_creation() for acl in acls])["Results"]

    def add(self, *acls):
        self._succeed("CreateAcls", Creations=[acl.as_creation() for acl in acls])

    def remove(self, *filters):
        self._succeed("DeleteAcls", Filters=[acl.as_filter() for acl in filters])

    def acls(self, matching=EVERY_ACL):
        resources = self._succeed("DescribeAcls", **matching.as_filter())["Resources"]
        return {Acl.read(resource | entry) for resource in resources for entry in resource["Acls"]}

    def try_users(self, *upsertions):
        return self.client.call("AlterUserScramCredentials", Upsertions=list(upsertions))["Results"]

    def set_password(self, user, password, mechanism=SHA_512):
        self._succeed("AlterUserScramCredentials", Upsertions=[upsertion(user, password, mechanism)])

    def delete_password(self, user, mechanism=SHA_512):
        self._succeed("AlterUserScramCredentials", Deletions=[{"Name": user, "Mechanism": mechanism}])

    def users(self):
        """Each user's iterations, by mechanism."""
        results = self._succeed("DescribeUserScramCredentials", Users=None)["Results"]
        return {r["User"]: {info["Mechanism"]: info["Iterations"] for info in r["CredentialInfos"]} for r in results}

    def try_quotas(self, *entries):
        return self.client.call("AlterClientQuotas", Entries=list(entries))["Entries"]

    def set_quota(self, user, **values):
        self._succeed("AlterClientQuotas", Entries=[quota_entry(user, **values)])

    def quotas(self):
        entries = self._succeed("DescribeClientQuotas")["Entries"]
        return {e["Entity"][0]["EntityName"]: {v["Key"]: v["Value"] for v in e["Values"]} for e in entries}

    def everything(self):
        return self.acls(), self.users(), self.quotas()
