"""The schema registry's name, with several addresses or moving."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from devtools.ports import free_ports
from tests.e2e.schemas.registry import Caller, door_table
from tests.e2e.wire.session import eventually

from .network import PROMPTLY, within

REGISTRY = "registry.test"


@contextmanager
def registry_at(host, port, subject):
    """It keeps its connections open, and tells which one it is by its only subject."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            body = f'["{subject}"]'.encode()
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer((host, port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield
        server.shutdown()


@contextmanager
def unanswered_at(host, port):
    """The kernel drops attempts to connect once a socket's queue is full, as a firewall does."""
    with socket.create_server((host, port), backlog=0), socket.create_connection((host, port)):
        yield


@pytest.fixture
def port():
    return free_ports()


@pytest.fixture
def start_door(start_proxy, single, names, acme, port):
    def start():
        url, table = door_table(f"http://{REGISTRY}:{port}")
        return Caller(url, acme), start_proxy(acme.toml() + table, bootstrap=single.bootstrap, env=names.env)

    return start


def test_addresses_that_refuse_or_never_answer_are_passed_over(start_door, names, acme, port):
    names.set(REGISTRY, "127.0.0.2 127.0.0.3 127.0.0.1")
    with unanswered_at("127.0.0.3", port), registry_at("127.0.0.1", port, f"{acme.prefix}here"):
        caller, _ = start_door()
        with within(PROMPTLY):
            assert caller.get("/subjects") == ["here"]


def test_a_name_that_moves_is_followed_though_the_old_address_still_answers(start_door, names, acme, port):
    with registry_at("127.0.0.1", port, f"{acme.prefix}old"), registry_at("127.0.0.2", port, f"{acme.prefix}new"):
        caller, proxy = start_door()
        assert caller.code("GET", "/subjects") == 503
        eventually(lambda: "its name does not resolve" in proxy.log())
        names.set(REGISTRY, "127.0.0.1")
        eventually(lambda: caller.code("GET", "/subjects") == 200)
        assert caller.get("/subjects") == ["old"]
        names.set(REGISTRY, "127.0.0.2")
        eventually(lambda: caller.get("/subjects") == ["new"])
