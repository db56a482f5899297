"""Other projects' own programs, unpacked under .dev/ on first use, so that no service is installed."""

import shutil
import tempfile
from pathlib import Path

from devtools import CACHE
from devtools.locks import locked

from .release import run

CONDA_PACKAGES = [
    "docker-compose=5.5.1",
    "kubernetes-server=1.34.3",
    "kubernetes-client=1.34.3",
    "etcd=3.4.16",
    "kubernetes-helm=4.2.0",
]


def from_prometheus(program):
    path = CACHE / "prometheus/usr/bin" / program
    with locked(CACHE / "prometheus.lock"), tempfile.TemporaryDirectory() as download:
        if not path.exists():
            run("apt-get", "download", "prometheus", cwd=download)
            run("dpkg-deb", "--extract", *Path(download).glob("*.deb"), CACHE / "prometheus")
    return str(path)


def from_conda_forge(program):
    path = CACHE / "validators/bin" / program
    with locked(CACHE / "validators.lock"):
        if not path.exists():
            assert shutil.which("micromamba"), f"{program} comes from conda-forge: put micromamba on PATH"
            run("micromamba", "create", "--yes", "--prefix", path.parents[1], "--channel=conda-forge", *CONDA_PACKAGES)
    return str(path)
