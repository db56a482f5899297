"""The proxy as a child process on free loopback ports."""

import json
import os
import time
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


def launch(binary: Path, config: Path, log_file: Path, env: Mapping[str, str] | None = None) -> Server:
    return Server("the proxy", [str(binary), "serve", "--config", str(config)], log_file, env)


def wait_until_ready(server: Server) -> None:
    try:
        server.wait_for_log(r"\bready, with\b", timeout=60)
    except BaseException:
        server.kill()
        raise


def serve(binary: Path, config: Path, log_file: Path, env: Mapping[str, str] | None = None) -> Server:
    """Starts the proxy and waits until it takes clients."""
    server = launch(binary, config, log_file, env)
    wait_until_ready(server)
    return server


class Proxy:
    """Runs while the context is open, with `policy` in directory/policy.toml.

    `bootstrap` is the address of the cluster "main", or maps several clusters' names to theirs. Each gets one listener.
    `cluster` and `listener` are further lines for those tables. `admin`, even if empty, opens an admin port and is
    further lines for its table. `env` adds to the environment. `more_listeners` has the lines of others, by a name.
    """

    def __init__(
        self,
        directory: Path | str,
        bootstrap: str | Mapping[str, str],
        policy: str = "",
        *,
        cluster: str = "",
        listener: str = "",
        admin: str | None = None,
        env: Mapping[str, str] | None = None,
        binary: Path | str | None = None,
        more_listeners: Mapping[str, str] | None = None,
    ) -> None:
        self.directory = Path(directory)
        self.config = self.directory / "policy.toml"
        clusters = {"main": bootstrap} if isinstance(bootstrap, str) else bootstrap
        ports = {name: free_ports(1 + BROKER_PORTS) for name in (*clusters, *(more_listeners or {}))}
        self.listeners = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
        self.admin_port = None if admin is None else free_ports()
        # These three describe the first cluster's listener.
        self.port = next(iter(ports.values()))
        self.bootstrap = f"127.0.0.1:{self.port}"
        # The policy's default: the ten ports after the listener's own.
        self.broker_ports = range(self.port + 1, self.port + 1 + BROKER_PORTS)
        self._binary = Path(binary) if binary else default_binary()
        self._env = env
        self._log_file = self.directory / "proxy.log"
        self._server: Server | None = None
        self._head = "" if admin is None else f'[admin]\nbind = "127.0.0.1:{self.admin_port}"\n{admin}\n'
        for name, addresses in clusters.items():
            choice = f'cluster = "{name}"\n' if len(clusters) > 1 else ""
            self._head += (
                f"[cluster.{name}]\nbootstrap = {json.dumps(addresses.split(','))}\n{cluster}\n"
                f'[[listener]]\nbind = "{self.listeners[name]}"\n{choice}{listener}\n'
            )
        for name, lines in (more_listeners or {}).items():
            self._head += f'[[listener]]\nbind = "{self.listeners[name]}"\n{lines}\n'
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
        """The standard error of every run so far, with the lines that were already queued."""
        deadline = time.monotonic() + 2
        while self._is_logging() and time.monotonic() < deadline:
            time.sleep(0.002)
        return self._log_file.read_text(errors="replace")

    def _is_logging(self) -> bool:
        if self._server is None:
            return False
        try:
            threads = [stat.read_text() for stat in Path(f"/proc/{self.pid}/task").glob("*/stat")]
        except OSError:  # a thread has just ended
            return True
        return any("(log) R" in thread or "(log) D" in thread for thread in threads)

    def memory_kib(self, field: str = "VmHWM") -> int:
        """A figure from /proc/PID/status: VmHWM is the peak resident size, VmRSS the present one."""
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(status[field].split()[0])

    def write_policy(self, policy: str) -> None:
        """Replaces the file in one step, so that a reload never reads half of it."""
        draft = self.config.with_suffix(".draft")
        draft.write_text(f"{self._head}{policy}\n")
        draft.replace(self.config)

    def start(self, *, wait: bool = True) -> None:
        self._server = launch(self._binary, self.config, self._log_file, self._env)
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        wait_until_ready(self._started())

    def kill(self) -> None:
        self._started().kill()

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
