"""A new tenant with one home, and a client there that is its admin."""

import secrets
from contextlib import ExitStack

from tests.e2e.support.admin import Login, unique
from tests.e2e.wire import errors, records
from tests.e2e.wire.client import Client, LoginFailed
from tests.e2e.wire.session import Session, eventually, fetch_request, produce_request, settled

from .access import Access


class Team(ExitStack):
    def __init__(self, site):
        super().__init__()
        self.site, self.tenant = site, unique("t")
        self.home, self.prefix = f"{self.tenant}/prod", f"{self.tenant}.prod."
        self.admin = self.declare("admin", admin=True)
        self.session = self.connect(self.admin)
        self.access = Access(self.session.any)

    def login_of(self, name):
        return f"{name}-prod-{self.tenant}"

    def declare(self, name, **keys):
        """A client that an operator makes."""
        return self.site.new_client(self.tenant, name=name, **keys)

    def make_user(self, name, *acls):
        """A client that the admin makes."""
        user = Login(self.login_of(name), secrets.token_hex(8))
        self.access.set_password(name, user.token)
        if acls:
            self.access.add(*acls)
        return user

    def logs_in(self, client, replica=0):
        try:
            Client(self.site.proxies[replica].bootstrap, *client).close()
        except LoginFailed:
            return False
        return True

    def connect(self, client, replica=0):
        """A change is in force on the first replica when its call returns, and on the others soon."""
        if replica:
            eventually(lambda: self.logs_in(client, replica))
        return self.enter_context(Session(self.site.proxies[replica].bootstrap, *client))


def write_error(session, topic, version=9):
    return errors.code_of(session.home.call("Produce", version, **produce_request((topic, records.batch(b"x")))))


def read_error(session, topic, version=12):
    return errors.code_of(session.home.call("Fetch", version, **fetch_request(topic)))


def listed(session, api, key):
    """The groups or transactional ids that ListGroups or ListTransactions gives."""
    return {value for name, value in errors.leaves(settled(lambda: session.home.call(api))) if name == key}
