"""Logs that nobody reads or that cannot be written: clients go on, and operators' lines are never lost."""

import json
import os
import resource
import shutil
import signal
from itertools import islice

import pytest

from tests.e2e.support.waiting import wait_for

from .host import (
    assert_stops_in_time,
    cause_refusals,
    logs_in,
    metric,
    redirected,
    revoke,
    start_unheard,
    status,
    unread_pipe,
)

NEW_NAMESPACE = ("POST", "/namespaces", {"id": "new/prod"})
REVOCATION = r'audit: \{.*"admin_change".*DELETE /api/v1/clients/\S+/tokens/ID'


def edit_policy(site, old, new):
    site.proxy.config.write_text(site.proxy.config.read_text().replace(old, new))


def assert_only_revocations_are_made(site, client):
    assert "audit log" in site.admin.refused(503, *NEW_NAMESPACE)
    site.admin.refused(404, "GET", "/namespaces/new/prod")
    revoke(site, client)
    assert metric(site, "tenantry_audit_log_up") == 0
    assert (status(site, "/healthz"), status(site, "/readyz")) == (200, 200)


def await_changes_are_made(site):
    wait_for(lambda: site.admin.request(*NEW_NAMESPACE).status, 201, timeout=20)


def test_standard_error_that_nobody_reads_holds_up_nothing(plan, opened, tmp_path, acme):
    pipe = opened(unread_pipe(tmp_path / "pipe"))
    others = [type(acme).unique("team") for _ in range(5)]
    site = plan("".join(team.toml() for team in others), binary=redirected(tmp_path, f"2>{pipe.path}"))
    start_unheard(site)
    for team in others:
        cause_refusals(site, team, 1000)
    assert logs_in(site, acme)
    site.admin.call(*NEW_NAMESPACE)
    assert metric(site, "tenantry_log_lines_dropped_total") > 0
    assert status(site, "/healthz") == 200
    assert_stops_in_time(site)


@pytest.mark.parametrize(
    "destination", ["file", "standard output", pytest.param("ordinary log", marks=pytest.mark.full)]
)
def test_an_audit_log_that_nobody_reads_stops_only_what_must_be_recorded(plan, opened, tmp_path, acme, destination):
    pipe = opened(unread_pipe(tmp_path / "pipe"))
    redirection, old, new = {
        "file": ("", "audit.jsonl", str(pipe.path)),
        "standard output": (f">{pipe.path}", 'file = "audit.jsonl"', ""),
        "ordinary log": (f"2>{pipe.path}", '[audit]\nfile = "audit.jsonl"', ""),
    }[destination]
    site = plan(binary=redirected(tmp_path, redirection))
    edit_policy(site, old, new)
    site.start(wait=False)
    wait_for(lambda: (pipe.read(), status(site, "/readyz"))[1], 200)

    def post(*request):
        """The first rescan's lines may fill the pipe too."""
        replies = (site.admin.request("POST", *request) for _ in iter(pipe.read, None))
        return next(reply for reply in islice(replies, 1000) if reply.status != 503).json

    login = post("/clients", {"name": "app", "vertical": "prod", "tenant": "live"})["login"]
    client = type(acme)("live", post(f"/clients/{login}/tokens")["token"])
    cause_refusals(site, acme, 100)
    assert_only_revocations_are_made(site, client)
    if destination != "ordinary log":
        site.logs(REVOCATION)

    wait_for(lambda: "/tokens/ID" in pipe.read())
    wait_for(lambda: (pipe.read(), site.admin.request(*NEW_NAMESPACE).status)[1], 201, timeout=20)
    cause_refusals(site, acme, 100)
    assert_stops_in_time(site)


def test_a_fifo_may_get_its_reader_later(plan, acme):
    site = plan()
    fifo = site.proxy.directory / "audit.jsonl"
    os.mkfifo(fifo)
    site.start()
    assert logs_in(site, acme)
    site.admin.refused(503, *NEW_NAMESPACE)
    with fifo.open() as reader:
        assert json.loads(reader.readline())["event"] == "login"
        await_changes_are_made(site)


def test_closed_streams_are_not_taken_for_sockets(plan, tmp_path, acme):
    site = plan(binary=redirected(tmp_path, "<&- >&- 2>&-"))
    edit_policy(site, 'file = "audit.jsonl"', "")
    start_unheard(site)
    assert {os.readlink(f"/proc/{site.proxy.pid}/fd/{fd}") for fd in range(3)} == {"/"}
    cause_refusals(site, acme, 3)
    site.admin.refused(503, *NEW_NAMESPACE)
    assert metric(site, "tenantry_log_lines_dropped_total") > 0
    assert_stops_in_time(site)


def test_an_operators_line_is_logged_at_any_level(plan):
    site = plan(env={"TENANTRY_LOG_LEVEL": "error"})
    edit_policy(site, '[audit]\nfile = "audit.jsonl"', "")
    start_unheard(site)
    site.admin.call(*NEW_NAMESPACE)
    assert '"name":"new/prod"' in site.proxy.log()


def test_with_the_folder_gone_access_can_be_taken_away_and_nothing_else(plan):
    site = plan()
    folder = site.proxy.directory / "audit"
    folder.mkdir()
    edit_policy(site, "audit.jsonl", "audit/audit.jsonl")
    site.start()
    ops = site.admin
    ops.post("/namespaces", {"id": "shared/prod", "everyone": ["produce", "consume"]})
    ops.put("/listing", {"namespaces": ["shared/prod"]})
    client = site.new_client("live", rights=["produce", "consume"], grants={"shared/prod": ["produce", "consume"]})
    path, grant = f"/clients/{client.login}", {"login": client.login, "target": "shared/prod"}
    shutil.rmtree(folder)

    assert_only_revocations_are_made(site, client)
    site.logs(REVOCATION)
    for method, route, narrower, wider in (
        ("PATCH", path, {"rights": ["consume"]}, {"rights": ["produce"]}),
        ("PUT", "/grants", grant | {"actions": ["consume"]}, grant | {"actions": ["consume", "manage"]}),
        ("PUT", "/listing", {"namespaces": []}, {"namespaces": [], "granted": True}),
        ("PATCH", "/namespaces/shared/prod", {"everyone": ["consume"]}, {"everyone": [], "app_id": "x"}),
        ("PATCH", "/namespaces/shared/prod", {"active": False}, {"active": True}),
    ):
        ops.call(method, route, narrower)
        ops.refused(503, method, route, wider)
    ops.refused(503, "POST", f"{path}/tokens", {})
    ops.delete("/grants", **grant)
    ops.delete(path)

    folder.mkdir()
    await_changes_are_made(site)
    kept = [json.loads(line) for line in (folder / "audit.jsonl").read_text().splitlines()]
    assert len([line for line in kept if line["event"] == "admin_change"]) == 9


def test_a_full_disk_leaves_whole_lines_and_the_file_can_be_rotated(plan, acme):
    site = plan()
    file = site.proxy.directory / "audit.jsonl"
    file.write_text('{"event":"earlier"}\n' * 50_000)
    site.start()
    client = site.new_client("live")
    room = file.stat().st_size + 50
    resource.prlimit(site.proxy.pid, resource.RLIMIT_FSIZE, (room, room))
    assert_only_revocations_are_made(site, client)
    site.logs(REVOCATION)
    cause_refusals(site, acme, 3)

    rotated = file.rename(file.with_suffix(".1"))
    # A reload that is refused must not keep the file from being opened anew.
    edit_policy(site, "[audit]", "[misspelt]")
    os.kill(site.proxy.pid, signal.SIGHUP)
    await_changes_are_made(site)
    assert rotated.read_text().endswith("}\n")
    assert [line["api"].split()[0] for line in site.audit("admin_change")] == ["DELETE", "POST"]
    assert len(site.audit("refusal")) == 3
    assert_stops_in_time(site)


def test_a_line_that_a_crash_has_torn_does_not_spoil_the_next(plan, acme):
    site = plan(state=None)
    file = site.proxy.directory / "audit.jsonl"
    file.write_text('{"event":"to')
    site.start()
    assert logs_in(site, acme)
    wait_for(lambda: [json.loads(line)["event"] for line in file.read_text().split("\n")[1:-1]], ["login"], timeout=10)
