"""A proxy as an operator would run it: TLS to its clients, and TLS and a login to the broker."""

import json
import re
import socket
from contextlib import ExitStack

from tests.e2e.wire import errors
from tests.e2e.wire.client import Client, LoginFailed
from tests.e2e.wire.session import Session, eventually

from .stock_clients import Access

POLICY_VIOLATION = 44
# The promise is a second; the rest is for a busy machine.
PROMPTLY = 3
REFUSED = (LoginFailed, OSError)


def is_served(client):
    try:
        return bool(client.call("Metadata", 4, Topics=[])["Brokers"])
    except TimeoutError:
        raise
    except OSError:
        return False


def is_dropped(sock, within=PROMPTLY):
    """Whether the peer closes the socket in time, whatever it sends first."""
    sock.settimeout(within)
    try:
        while sock.recv(1 << 16):
            pass
    except TimeoutError:
        return False
    except OSError:
        pass
    return True


def log_in_with_jwt(client, token):
    assert errors.absent_from(client.call("SaslHandshake", 1, Mechanism="OAUTHBEARER"))
    return client.call("SaslAuthenticate", 1, AuthBytes=f"n,,\1auth=Bearer {token}\1\1".encode())


class TlsSession(Session):
    def __init__(self, bootstrap, tenant, tls):
        self._tls = tls
        super().__init__(bootstrap, tenant.login, tenant.token)

    def open(self, address, **options):
        return super().open(address, tls=self._tls, **options)


class Site:
    """Closes the connections that it opened. `authority` is None for a listener without TLS."""

    def __init__(self, proxy, authority):
        self.proxy = proxy
        self.bootstrap = f"localhost:{proxy.port}"
        self._authority = authority
        self._tls = authority and authority.trusting()
        self._opened = ExitStack()

    def close(self):
        self._opened.close()

    def access(self, tenant=None, mechanism="SCRAM-SHA-512", **changes):
        login = {"mechanism": mechanism, "login": tenant.login, "secret": tenant.token} if tenant else {}
        return Access(**{"bootstrap": self.bootstrap, "ca": self._authority and self._authority.path} | login | changes)

    def socket(self):
        return self._opened.enter_context(socket.create_connection(("127.0.0.1", self.proxy.port), 30))

    def connect(self, tenant=None, **options):
        login = (tenant.login, tenant.token) if tenant else ()
        return self._opened.enter_context(Client(self.bootstrap, *login, **{"tls": self._tls} | options))

    def admits(self, tenant, **options):
        try:
            with self.connect(tenant, **options) as client:
                return is_served(client)
        except TimeoutError:
            raise
        except REFUSED:
            return False

    def session(self, tenant):
        return self._opened.enter_context(TlsSession(self.bootstrap, tenant, self._tls))

    def logs(self, pattern, within=30):
        """Waits for a line on standard error."""
        try:
            return eventually(lambda: re.search(pattern, self.proxy.log()), within=within)
        except AssertionError:
            raise AssertionError(f"no {pattern!r} in the log:\n{self.proxy.log()[-3000:]}") from None

    def reload(self, change):
        """Runs `change` or writes it as the policy. Returns what was logged up to the verdict."""
        start = len(self.proxy.log())
        change() if callable(change) else self.proxy.write_policy(change)
        verdict = re.compile(r"(policy reloaded|reload refused).*\n")
        return eventually(lambda: self.proxy.log()[start:], verdict.search)

    def audit(self, event=None):
        """The whole lines of `AUDIT`'s file."""
        text = (self.proxy.directory / "audit.jsonl").read_text()
        entries = [json.loads(line) for line in text.split("\n")[:-1]]
        return [entry for entry in entries if event in (None, entry["event"])]

    def audited(self, event, count=1):
        return eventually(lambda: self.audit(event), lambda entries: len(entries) >= count)


AUDIT = '\n[audit]\nfile = "audit.jsonl"\n'
