"""The proxy as a child process on free loopback ports."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from devtools import ROOT, DevError
from devtools.ports import free_ports
from devtools.process import Server

BROKER_PORTS = 10


def default_binary() -> Path:
    path = Path(os.environ.get("TENANTRY_BIN") or ROOT / "build" / "tenantry")
    if not path.is_file():
        raise DevError(f"{path} does not exist; build it with ./dev test, or set TENANTRY_BIN")
    return path


def serve(binary: Path, config: Path, log_file: Path, env: Mapping[str, str] | None = None) -> Server:
    """Starts the proxy and waits until its ports are open."""
    server = Server("the proxy", [str(binary), "serve", "--config", str(config)], log_file, env)
    try:
        server.wait_for_log(r"\bready\b", timeout=60)
    except BaseException:
        server.kill()
        raise
    return server


class Proxy:
    """Runs while the context is open, with one cluster, one listener and `policy` in directory/policy.toml.

    `cluster` and `listener` are further lines for those two tables. `env` adds to the environment.
    """

    def __init__(
        self,
        directory: Path | str,
        bootstrap: str,
        policy: str = "",
        *,
        cluster: str = "",
        listener: str = "",
        env: Mapping[str, str] | None = None,
        binary: Path | str | None = None,
    ) -> None:
        self.directory = Path(directory)
        self.config = self.directory / "policy.toml"
        self.port = free_ports(1 + BROKER_PORTS)
        self.bootstrap = f"127.0.0.1:{self.port}"
        # The policy's default: the ten ports after the listener's own.
        self.broker_ports = range(self.port + 1, self.port + 1 + BROKER_PORTS)
        self._binary = Path(binary) if binary else default_binary()
        self._env = env
        self._log_file = self.directory / "proxy.log"
        self._server: Server | None = None
        self._head = (
            f"[cluster.main]\nbootstrap = {json.dumps(bootstrap.split(','))}\n{cluster}\n"
            f'[[listener]]\nbind = "{self.bootstrap}"\n{listener}\n'
        )
        self.directory.mkdir(parents=True, exist_ok=True)
        self.write_policy(policy)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self._started().process.pid

    @property
    def returncode(self) -> int | None:
        """None while the proxy runs."""
        return self._started().process.poll()

    def broker_port(self, broker_id: int) -> int:
        return self.broker_ports[broker_id % BROKER_PORTS]

    def log(self) -> str:
        """The standard error of every run so far."""
        return self._log_file.read_text(errors="replace")

    def memory_kib(self, field: str = "VmHWM") -> int:
        """A figure from /proc/PID/status: VmHWM is the peak resident size, VmRSS the present one."""
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(status[field].split()[0])

    def write_policy(self, policy: str) -> None:
        """Replaces the file in one step, so that a reload never reads half of it."""
        draft = self.config.with_suffix(".draft")
        draft.write_text(f"{self._head}{policy}\n")
        draft.replace(self.config)

    def start(self) -> None:
        self._server = serve(self._binary, self.config, self._log_file, self._env)

    def stop(self) -> int:
        """Sends SIGTERM unless the proxy has ended, and returns its exit status."""
        return self._started().stop()

    def restart(self) -> None:
        self.stop()
        self.start()

    def _started(self) -> Server:
        if self._server is None:
            raise DevError("the proxy has not been started")
        return self._server
