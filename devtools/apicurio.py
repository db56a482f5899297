"""Apicurio Registry, run as a child process on loopback. It keeps its schemas in memory."""

import subprocess
import tempfile
from pathlib import Path
from typing import Self

from devtools import CACHE, maven
from devtools.kafka import CHEAP_JVM
from devtools.locks import locked
from devtools.ports import free_ports
from devtools.process import Server

VERSION = "2.6.13.Final"


def installation() -> Path:
    archive = maven.archive("io.apicurio", "apicurio-registry-app", VERSION, "all")
    directory = CACHE / f"apicurio-{VERSION}"
    with locked(CACHE / "apicurio.lock"):
        if not directory.exists():
            draft = Path(tempfile.mkdtemp(dir=CACHE))
            subprocess.run(["tar", "-xzf", archive, "-C", draft], check=True)
            draft.rename(directory)
    return directory


class Apicurio:
    """Starts when it is made, so that several can start together. Entering it waits until it is ready."""

    def __init__(self, directory: Path, port: int | None = None) -> None:
        port = port or free_ports()
        self.url = f"http://127.0.0.1:{port}/apis/ccompat/v7"
        options = [
            "-Dquarkus.http.host=127.0.0.1",
            f"-Dquarkus.http.port={port}",
            "-Dregistry.ccompat.max-subjects=100000",
        ]
        jar = installation() / f"apicurio-registry-app-{VERSION}-runner.jar"
        directory.mkdir(parents=True, exist_ok=True)
        self.server = Server("Apicurio", ["java", *CHEAP_JVM, *options, "-jar", str(jar)], directory / "apicurio.log")

    def __enter__(self) -> Self:
        try:
            self.server.wait_for_log("Listening on", timeout=240)
        except BaseException:
            self.server.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.server.kill()
