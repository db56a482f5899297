"""Runs the proxy as a manifest asks: as the plain binary, or in the image."""

import os
import re
import subprocess
from contextlib import ExitStack

from devtools.ports import free_ports
from devtools.process import Server
from devtools.proxy import BROKER_PORTS, default_binary

from .container import Container, Files
from .release import IMAGE, settings_of


class Ports:
    """Moves a manifest's own addresses to free ports on loopback, and the names in `elsewhere` to other addresses."""

    def __init__(self, elsewhere=None):
        self._elsewhere = elsewhere or {}
        self._moved = {}

    def __getitem__(self, port):
        return f"127.0.0.1:{self._moved[int(port)]}"

    def number(self, port):
        return self._moved[int(port)]

    def _move(self, match):
        if int(match[1]) not in self._moved:
            self._moved[int(match[1])] = free_ports(1 + BROKER_PORTS)
        return self[match[1]]

    def apply(self, text):
        text = re.sub(r"(?:0\.0\.0\.0|127\.0\.0\.1):(8081|9092|19092|9644)\b", self._move, text)
        for name, address in self._elsewhere.items():
            text = text.replace(name, address)
        return text


def write_files(root, files, group=-1):
    """As a pod's fsGroup leaves a Secret: readable by the owner and one group."""
    for name, text in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o440)
        os.chown(path, -1, group)


class Runtime(ExitStack):
    """What it has started must exit with 0 on SIGTERM when it closes. Files go under /etc/tenantry."""

    def __init__(self, directory):
        super().__init__()
        self._directory = directory
        self._count = 0

    def start(self, args, env, files=None, **options):
        self._count += 1
        directory = self._directory / f"workload-{self._count}"
        directory.mkdir()
        server = self._launch(directory, args, env, files or {}, **options)
        self.callback(self._stop, server)
        return server

    @staticmethod
    def _stop(server):
        status = server.stop()
        print(server.log()[-6000:])
        assert status == 0


class Process(Server):
    """The plain binary, with `directory` in place of a container's root."""

    def __init__(self, directory, args, env, files):
        self._directory = directory
        self._env = os.environ | {name: self._inside(value) for name, value in env.items()}
        write_files(directory, files)
        super().__init__("the proxy", self._command(args), directory / "log", self._env)

    def _inside(self, text):
        return text.replace("/etc/tenantry", f"{self._directory}/etc/tenantry")

    def _command(self, args):
        return [default_binary(), *map(self._inside, args)]

    def execute(self, program, *args):
        assert program == "tenantry", "the image has no other program"
        return subprocess.run(self._command(args), env=self._env, capture_output=True, text=True, timeout=60)


class Binary(Runtime):
    def _launch(self, directory, args, env, files):
        return Process(directory, args or ["serve"], env, files)


class Image(Runtime):
    def _launch(self, directory, args, env, files, **options):
        settings = settings_of(IMAGE)
        root = self.enter_context(Files(IMAGE)).root
        if "SSL_CERT_FILE" in env:
            # Here the system's authorities can really be replaced, which shows that OpenSSL finds them.
            files["/etc/ssl/certs/ca-certificates.crt"] = files.pop(env.pop("SSL_CERT_FILE"))
        write_files(root, files, group=int(settings["User"].partition(":")[2]))
        env = dict(entry.split("=", 1) for entry in settings["Env"]) | env
        command = [*settings["Entrypoint"], *(args or settings["Cmd"])]
        return Container(root, settings["User"], env, command, directory / "log", **options)
