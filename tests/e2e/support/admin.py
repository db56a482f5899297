"""Replicas with an admin port and a state topic of their own, and an operator's two ways to them: HTTP and the CLI."""

import http.client
import json
import os
import re
import secrets
import signal
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from devtools.proxy import Proxy, default_binary

from .user import TIMEOUT, User
from .waiting import wait_for

ROLES = ("viewer", "topic_admin", "namespace_admin", "admin")


def unique(stem):
    return stem + secrets.token_hex(4)


class Login(NamedTuple):
    login: str
    token: str


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Operator:
    """Someone with a token, at one replica. Paths are below /api/v1, and keywords are the query."""

    def __init__(self, port, token, tls=None):
        self.port, self.token, self._tls = port, token, tls
        self.url = f"https://localhost:{port}" if tls else f"http://127.0.0.1:{port}"

    def fetch(self, path, method="GET", body=None, headers=None):
        """Any request, to any path of the port, with no token but what `headers` holds."""
        if self._tls:
            connection = http.client.HTTPSConnection("localhost", self.port, timeout=TIMEOUT, context=self._tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        with closing(connection):
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())

    def request(self, method, path, body=None, /, **query):
        """Gives the reply, whatever its status. A body of bytes is sent as it is."""
        headers = {"Authorization": f"Bearer {self.token}"}
        if body is not None:
            headers["Content-Type"] = "application/json"
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.fetch(f"/api/v1{path}" + (f"?{urlencode(query)}" if query else ""), method, body, headers)

    def call(self, method, path, body=None, /, **query):
        """Gives the JSON of a request that must succeed."""
        reply = self.request(method, path, body, **query)
        assert reply.status in (200, 201), f"{method} {path}: {reply.status} {reply.text}"
        return reply.json

    def get(self, path, /, **query):
        return self.call("GET", path, **query)

    def post(self, path, body=None, /):
        return self.call("POST", path, body or {})

    def put(self, path, body, /):
        return self.call("PUT", path, body)

    def patch(self, path, body, /):
        return self.call("PATCH", path, body)

    def delete(self, path, /, **query):
        return self.call("DELETE", path, **query)

    def items(self, path, /, **query):
        """Every page of a list."""
        page = self.get(path, **query)
        items = page["items"]
        while page["next"] is not None:
            page = self.get(path, **query, after=page["next"])
            items += page["items"]
        return items

    def refused(self, status, method, path, body=None, /, **query):
        """Gives the one-line message of a request that must fail with `status`."""
        reply = self.request(method, path, body, **query)
        assert reply.status == status, f"{method} {path}: {reply.status} {reply.text}"
        assert len(reply.json["error"].splitlines()) == 1
        return reply.json["error"]

    @property
    def env(self):
        return {"TENANTRY_SERVER": self.url, "TENANTRY_TOKEN": self.token}

    def run(self, *args, status=0):
        """Runs `tenantry ARGS`, which must exit with `status` unless that is None."""
        command = [default_binary(), *map(str, args)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, env=os.environ | self.env)
        assert status in (None, result.returncode), f"{args}: {result.returncode}\n{result.stdout}{result.stderr}"
        return result

    def json(self, *args, status=0):
        return json.loads(self.run(*args, "--json", status=status).stdout)


class Deployment:
    """Replicas of one policy, which run while the context is open and must then stop cleanly.

    `bootstrap` is one cluster's address, or maps names to addresses; the first holds the state. With several, `policy`
    must say where topics live. There is an operator named after each role, and one named ROLE-TENANT for each of
    `tenants`. `state` is further lines for [state], or None to leave that table out. Each replica has an audit file.
    `tls` is a client's context for an admin port with TLS. Other options go to `Proxy`.
    """

    def __init__(self, directory, bootstrap, policy="", *, replicas=1, tenants=(), state="", tls=None, **options):
        self.clusters = {"main": bootstrap} if isinstance(bootstrap, str) else bootstrap
        self.state_topic = unique("_tenantry-")
        self.tokens = {}
        self._tls = tls
        self._killed = set()
        self._common = '\n[audit]\nfile = "audit.jsonl"\n'
        if state is not None:
            self._common += f'[state]\ncluster = "{next(iter(self.clusters))}"\ntopic = "{self.state_topic}"\n{state}\n'
        for tenant in (None, *tenants):
            for role in ROLES:
                self._declare_operator(role, tenant)
        self.proxies = [
            Proxy(Path(directory, f"replica-{index}"), bootstrap, policy + self._common, **{"admin": ""} | options)
            for index in range(replicas)
        ]
        self.proxy = self.proxies[0]
        self.admin = self.operator()
        self.direct = User(next(iter(self.clusters.values())))

    def _declare_operator(self, role, tenant):
        name = f"{role}-{tenant}" if tenant else role
        token = self.tokens[role, tenant] = secrets.token_hex(16)
        self._common += f'[[operator]]\nname = "{name}"\nrole = "{role}"\ntokens = [{{ plain = "{token}" }}]\n'
        self._common += f'tenant = "{tenant}"\n' if tenant else ""

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self, *, wait=True):
        self._killed.clear()
        for proxy in self.proxies:
            proxy.start(wait=False)
        try:
            for proxy in self.proxies if wait else ():
                proxy.wait_until_ready()
        except BaseException:
            for proxy in self.proxies:
                proxy.kill()
            raise

    def stop(self):
        statuses = {index: proxy.stop() for index, proxy in enumerate(self.proxies)}
        for proxy in self.proxies:
            print(f"Log of the replica on {proxy.bootstrap}:\n{proxy.log()[-6000:]}")
        failed = {index: status for index, status in statuses.items() if status and index not in self._killed}
        assert not failed, f"replicas died or did not stop cleanly: {failed}"

    def kill(self, replica):
        self._killed.add(replica)
        self.proxies[replica].kill()

    def operator(self, role="admin", tenant=None, *, replica=0):
        return Operator(self.proxies[replica].admin_port, self.tokens[role, tenant], self._tls)

    def user(self, client, *, cluster=None, replica=0):
        """A Kafka user of the proxy. `client` is anything with a login and a token."""
        proxy = self.proxies[replica]
        return User(proxy.listeners[cluster] if cluster else proxy.bootstrap, client)

    def new_client(self, tenant, vertical="prod", name="app", **keys):
        """Makes a client and a token through the API."""
        login = self.admin.post("/clients", {"name": name, "vertical": vertical, "tenant": tenant} | keys)["login"]
        return Login(login, self.admin.post(f"/clients/{login}/tokens")["token"])

    def write_policy(self, policy, *, replicas=None):
        for replica in replicas or range(len(self.proxies)):
            self.proxies[replica].write_policy(policy + self._common)

    def reload(self, policy):
        """Gives every replica a new file, and returns what the first logged up to its verdict."""
        starts = [len(proxy.log()) for proxy in self.proxies]
        self.write_policy(policy)
        for proxy in self.proxies:
            os.kill(proxy.pid, signal.SIGHUP)
        for replica, start in enumerate(starts):
            self.logs(r"(policy reloaded|reload refused).*\n", replica=replica, start=start)
        return self.proxy.log()[starts[0] :]

    def logs(self, pattern, *, replica=0, start=0):
        """Waits for `pattern` on standard error."""
        wait_for(lambda: bool(re.search(pattern, self.proxies[replica].log()[start:])), timeout=30)

    def audit(self, event=None, *, replica=0):
        """The whole lines written so far."""
        lines = (self.proxies[replica].directory / "audit.jsonl").read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, lines) if event in (None, entry["event"])]
