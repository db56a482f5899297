"""What the image itself promises. The other files here send traffic through it."""

from pathlib import Path

import pytest

from devtools.proxy import wait_until_ready

from .container import Files
from .release import IMAGE, settings_of

pytestmark = pytest.mark.release


def test_two_variables_give_a_healthy_sidecar_with_no_privilege(image):
    # On a network of its own, the default ports are free, and nothing answers for Kafka.
    container = image.start([], {"TENANTRY_BOOTSTRAP": "127.0.0.1:19092", "TENANTRY_CLIENT": "app"}, own_network=True)
    wait_until_ready(container)
    kind, *check = settings_of(IMAGE)["Healthcheck"]["Test"]
    assert (kind, container.execute(*check).returncode) == ("CMD", 0)
    assert container.execute(*check, "--ready").returncode == 1

    process = Path(f"/proc/{container.pid}")
    status = dict(line.split(":\t", 1) for line in (process / "status").read_text().splitlines())
    assert set(status["Uid"].split() + status["Gid"].split()) == {"65532"}
    assert (int(status["CapEff"], 16), status["NSpid"].split()[-1]) == (0, "1")
    mounts = {fields[1]: fields[3] for fields in map(str.split, (process / "mounts").read_text().splitlines())}
    assert mounts["/"].startswith("ro,")
    sockets = map(str.split, (process / "net/tcp").read_text().splitlines())
    listening = {fields[1] for fields in sockets if fields[3] == "0A"}
    assert listening == {f"0100007F:{port:04X}" for port in (*range(9092, 9103), 9644)}


def test_the_health_check_fails_when_nothing_answers(image):
    policy = '[cluster.a]\nbootstrap = "127.0.0.1:19092"\n[[listener]]\nbind = "127.0.0.1:9092"\n[[client]]\nname = "a"'
    files = {"/etc/tenantry/policy.toml": policy}
    container = image.start([], {"TENANTRY_CONFIG": "/etc/tenantry/policy.toml"}, files, own_network=True)
    wait_until_ready(container)
    assert container.execute(*settings_of(IMAGE)["Healthcheck"]["Test"][1:]).returncode == 1


@pytest.mark.usefixtures("images")
def test_it_holds_only_its_own_programs_and_is_small():
    with Files(IMAGE) as files:
        paths = [path for path in files.root.rglob("*") if not path.is_symlink() and path.is_file()]
        assert {path.name for path in paths if path.parent.name.endswith("bin")} == {"tenantry", "tenantry-decoder"}
        assert (
            "BEGIN CERTIFICATE"
            in files.root.joinpath(*(files.root / "usr/lib/ssl/cert.pem").readlink().parts[1:]).read_text()
        )
        size = sum(path.stat().st_size for path in paths)
    print(f"The image's files take {size / 1e6:.1f} MB")
    assert size < 50e6
