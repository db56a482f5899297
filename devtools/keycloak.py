"""Keycloak, run as a child process on loopback."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from devtools import maven
from devtools.kafka import CHEAP_JVM
from devtools.ports import free_ports
from devtools.process import Server

VERSION = "26.7.3"


def distribution() -> Path:
    return maven.archive("org.keycloak", "keycloak-quarkus-dist", VERSION)


@contextmanager
def running(directory: Path, realm: Mapping[str, object]) -> Iterator[str]:
    """Imports the realm, and gives its issuer's URL."""
    subprocess.run(["tar", "-xzf", distribution(), "--strip-components=1", "-C", directory], check=True)
    imports = directory / "data/import"
    imports.mkdir(parents=True)
    (imports / f"{realm['realm']}-realm.json").write_text(json.dumps(realm))
    port = free_ports()
    options = ["--http-host=127.0.0.1", f"--http-port={port}", "--import-realm", "--db=dev-mem"]
    # Its start takes a core for a while, which the tests beside it need more.
    command = ["nice", str(directory / "bin/kc.sh"), "start-dev", *options]
    server = Server("Keycloak", command, directory / "keycloak.log", {"JAVA_OPTS": " ".join(CHEAP_JVM)})
    try:
        server.wait_for_log("Listening on", timeout=400)
        yield f"http://127.0.0.1:{port}/realms/{realm['realm']}"
    finally:
        server.stop()
