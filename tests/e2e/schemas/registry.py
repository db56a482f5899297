"""Someone who calls a schema registry, through the proxy or directly."""

import base64
import http.client
import json
from contextlib import closing
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from confluent_kafka.schema_registry import SchemaRegistryClient

from devtools.ports import free_ports


class Reply(NamedTuple):
    status: int
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Caller:
    def __init__(self, url, client=None, *, bearer=None, tls=None):
        self.url, self.client, self._tls = url, client, tls
        self.headers = {"Content-Type": "application/vnd.schemaregistry.v1+json"}
        if client:
            self.headers["Authorization"] = "Basic " + base64.b64encode(self._user_info.encode()).decode()
        if bearer:
            self.headers["Authorization"] = f"Bearer {bearer}"

    @property
    def _user_info(self):
        return f"{self.client.login}:{self.client.token}"

    def request(self, method, target, body=None):
        url = urlsplit(self.url)
        kind = http.client.HTTPSConnection if self._tls else http.client.HTTPConnection
        with closing(kind(url.netloc, timeout=90, **{"context": self._tls} if self._tls else {})) as connection:
            text = body if body is None or isinstance(body, str) else json.dumps(body)
            connection.request(method, url.path + target, text, self.headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read().decode())

    def call(self, method, target, body=None):
        reply = self.request(method, target, body)
        assert reply.status == 200, f"{method} {target}: {reply}"
        return reply.json

    def get(self, target):
        return self.call("GET", target)

    def code(self, method, target, body=None):
        """The error_code, or 200."""
        reply = self.request(method, target, body)
        return 200 if reply.status == 200 else reply.json["error_code"]

    def register(self, subject, schema):
        return self.call("POST", versions(subject), schema)["id"]

    def confluent(self):
        return SchemaRegistryClient(
            {"url": self.url} | ({"basic.auth.user.info": self._user_info} if self.client else {})
        )


def versions(subject, rest=""):
    return f"/subjects/{quote(subject, safe='')}/versions{rest}"


def avro(name, references=None, **fields):
    """`references` maps a type's name to the subject whose first version has it."""
    schema = {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}
    listed = [{"name": key, "subject": subject, "version": 1} for key, subject in (references or {}).items()]
    return {"schema": json.dumps(schema), "references": listed}


def door_table(upstream, extra=""):
    """A front door's URL, and its table."""
    bind = f"127.0.0.1:{free_ports()}"
    return f"http://{bind}", f'\n[schema_registry]\nbind = "{bind}"\nurl = "{upstream}"\n{extra}\n'
