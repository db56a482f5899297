"""Debezium on a real PostgreSQL. It names each table's topic `prefix.schema.table`."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from devtools.ports import free_ports
from tests.e2e.support.waiting import wait_for

from . import connect_jars
from .test_connect import Worker

pytestmark = pytest.mark.full

PROGRAMS = Path("/usr/lib/postgresql/15/bin")


@pytest.fixture
def postgres():
    """The port of a new server. It refuses to run as root, whose temporary folders others cannot enter."""
    account, port = "postgres" if os.geteuid() == 0 else None, free_ports()
    with tempfile.TemporaryDirectory() as directory:
        if account:
            shutil.chown(directory, account)

        def run(program, *args):
            subprocess.run([PROGRAMS / program, "-D", "data", *args], user=account, cwd=directory, check=True)

        run("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8")
        options = f"-h 127.0.0.1 -p {port} -k {directory} -c wal_level=logical"
        run("pg_ctl", "--wait", "--log=server.log", "-o", options, "start")
        try:
            yield port
        finally:
            run("pg_ctl", "--mode=immediate", "stop")


def execute(port, statement):
    subprocess.run([PROGRAMS / "psql", "-h127.0.0.1", f"-p{port}", "-Upostgres", "-c", statement], check=True)


@pytest.mark.parametrize("home_keys", ['local_names = ["db.*"]'])
def test_a_tables_rows_and_changes_reach_a_topic_at_home(postgres, users, operator, start_java):
    user = users[0]
    execute(postgres, "CREATE TABLE users (id int PRIMARY KEY, name text); INSERT INTO users VALUES (1, 'ada')")
    as_json = {
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": "false",
    }
    worker = Worker(user, start_java, connect_jars.debezium_classpath(), as_json)
    worker.add_connector(
        "db",
        {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.hostname": "127.0.0.1",
            "database.port": str(postgres),
            "database.user": "postgres",
            "database.dbname": "postgres",
            "topic.prefix": "db",
        },
    )

    def changes():
        return [(change["op"], change["after"]["name"]) for change in map(json.loads, user.values("db.public.users"))]

    wait_for(changes, [("r", "ada")], timeout=120)
    execute(postgres, "INSERT INTO users VALUES (2, 'grace')")
    wait_for(changes, [("r", "ada"), ("c", "grace")], timeout=120)
    assert user.tenant.prefix + "db.public.users" in operator.topics(user.tenant.prefix)
