"""What a container engine does, with unshare and chroot: process 1 of its own, a user, and a read-only root."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from devtools.process import Server

from .release import buildah


class Files:
    """A fresh copy of an image's files, at `root` while the context is open."""

    def __init__(self, image):
        self._container = buildah("from", "--pull-never", image)
        self.root = Path(buildah("mount", self._container))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        buildah("rm", self._container)

    def shell(self, script):
        """Runs as root, and may write."""
        return buildah("run", "--isolation=chroot", self._container, "bash", "-ec", script)


def _as_user(root, user, env, command):
    variables = [f"{name}={value}" for name, value in env.items()]
    chroot = [shutil.which("chroot"), f"--userspec={user}", "--groups=", str(root)]
    return ["setpriv", "--no-new-privs", "env", "-i", *variables, *chroot, *command]


class Container(Server):
    """It shares the machine's network, unless `own_network` gives it a loopback of its own and nothing else."""

    def __init__(self, root, user, env, command, log_file, *, own_network=False):
        self._identity = (root, user, env)
        for directory in ("proc", "dev"):
            (root / directory).mkdir(exist_ok=True)
        (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
        steps = [["mount", "--bind", root, root], ["mount", "-t", "proc", "proc", root / "proc"]]
        for device in ("dev/null", "dev/urandom"):
            (root / device).touch()
            steps.append(["mount", "--bind", f"/{device}", root / device])
        steps.append(["mount", "-o", "remount,bind,ro", root])
        if own_network:
            steps.append(["ip", "link", "set", "lo", "up"])
        steps.append(["exec", *_as_user(root, user, env, command)])
        script = "\n".join(shlex.join(map(str, step)) for step in steps)
        namespaces = ["--mount", "--pid", *(["--net"] if own_network else [])]
        super().__init__("the container", ["unshare", *namespaces, "--kill-child", "sh", "-ec", script], log_file)

    @property
    def pid(self):
        """Its process 1, as this machine numbers it."""
        return int(Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text())

    def execute(self, *command):
        enter = ["nsenter", f"--target={self.pid}", "--mount", "--pid", "--net"]
        return subprocess.run(enter + _as_user(*self._identity, command), capture_output=True, text=True, timeout=60)

    def stop(self, grace=30):
        if self.process.poll() is None:
            os.kill(self.pid, signal.SIGTERM)
        try:
            return self.process.wait(grace)
        except subprocess.TimeoutExpired:
            return self.kill()
