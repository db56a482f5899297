"""Installs or builds each driver under .dev/ once, and gives the command that starts it."""

import functools
import hashlib
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from devtools import CACHE, DevError, kafka, maven
from devtools.locks import locked

DRIVERS = Path(__file__).parent / "drivers"
INSTALLED = CACHE / "clients"
GO_RELEASE = "1.26.8"


def _run(*command, cwd=None):
    if shutil.which(command[0]) is None:
        raise DevError(f"{command[0]} is not on PATH; see tests/e2e/clients/README.md")
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if result.returncode != 0:
        raise DevError(f"{' '.join(map(str, command))[:200]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def _once(name, inputs, build):
    """The directory that `build` filled. It is built again when a text or a file among `inputs` changes."""
    digest = hashlib.sha256(b"\0".join(i.read_bytes() if isinstance(i, Path) else i.encode() for i in inputs))
    directory = INSTALLED / f"{name}-{digest.hexdigest()[:8]}"
    with locked(INSTALLED / f"{name}.lock"):
        if not directory.exists():
            draft = INSTALLED / f"{name}.draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            build(draft)
            draft.rename(directory)
    return directory


@functools.cache
def python(script, *requirements):
    def install(directory):
        _run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", directory, *requirements)

    packages = _once(requirements[0].replace("==", "-"), requirements, install)
    # -S hides the test run's own packages, which hold another confluent-kafka.
    return ["env", f"PYTHONPATH={packages}", sys.executable, "-S", DRIVERS / "python" / script]


@functools.cache
def java(main_class, version):
    if version == kafka.NEWEST:
        jars = kafka.classpath(version)
    else:
        client = f"org.apache.kafka:kafka-clients:{version}"
        jars = maven.classpath(f"kafka-clients-{version}", client, kafka.SLF4J_SIMPLE)
    sources = [DRIVERS / "java" / f"{name}.java" for name in ("Driver", main_class)]

    def compile_into(directory):
        _run("javac", "-Xlint:all,-path", "-Werror", "-proc:none", "-cp", jars, "-d", directory, *sources)

    classes = _once(f"java-{version}", sources, compile_into)
    return ["java", *kafka.CHEAP_JVM, kafka.LOG_WARNINGS, "-cp", f"{classes}:{jars}", main_class]


def _unpack_go(directory):
    """Go's releases are modules, so an older Go can fetch one and check it against the checksum database."""
    machine = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    module = f"golang.org/toolchain@v0.0.1-go{GO_RELEASE}.linux-{machine}"
    _run("go", "mod", "download", module, cwd=directory)
    root = directory / "go"
    shutil.copytree(Path(_run("go", "env", "GOMODCACHE").strip(), module), root)
    for path in [root, *root.rglob("*")]:
        is_program = path.is_relative_to(root / "bin") or path.is_relative_to(root / "pkg" / "tool")
        path.chmod(0o755 if is_program or path.is_dir() else 0o644)
    # A module cannot hold another's go.mod, so the release carries its own under this name.
    for hidden in list(root.rglob("_go.mod")):
        hidden.rename(hidden.with_name("go.mod"))


def go_tool():
    """The `go` on PATH, or a newer one if that is older than the drivers' go.mod asks."""

    def release(text):
        return tuple(map(int, re.search(r"\bgo ?(\d+)\.(\d+)", text).groups()))

    if release(_run("go", "version")) >= release((DRIVERS / "go" / "go.mod").read_text()):
        return "go"
    return _once("go-toolchain", [GO_RELEASE], _unpack_go) / "go" / "bin" / "go"


@functools.cache
def go(client):
    def build(directory):
        _run(go_tool(), "build", "-buildvcs=false", "-o", directory / "driver", ".", cwd=DRIVERS / "go")

    return [_once("go", sorted((DRIVERS / "go").iterdir()), build) / "driver", client]


@functools.cache
def node():
    sources = [DRIVERS / "node" / name for name in ("package.json", "driver.js")]

    def install(directory):
        for source in sources:
            shutil.copy(source, directory)
        _run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", cwd=directory)

    return ["node", _once("node", sources, install) / "driver.js"]
