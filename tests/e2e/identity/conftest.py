"""One Keycloak, with service accounts and people, and a proxy that trusts it."""

from types import SimpleNamespace

import pytest

from devtools import keycloak
from tests.e2e.support.admin import Deployment, unique

from .realm import realm_for


@pytest.fixture(scope="package")
def teams():
    return SimpleNamespace(acme=unique("acme"), beta=unique("beta"))


@pytest.fixture(scope="package")
def issuer(tmp_path_factory, teams):
    with keycloak.running(tmp_path_factory.mktemp("keycloak"), realm_for(teams)) as url:
        yield url


@pytest.fixture(scope="package")
def site(tmp_path_factory, single, issuer, teams):
    policy = f"""
[namespace."{teams.acme}/prod"]
[namespace."{teams.beta}/prod"]

[oauth]
issuer = "{issuer}"
audience = "kafka"
console_client_id = "tenantry"

[[oauth.rule]]
claim = "realm_access.roles"
match = "kafka-([a-z0-9]+)"
home = "$1/prod"

[[oauth.rule]]
claim = "realm_access.roles"
match = "ops-([a-z0-9]+)"
role = "topic_admin"
tenant = "$1"
"""
    with Deployment(tmp_path_factory.mktemp("identity"), single.bootstrap, policy, tenants=[teams.acme]) as running:
        yield running
