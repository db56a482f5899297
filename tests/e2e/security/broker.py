"""A real broker that demands TLS and a login, and lets the service account do only what the docs list."""

import hashlib
import re
import secrets
import time
from contextlib import contextmanager

import jwt

from devtools import ROOT, kafka
from devtools.ports import free_ports
from tests.e2e.wire import errors
from tests.e2e.wire.session import Session, eventually

ACCOUNT = "tenantry"
SESSION_SECONDS = 5
LISTENERS = {"SCRAM": "SASL_SSL", "PLAIN": "SASL_SSL", "OAUTHBEARER": "SASL_SSL", "CERTIFICATE": "SSL"}
SCRAM_HASHES = {1: "sha256", 2: "sha512"}

RESOURCE_TYPES = {"Topic": 2, "Group": 3, "Cluster": 4, "TransactionalId": 5}
OPERATIONS = {
    "Read": 3,
    "Write": 4,
    "Create": 5,
    "Delete": 6,
    "Alter": 7,
    "Describe": 8,
    "DescribeConfigs": 10,
    "AlterConfigs": 11,
}
LITERAL, ALLOW = 3, 3


def documented_acls():
    """Each (resource type, operation) in the table of docs/security.md."""
    page = (ROOT / "docs" / "security.md").read_text()
    return re.findall(rf"^\| ({'|'.join(RESOURCE_TYPES)}) \| `(\w+)` \|", page, re.MULTILINE)


def service_token(seconds=600):
    """Kafka's default OAUTHBEARER validator takes unsigned tokens, and checks their subject and expiry."""
    now = int(time.time())
    return jwt.encode({"sub": ACCOUNT, "iat": now - 1, "exp": now + seconds}, None, "none")


class SecureBroker:
    """Its certificate names `localhost` alone. `operator` is a super user on a listener that no proxy is given."""

    def __init__(self, authority):
        self.authority = authority
        self.password = secrets.token_hex(16)
        first = free_ports(len(LISTENERS))
        self.ports = {name: first + index for index, name in enumerate(LISTENERS)}

    @contextmanager
    def running(self, directory, version):
        with (
            kafka.Cluster(directory, version=version, configure=self._configure) as cluster,
            Session(cluster.bootstrap) as self.operator,
        ):
            self.plaintext = cluster.bootstrap
            self._add_scram_account()
            self.allow(*documented_acls())
            yield self

    def _configure(self, _, settings):
        for name, port in self.ports.items():
            settings["listeners"] += f",{name}://127.0.0.1:{port}"
            settings["advertised.listeners"] += f",{name}://localhost:{port}"
            settings["listener.security.protocol.map"] += f",{name}:{LISTENERS[name]}"
        modules = "org.apache.kafka.common.security"
        scram = f"{modules}.scram.ScramLoginModule required;"
        plain = f'{modules}.plain.PlainLoginModule required user_{ACCOUNT}="{self.password}";'
        bearer = f'{modules}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
        settings |= {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.authority.issue("broker", "localhost").bundle,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.authority.path,
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "listener.name.certificate.ssl.client.auth": "required",
            "listener.name.scram.sasl.enabled.mechanisms": "SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.scram.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.scram.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.plain.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.plain.plain.sasl.jaas.config": plain,
            "listener.name.oauthbearer.sasl.enabled.mechanisms": "OAUTHBEARER",
            "listener.name.oauthbearer.oauthbearer.sasl.jaas.config": bearer,
            "connections.max.reauth.ms": SESSION_SECONDS * 1000,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "num.network.threads": 1,
        }

    def _add_scram_account(self):
        for mechanism, name in SCRAM_HASHES.items():
            salt = secrets.token_bytes(16)
            salted = hashlib.pbkdf2_hmac(name, self.password.encode(), salt, 4096)
            entry = {"Name": ACCOUNT, "Mechanism": mechanism, "Iterations": 4096, "Salt": salt}
            reply = self.operator.any.call("AlterUserScramCredentials", Upsertions=[entry | {"SaltedPassword": salted}])
            assert errors.absent_from(reply), reply

    def allow(self, *acls):
        self._change_acls("CreateAcls", "Creations", "", acls)

    def forbid(self, *acls):
        self._change_acls("DeleteAcls", "Filters", "Filter", acls)

    def _change_acls(self, api, field, suffix, acls):
        pattern_field = "PatternTypeFilter" if suffix else "ResourcePatternType"
        entries = [
            {
                f"ResourceType{suffix}": RESOURCE_TYPES[resource],
                f"ResourceName{suffix}": "kafka-cluster" if resource == "Cluster" else "*",
                pattern_field: LITERAL,
                f"Principal{suffix}": f"User:{ACCOUNT}",
                f"Host{suffix}": "*",
                "Operation": OPERATIONS[operation],
                "PermissionType": ALLOW,
            }
            for resource, operation in acls
        ]
        expected = self._count_acls() + (-len(acls) if suffix else len(acls))
        reply = self.operator.any.call(api, **{field: entries})
        assert errors.absent_from(reply), reply
        eventually(self._count_acls, lambda count: count == expected)

    def _count_acls(self):
        anything = {"ResourceTypeFilter": 1, "PatternTypeFilter": 1, "Operation": 1, "PermissionType": 1}
        unnamed = {"ResourceNameFilter": None, "PrincipalFilter": None, "HostFilter": None}
        reply = self.operator.any.call("DescribeAcls", **anything, **unnamed)
        return sum(len(resource["Acls"]) for resource in reply["Resources"])

    def access(self, login="SCRAM-SHA-512", secret=None):
        """The options of `start_proxy` for a SASL mechanism or "CERTIFICATE". `secret` is in the policy's form."""
        tls = f'ca = "{self.authority.path}"'
        sasl = f'sasl = {{ mechanism = "{login}", '
        if login == "CERTIFICATE":
            tls, sasl = f"{tls}, {self.authority.issue(ACCOUNT).toml()}", ""
        elif login == "OAUTHBEARER":
            sasl += f"token = {secret or plain_secret(service_token())} }}"
        else:
            sasl += f'username = "{ACCOUNT}", password = {secret or plain_secret(self.password)} }}'
        port = self.ports[login.partition("-")[0]]
        return {"bootstrap": f"localhost:{port}", "cluster": f"tls = {{ {tls} }}\n{sasl}"}


def plain_secret(text):
    return f'{{ plain = "{text}" }}'
