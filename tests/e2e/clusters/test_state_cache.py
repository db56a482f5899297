"""A replica starts from its cache while the state's cluster is down."""

import os
import shutil
import stat
import time

import pytest

from tests.e2e.admin.steps import readiness
from tests.e2e.support.admin import Login
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire.client import LoginFailed
from tests.e2e.wire.session import eventually

CACHE = 'cache = "state"'


def issue(site, login):
    issued = site.admin.post(f"/clients/{login}/tokens")
    return Login(login, issued["token"]), f"/clients/{login}/tokens/{issued['id']}"


def test_it_serves_the_other_cluster_and_catches_up_later(deploy, routes, connect, acme, far):
    site = deploy(replicas=2, state=CACHE)
    kept = site.new_client(acme.name)
    (revoked, first_path), (revoked_later, second_path) = issue(site, kept.login), issue(site, kept.login)
    topic = far.create(acme.prefix + "t").spelled("t")
    site.admin.delete(first_path)
    wait_for(lambda: (site.proxy.directory / "state").exists())
    site.proxy.stop()
    assert stat.S_IMODE((site.proxy.directory / "state").stat().st_mode) == 0o600
    site.operator(replica=1).delete(second_path)

    routes["near"].cut()
    site.proxy.start()
    status, text = eventually(lambda: readiness(site.admin), lambda found: found[0] == 200)
    assert "the state comes from the cache, and is" in text
    assert "comes from its cache" in site.admin.run("failover", "status").stderr
    connect(site, kept, "far").write(topic, b"direct")
    wait_for(lambda: site.admin.items("/failover")[0]["active"], "far")
    connect(site, kept, "producers").write(topic, b"failed over")
    with pytest.raises(LoginFailed):
        connect(site, revoked, "far")
    assert "near" in site.admin.refused(503, "POST", f"/clients/{kept.login}/tokens", {})
    assert readiness(site.admin)[0] == 200

    stale = connect(site, revoked_later, "far")
    routes["near"].mend()
    assert stale.any.is_closed(60)
    wait_for(lambda: readiness(site.admin), (200, "ready\n"))


def test_it_is_not_used_while_the_topic_can_be_read(deploy, connect, acme, tmp_path):
    site = deploy(state=CACHE)
    revoked, path = issue(site, site.new_client(acme.name).login)
    site.proxy.restart()
    shutil.copy2(site.proxy.directory / "state", tmp_path / "old")
    site.admin.delete(path)
    site.proxy.stop()
    shutil.copy2(tmp_path / "old", site.proxy.directory / "state")

    site.proxy.start()
    with pytest.raises(LoginFailed):
        connect(site, revoked, "far")
    assert "from the cache" not in site.proxy.log()


def test_one_that_cannot_be_trusted_is_refused_with_the_reason(deploy, routes, acme):
    site, stranger = deploy(acme.toml(), state=CACHE), deploy(acme.toml(), state=CACHE)
    for proxy in (site.proxy, stranger.proxy):
        proxy.stop()
    cache = site.proxy.directory / "state"
    whole = cache.read_bytes()
    routes["near"].cut()
    two_days_ago = (time.time() - 2 * 86_400,) * 2
    for reason, spoil in {
        "it is damaged": lambda: cache.write_bytes(whole[:-1]),
        "it is another deployment's": lambda: shutil.copy(stranger.proxy.directory / "state", cache),
        "it is too old": lambda: os.utime(cache, two_days_ago),
    }.items():
        cache.write_bytes(whole)
        spoil()
        site.proxy.start(wait=False)
        try:
            assert eventually(lambda: readiness(site.admin), lambda found, r=reason: r in found[1])[0] == 503
        finally:
            site.proxy.stop()


def test_a_cache_that_cannot_be_written_holds_up_no_change(deploy, acme):
    site = deploy(state='cache = "absent/state"')
    site.new_client(acme.name)
    site.logs("cannot write the state's cache .*No such file")
    assert readiness(site.admin)[0] == 200
