"""--help and --version work on every command that the help itself lists."""

import re
import subprocess

import pytest

from devtools.proxy import default_binary

pytestmark = pytest.mark.core


def output(*args):
    result = subprocess.run([default_binary(), *args], capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stderr) == (0, ""), args
    return result.stdout


def commands(path=()):
    yield path
    _, _, section = output(*path, "--help").partition("Subcommands:\n")
    for name in re.findall(r"^  (\w+)", section.split("\n\n")[0], re.MULTILINE):
        yield from commands((*path, name))


def test_every_command_has_help_and_a_version():
    found = list(commands())
    assert set(found) >= {(), ("serve",), ("check",), ("explain",), ("token",), ("token", "new")}
    version = output("--version")
    assert re.search(r"\b\d+\.\d+\.\d+$", version)
    for path in found:
        assert re.search(rf"Usage: \S*{' '.join(['tenantry', *path])}\b", output(*path, "--help"))
        assert output(*path, "--version") == version
