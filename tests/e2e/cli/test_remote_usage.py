"""The commands that ask a running proxy, where there is none: bad usage, and failures to connect."""

import pytest

from devtools.ports import free_ports

from .command import tenantry


@pytest.fixture(scope="module")
def nowhere():
    """The environment for a loopback port on which nothing listens."""
    return {"TENANTRY_SERVER": f"http://127.0.0.1:{free_ports()}", "TENANTRY_TOKEN": "hunter2"}


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["namespace", "create"], "T/NS is required"),
        (["namespace", "create", "acme"], "tenant/namespace"),
        (["namespace", "delete", "a/b/c"], "tenant/namespace"),
        (["namespace", "set", "a/b"], "nothing to change"),
        (["namespace", "set", "a/b", "--active", "no"], "true or false"),
        (["namespace", "set", "a/b", "--quota", "topics"], "KEY=N"),
        (["namespace", "set", "a/b", "--quota", "topics=1k"], "whole number"),
        (["namespace", "set", "a/b", "--quota", "{ topics: 1 }"], "TOML table"),
        (["namespace", "set", "a/b", "--prefix", "x", "--reset", "prefix"], "given twice"),
        (["namespace", "set", "a/b", "--prefix", b"\xff"], "UTF-8"),
        (["topic", "create", "a/b"], "tenant/namespace/name"),
        (["topic", "grow", "a/b/c"], "--partitions"),
        (["topic", "grow", "a/b/c", "--partitions", "1.5"], "whole number"),
        (["topic", "peek", "a/b/c", "--from-time", "01/02/2027"], "2027-01-31"),
        (["client", "delete", ""], "LOGIN is empty"),
        (["grant", "add", "login", "a/b"], "ACTION"),
        (["ontology", "create", "a/b/c", "--schema", "/missing.json"], "No such file"),
        (["topic", "list", "--ca", "/missing.pem"], "No such file"),
        (["topic", "list", "--server", "ftp://127.0.0.1"], "not http or https"),
        (["explain", "--config", "x", "--server", "y", "--as", "a", "b"], "not both"),
        (["--json", "token", "new", "a-b-c"], "does not take --json"),
        (["completion", "csh"], "csh"),
    ],
)
def test_bad_usage_is_found_before_anything_is_sent(nowhere, args, cause):
    result = tenantry(*args, env=nowhere)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("variable", "value"), [("TENANTRY_SERVER", ""), ("TENANTRY_TOKEN", ""), ("TENANTRY_TOKEN", "hunter2\r\nX: y")]
)
def test_a_missing_or_broken_variable_is_named(nowhere, variable, value):
    result = tenantry("topic", "list", env=nowhere | {variable: value})
    assert result.returncode == 2
    assert variable in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize("args", [["topic", "list"], ["explain", "--as", "a", "b"], ["health"]])
def test_an_unreachable_proxy_gives_status_1(nowhere, args):
    result = tenantry(*args, env=nowhere)
    assert (result.returncode, result.stdout) == (1, "")
    assert nowhere["TENANTRY_SERVER"].removeprefix("http://") in result.stderr
    assert "refused" in result.stderr


def test_health_never_gives_the_status_that_docker_reserves():
    assert tenantry("health", env={"TENANTRY_ADMIN_BIND": "127.0.0.1:port"}).returncode == 1
