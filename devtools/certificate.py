"""A certificate for servers on loopback."""

import subprocess
from pathlib import Path


def certificate_in(directory: Path) -> Path:
    """A self-signed certificate. Its key is beside it, where HAProxy looks."""
    path = directory / "server.pem"
    if not path.exists():
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{path}.key"]
        names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(["openssl", "req", "-x509", *key, *names, "-out", path], check=True, capture_output=True)
    return path
