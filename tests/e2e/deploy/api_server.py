"""A real Kubernetes API server on loopback. It stores and validates, and runs nothing."""

import json
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from devtools.ports import free_ports
from devtools.process import Server
from tests.e2e.support.waiting import wait_for

from .validators import from_conda_forge


@contextmanager
def api_server(directory, authority):
    """Gives an environment whose kubectl knows this server and no other."""
    port = free_ports(3)
    store, peer = (f"http://127.0.0.1:{port + offset}" for offset in (1, 2))
    serving, token = authority.issue("kubernetes", "localhost"), secrets.token_hex(16)
    (directory / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    cluster = {"server": f"https://localhost:{port}", "certificate-authority": str(authority.path)}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (directory / "kubeconfig").write_text(json.dumps(config))
    env = {"KUBECONFIG": str(directory / "kubeconfig"), "HOME": str(directory)}
    env["PATH"] = f"{Path(from_conda_forge('kubectl')).parent}:{os.environ['PATH']}"
    programs = {
        "etcd": {
            "data-dir": directory / "etcd",
            "listen-client-urls": store,
            "advertise-client-urls": store,
            "listen-peer-urls": peer,
        },
        "kube-apiserver": {
            "etcd-servers": store,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "tls-cert-file": serving.path,
            "tls-private-key-file": serving.key,
            "token-auth-file": directory / "tokens.csv",
            "service-account-issuer": "https://localhost",
            "service-account-key-file": serving.path,
            "service-account-signing-key-file": serving.key,
            "service-cluster-ip-range": "10.96.0.0/24",
        },
    }
    with ExitStack() as running:
        for name, options in programs.items():
            command = [from_conda_forge(name), *(f"--{key}={value}" for key, value in options.items())]
            running.callback(Server(name, command, directory / f"{name}.log").kill)
        probe = ["kubectl", "get", "namespace", "default"]
        wait_for(lambda: subprocess.run(probe, env=env, capture_output=True).returncode, 0, timeout=180)
        yield env
