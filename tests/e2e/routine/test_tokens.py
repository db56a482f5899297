"""Tokens' labels and times, and connection settings that work as they are printed."""

import os
import subprocess
import time
from datetime import datetime

import pytest

from devtools import kafka
from tests.e2e.admin.steps import admits, exported
from tests.e2e.cli.command import tenantry
from tests.e2e.support.admin import Login
from tests.e2e.support.waiting import wait_for


def test_a_token_has_a_label_and_times_on_every_replica(site, ops, tenant, connect):
    unused = site.new_client(tenant)
    issued = ops.run("token", "issue", unused.login, "--label", "büro ci")
    client = Login(unused.login, issued.stdout.strip())

    def tokens(replica):
        return {row["label"]: row for row in site.operator(replica=replica).json("token", "list", client.login)}

    token = tokens(0)["büro ci"]
    assert token["id"] in issued.stderr and client.token not in issued.stderr
    assert abs(datetime.fromisoformat(token["issued"]).timestamp() - time.time()) < 60
    assert not admits(site.proxy, (client.login, "wrong")) and token["last_used"] is None
    connect(site, client).listing()
    first = tokens(0)["büro ci"]["last_used"]
    wait_for(lambda: tokens(1)["büro ci"]["last_used"] is not None)
    # The connection is still open, so the token is still in use.
    wait_for(lambda: tokens(0)["büro ci"]["last_used"] > first)
    assert tokens(1)[None]["last_used"] is None
    assert 'label = "b\\u00FCro ci"' in exported(ops)


def test_a_tokens_keys_are_kept_as_given_or_refused(site, ops, tenant):
    path = f"/clients/{site.new_client(tenant).login}/tokens"
    assert "one line" in ops.refused(400, "POST", path, {"label": "two\nlines"})
    assert len(ops.items(path)) == 1
    assert ops.post(path, {"expires": "9999-12-31"})["expires"] == "9999-12-31T00:00:00Z"
    assert "expires = 9999-12-31T00:00:00Z" in exported(ops)


def test_the_settings_work_as_they_are_printed(site, ops, tenant, tmp_path):
    client = site.new_client(tenant)
    ops.run("topic", "create", f"{tenant}/prod/orders")

    def settings(library):
        text = site.operator("viewer").run("client", "config", client.login, "--for", library).stdout
        assert "$TOKEN" in text
        (tmp_path / library).write_text(text.replace("$TOKEN", client.token))
        return text

    for command in (settings("kcat"), settings("librdkafka") and f"kcat -F {tmp_path}/librdkafka -L"):
        listing = subprocess.check_output(["sh", "-c", command], env=os.environ | {"TOKEN": client.token}, timeout=60)
        assert b'topic "orders"' in listing
    bootstrap = settings("java").splitlines()[0].removeprefix("bootstrap.servers=")
    java = ["--bootstrap-server", bootstrap, "--command-config", tmp_path / "java", "--list"]
    assert subprocess.check_output(kafka.tool_command("org.apache.kafka.tools.TopicCommand", *java)) == b"orders\n"
    assert (
        site.proxy.bootstrap in ops.run("client", "config", client.login, "--for=kcat", "--listener=x", status=1).stderr
    )


def test_commands_say_what_else_they_have_done(site, ops, tenant):
    login = site.new_client(tenant).login
    assert (
        "so it has been made" in ops.run("client", "create", "x", "--tenant", tenant, "--home", f"{tenant}/pord").stderr
    )
    ops.run("grant", "add", login, f"{tenant}/pord", "consume")
    ops.run("grant", "add", login, f"{tenant}/*", "consume")
    assert f"grant {tenant}/*: consume" in ops.run("grant", "remove", login, f"{tenant}/pord").stdout
    topic = ops.json("ontology", "create", f"{tenant}/prod/meter", "--notification", "false")["input_topic"]
    assert "ontology meter makes this topic again" in ops.run("topic", "delete", f"{tenant}/prod/{topic}").stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tpoic", "list"], 'unknown command "tpoic"; did you mean "topic"?'),
        (["--server", "x", "group", "remove", "a/b/c"], 'unknown command "group remove"; the commands here are list,'),
    ],
)
def test_an_unknown_command_is_named(words, message):
    result = tenantry(*words)
    assert (result.returncode, result.stderr[: len(message) + 10]) == (2, f"tenantry: {message}")
