"""A server run as a child process."""

import os
import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from devtools import DevError


class Server:
    """Starts `command`, appending its output to `log_file`."""

    def __init__(self, name: str, command: Sequence[str], log_file: Path, env: Mapping[str, str] | None = None) -> None:
        self.name = name
        self._log_file = log_file
        with log_file.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={**os.environ, **(env or {})}
            )

    def log(self) -> str:
        """What this process wrote, without earlier runs that used the same file."""
        return self._log_file.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_for_log(self, pattern: str, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not re.search(pattern, self.log()):
            if self.process.poll() is not None:
                raise DevError(f"{self.name} exited with status {self.process.returncode}:\n{self.log()[-4000:]}")
            if time.monotonic() > deadline:
                raise DevError(f"{self.name} did not log {pattern!r} within {timeout} s:\n{self.log()[-4000:]}")
            time.sleep(0.02)

    def stop(self, grace: float = 30) -> int:
        """Sends SIGTERM, then SIGKILL after `grace` seconds. Returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(grace)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self) -> int:
        self.process.kill()
        return self.process.wait()
