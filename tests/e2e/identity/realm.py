"""The tests' realm. Each person's password, and each client's secret but the proxy's, is PASSWORD."""

import json
import secrets
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

PASSWORD = secrets.token_hex(16)
PROXY_SECRET, PROXY_TOKEN_SECONDS = f"{PASSWORD}+/%41: é", 5
FOR_KAFKA = {
    "name": "kafka",
    "protocol": "openid-connect",
    "protocolMapper": "oidc-audience-mapper",
    "config": {"included.custom.audience": "kafka", "access.token.claim": "true"},
}


def service(name, mappers):
    return {"clientId": name, "secret": PASSWORD, "serviceAccountsEnabled": True, "protocolMappers": mappers}


def account_of(name, roles):
    return {"username": f"service-account-{name}", "enabled": True, "serviceAccountClientId": name, "realmRoles": roles}


def person(name, roles):
    profile = {"username": name, "firstName": name, "lastName": name, "email": f"{name}@example.test"}
    return profile | {"enabled": True, "realmRoles": roles, "credentials": [{"type": "password", "value": PASSWORD}]}


def realm_for(teams):
    services = {
        "acme-app": [f"kafka-{teams.acme}"],
        "beta-app": [f"kafka-{teams.beta}"],
        "homeless": ["kafka-absent"],
        "roleless": [],
        "for-another-service": [f"kafka-{teams.acme}"],
    }
    people = {"operator": [f"ops-{teams.acme}"], "visitor": []}
    console = {
        "clientId": "tenantry",
        "publicClient": True,
        "redirectUris": ["*"],
        "attributes": {"pkce.code.challenge.method": "S256"},
        "protocolMappers": [FOR_KAFKA],
    }
    proxy = service("proxy", [FOR_KAFKA]) | {
        "secret": PROXY_SECRET,
        "attributes": {"access.token.lifespan": str(PROXY_TOKEN_SECONDS)},
    }
    roles = {role for held in (services | people).values() for role in held}
    return {
        "realm": "main",
        "enabled": True,
        "roles": {"realm": [{"name": role} for role in sorted(roles)]},
        "clients": [console, proxy, *(service(name, [] if "another" in name else [FOR_KAFKA]) for name in services)],
        "users": [*(account_of(*item) for item in services.items()), *(person(*item) for item in people.items())],
    }


def token_endpoint(issuer):
    return f"{issuer}/protocol/openid-connect/token"


def service_token(issuer, name):
    form = urlencode({"grant_type": "client_credentials", "client_id": name, "client_secret": PASSWORD})
    with build_opener(ProxyHandler({})).open(token_endpoint(issuer), form.encode(), timeout=120) as reply:
        return json.load(reply)["access_token"]
