"""Tenantry's admin port, used as Prometheus and an operator would use it."""

import http.client
import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

from devtools import DevError

PATIENCE = 120


def _call(
    connection: http.client.HTTPConnection, method: str, path: str, headers: dict[str, str], body: bytes | None = None
) -> bytes:
    try:
        connection.request(method, path, body, headers)
        reply = connection.getresponse()
        answer = reply.read()
    except (OSError, http.client.HTTPException) as error:
        raise DevError(f"{method} {path} failed: {error}") from error
    if reply.status not in (http.HTTPStatus.OK, http.HTTPStatus.CREATED):
        raise DevError(f"{method} {path} gave {reply.status}: {answer[:200]!r}")
    return answer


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


def request(port: int, token: str, method: str, path: str, body: object = None) -> dict[str, Any]:
    """An operator's call that must succeed. `path` is below /api/v1."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    content = None if body is None else json.dumps(body).encode()
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        return dict(json.loads(_call(connection, method, f"/api/v1{path}", headers, content)))


def administration(token: str, state_topic: str) -> str:
    """The policy's lines for a state, and for an operator who has `token`."""
    return (
        f'[state]\ntopic = "{state_topic}"\ncluster = "main"\n'
        f'[[operator]]\nname = "bench"\nrole = "admin"\ntokens = [{{ plain = "{token}" }}]\n'
    )


def create_client(port: int, token: str, name: str) -> None:
    request(port, token, "POST", "/clients", {"name": name})


def rescan(port: int, token: str, least_topics: int) -> None:
    report = request(port, token, "POST", "/rescan", {})
    if report["topics"] < least_topics or report["unreachable"] or report["faults"]:
        raise DevError(f"a rescan of {least_topics} topics went wrong: {report!s:.500}")
