"""The Debian package on a bare Debian 12, and `cmake --install` with the source gone."""

import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from devtools import ROOT
from devtools.proxy import Proxy, default_binary, wait_until_ready
from tests.e2e.support.user import User

from .container import Container, Files
from .release import BASE, BUILD, PACKAGE, run

UNIT = ROOT / "deploy/systemd/tenantry.service"
MAN_PAGE = ROOT / "deploy/tenantry.1"
INSTALLED = [
    "bin/tenantry",
    "lib/systemd/system/tenantry.service",
    "share/man/man1/tenantry.1.gz",
    "share/bash-completion/completions/tenantry",
    "share/zsh/vendor-completions/_tenantry",
    "share/fish/vendor_completions.d/tenantry.fish",
    "share/tenantry/examples/sidecar.toml",
    "share/tenantry/monitoring/alerts.yaml",
]


def subcommands(*command):
    listed = run(default_binary(), *command, "--help").partition("Subcommands:")[2]
    return re.findall(r"^  (\w+)", listed, re.MULTILINE)


def test_the_man_page_is_sound_and_has_exactly_the_commands():
    run("mandoc", "-Tlint", "-Wwarning", MAN_PAGE)
    real = {(name, verb) for name in subcommands() for verb in subcommands(name) or [""]}
    entries = re.findall(r"^\.It Cm (\w+) ?([a-z |]*)", MAN_PAGE.read_text(), re.MULTILINE)
    assert {(name, verb.strip()) for name, verbs in entries for verb in verbs.split("|")} == real


@pytest.mark.full
def test_systemd_accepts_the_unit_and_rates_it_well_confined(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(re.sub(r"(?m)^(Exec\w+)=tenantry", rf"\1={default_binary()}", UNIT.read_text()))
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
    # An unknown key gives only a warning.
    assert (result.returncode, result.stderr) == (0, "")
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


@contextmanager
def serving(files, user, command, cluster, tenant):
    """Shows that the command serves a tenant from /etc/tenantry/policy.toml, and at the end that it stops cleanly."""
    policy = Proxy(files.root / "etc/tenantry", cluster.bootstrap, tenant.toml())
    policy.config.chmod(0o640)
    env = {"PATH": "/usr/local/bin:/usr/bin"}
    container = Container(files.root, user, env, command, files.root / "tmp/proxy.log")
    try:
        wait_until_ready(container)
        client = User(policy.bootstrap, tenant)
        client.create_topic("orders")
        client.produce("orders", ["one"])
        assert client.values("orders") == User(cluster.bootstrap).values(tenant.prefix + "orders") == ["one"]
        yield container
    finally:
        status = container.stop()
    assert status == 0, container.log()


def from_unit(root, key):
    return re.findall(rf"^{key}=(.*)", (root / "usr" / INSTALLED[1]).read_text(), re.MULTILINE)


@pytest.mark.release
@pytest.mark.usefixtures("images")
def test_the_package_brings_its_dependencies_serves_and_goes(cluster, acme):
    with Files(BASE) as files, Files(PACKAGE) as built:
        (package,) = built.root.glob("*.deb")
        shutil.copy(package, files.root / "tmp")
        files.shell(f"apt-get update && apt-get install -y --no-install-recommends /tmp/{package.name}")
        assert [path for path in INSTALLED if not (files.root / "usr" / path).is_file()] == []
        assert files.shell("stat -c '%U %G %a' /etc/tenantry") == "root tenantry 2750"
        assert "tenantry" in files.shell(f"source /usr/{INSTALLED[3]}; complete -p tenantry")

        (user,), (start,) = from_unit(files.root, "User"), from_unit(files.root, "ExecStart")
        with serving(
            files, files.shell(f"echo $(id -u {user}):$(id -g {user})"), start.split(), cluster, acme
        ) as proxy:
            for step in from_unit(files.root, "ExecReload"):
                result = proxy.execute(*shlex.split(step.replace("${MAINPID}", "1")))
                assert result.returncode == 0, result.stderr
            proxy.wait_for_log("policy reloaded", timeout=30)

        files.shell(f"apt-get install -y --reinstall /tmp/{package.name} && apt-get purge -y tenantry")
        assert [path for path in INSTALLED if (files.root / "usr" / path).exists()] == []
        assert (files.root / "etc/tenantry/policy.toml").exists()


@pytest.mark.release
@pytest.mark.usefixtures("images")
def test_an_install_from_a_clone_serves_without_its_source(cluster, acme):
    with Files(BUILD) as files:
        files.shell("cd / && cmake --install /src/build --prefix /usr/local && rm -r /src")
        assert [path for path in INSTALLED if not (files.root / "usr/local" / path).is_file()] == []
        with serving(files, "65534:0", ["tenantry", "serve", "--config=/etc/tenantry/policy.toml"], cluster, acme):
            assert not (files.root / "src").exists()
