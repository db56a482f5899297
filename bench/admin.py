"""Tenantry's admin port, used as Prometheus and an operator would use it."""

import http.client
import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from devtools import DevError

PATIENCE = 120


def _call(
    connection: http.client.HTTPConnection, method: str, path: str, headers: dict[str, str], sent: object = None
) -> bytes:
    try:
        connection.request(method, path, json.dumps(sent or {}) if method == "POST" else None, headers)
        reply = connection.getresponse()
        body = reply.read()
    except (OSError, http.client.HTTPException) as error:
        raise DevError(f"{method} {path} failed: {error}") from error
    if reply.status not in (http.HTTPStatus.OK, http.HTTPStatus.CREATED):
        raise DevError(f"{method} {path} gave {reply.status}: {body[:200]!r}")
    return body


@contextmanager
def repeating(action: Callable[[], object], pause: float) -> Iterator[None]:
    """Runs `action` again and again on another thread, and raises its failure at the end."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.wait(pause):
            action()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(loop)
        try:
            yield
        finally:
            stop.set()
        running.result()


@contextmanager
def scraping(port: int, interval: float) -> Iterator[None]:
    with (
        closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection,
        repeating(lambda: _call(connection, "GET", "/metrics", {}), interval),
    ):
        yield


def _post(port: int, token: str, path: str, body: object = None) -> bytes:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        return _call(connection, "POST", f"/api/v1{path}", headers, body)


def create_client(port: int, token: str, name: str) -> None:
    _post(port, token, "/clients", {"name": name})


def rescan(port: int, token: str, least_topics: int) -> None:
    report = json.loads(_post(port, token, "/rescan"))
    if report["topics"] < least_topics or report["unreachable"] or report["faults"]:
        raise DevError(f"a rescan of {least_topics} topics went wrong: {report!s:.500}")
