"""The guides, typed into a shell as they are written, on the policies in conf/."""

import os
import re
import subprocess
from dataclasses import dataclass

import pytest

from devtools import ROOT
from devtools.ports import free_ports
from devtools.proxy import default_binary, serve
from tests.e2e.support.admin import unique
from tests.e2e.support.user import TIMEOUT
from tests.e2e.wire.session import eventually

from .steps import clear

ANY_OUTPUT = "..."
# Kafka and the relay take a moment, so a step that only reads may be tried again.
READS = re.compile(r" -[CL] |^tenantry usage ")


@dataclass
class Step:
    command: str
    output: list[str]


def steps_of(guide):
    for block in re.findall(r"^```console\n(.*?)^```", guide, re.MULTILINE | re.DOTALL):
        for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *output = entry.splitlines()
            yield Step(command, output)


class Shell:
    """Keeps exported variables and functions from one command to the next."""

    def __init__(self, directory):
        self._directory = directory
        (directory / "tenantry").symlink_to(default_binary().resolve())
        (directory / "memory.sh").write_text(f'export PATH="{directory}:{os.environ["PATH"]}" LC_ALL=C\n')

    def run(self, command):
        script = f"set -o pipefail; source memory.sh; trap '(export -p; declare -f) > memory.sh' EXIT\n{command}"
        return subprocess.run(
            ["bash", "-c", script], cwd=self._directory, input="", capture_output=True, text=True, timeout=TIMEOUT
        )

    def tokens(self):
        return dict(re.findall(r"^(\w+_TOKEN)=(.*)$", self.run("env").stdout, re.MULTILINE))


def is_as_written(step, result):
    shown = [line.split() for line in result.stdout.splitlines()]
    return result.returncode == 0 and (step.output == [ANY_OUTPUT] or shown == [line.split() for line in step.output])


@pytest.fixture
def follow(tmp_path, single, cluster):
    """Follows a guide on the test's ports. `words` get a tag, since other tests share the brokers."""
    replacements = {f"127.0.0.1:{port}": f"127.0.0.1:{free_ports(11)}" for port in (9092, 9644, 4100, 4200)}
    replacements |= {"127.0.0.1:19092": single.bootstrap, "127.0.0.1:29092": cluster.bootstrap.split(",")[0]}
    replacements["_tenantry"] = unique("_tenantry-")
    servers = []

    def own(path):
        pattern = rf"\b({'|'.join(map(re.escape, replacements))})\b"
        return re.sub(pattern, lambda found: replacements[found[0]], (ROOT / path).read_text())

    def run(name, *words, pages=None):
        replacements.update({word: unique(word) for word in words})
        config, shell = tmp_path / f"{name}.toml", Shell(tmp_path)
        config.write_text(own(f"conf/{name}.toml"))
        for step in steps_of("".join(own(f"docs/{page}.md") for page in pages or [name])):
            if step.command == f"tenantry serve --config conf/{name}.toml &":
                servers.append(serve(default_binary(), config, tmp_path / "proxy.log", shell.tokens()))
            else:
                patience = 30 if READS.search(step.command) else 0
                eventually(lambda s=step: shell.run(s.command), lambda r, s=step: is_as_written(s, r), within=patience)
        (server,) = servers
        assert server.stop() == 0

    yield run
    for server in servers:
        server.stop()
        print(server.log()[-4000:])


def test_streamnative(follow):
    follow("streamnative", "public", "tenant1", "tenant2")


def test_hermes(follow):
    follow("hermes", "acme")


def test_a_team_from_onboarding_to_offboarding(follow):
    follow("guides", "shop", pages=[f"guides/{job}" for job in ("onboard", "runaway", "bill", "offboard")])


def test_onesait(follow, direct):
    clear(direct, *(name for name in direct.listing() if re.search("_MYONTOLOGY$|-TENANT_RENE-", name)))
    follow("onesait")
