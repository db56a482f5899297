"""./dev run: Kafka and the proxy on conf/example.toml, until a signal ends them."""

import argparse
import json
import re
import secrets
import shlex
import signal
import socket
import sys
import tempfile
import time
import tomllib
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NoReturn

from devtools import CACHE, ROOT, DevError, kafka
from devtools.apicurio import Apicurio
from devtools.ports import free_ports, is_free
from devtools.process import Server
from devtools.proxy import BROKER_PORTS, default_binary, serve

EXAMPLE = ROOT / "conf" / "example.toml"
FRONT_DOOR_PORT = 8081
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr)


def parse_address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+):([0-9]{1,5})", text)
    if not match or not 0 < int(match[2]) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT")
    return match[1], int(match[2])


def require_reachable(host: str, port: int) -> None:
    try:
        socket.create_connection((host.strip("[]"), port), timeout=5).close()
    except (OSError, UnicodeError) as error:
        raise DevError(f"cannot reach Kafka at {host}:{port}: {error}") from error


def choose_ports(user: str, wanted: int, count: int) -> int:
    """`wanted` if it starts a run of `count` free ports, else the start of another run."""
    busy = [port for port in range(wanted, wanted + count) if not is_free(port)]
    if not busy:
        return wanted
    chosen = free_ports(count)
    say(f"port {busy[0]} is in use, so {user} will listen on {chosen} instead of {wanted}")
    return chosen


def example_file(directory: Path, moved: dict[str, str]) -> Path:
    """The example itself, or a copy in which each address in `moved` is replaced."""
    moved = {json.dumps(old): json.dumps(new) for old, new in moved.items() if old != new}
    if not moved:
        return EXAMPLE
    copy = directory / EXAMPLE.name
    copy.write_text(re.sub("|".join(map(re.escape, moved)), lambda match: moved[match[0]], EXAMPLE.read_text()))
    return copy


def policy_file(directory: Path, example: Path, token: str, more: str) -> Path:
    """The example, an operator and `more`. `directory` is private to the user, so the token is too."""
    policy = directory / "policy.toml"
    policy.write_text(
        f"include = [{json.dumps(str(example), ensure_ascii=False)}]\n\n"
        f'[[operator]]\nname = "demo"\nrole = "admin"\ntokens = [{{ plain = "{token}" }}]\n{more}'
    )
    return policy


def kcat_lines(client: dict[str, Any], proxy: str) -> str:
    login = "{name}-{vertical}-{tenant}".format(**client)
    kcat = (
        f"kcat -b {proxy} -X security.protocol=SASL_PLAINTEXT -X sasl.mechanism=PLAIN"
        f" -X sasl.username={login} -X sasl.password={shlex.quote(client['tokens'][0]['plain'])}"
    )
    return (
        f'# As {client["tenant"]}: write to "orders", read it back, and list topics.\n'
        f"echo 'hello from {client['tenant']}' | {kcat} -P -t orders\n"
        f"{kcat} -C -t orders -e -q\n"
        f"{kcat} -L\n"
    )


def curl_lines(client: dict[str, Any], front_door: str) -> str:
    login = "{name}-{vertical}-{tenant}:".format(**client) + client["tokens"][0]["plain"]
    curl = f"curl -sS -w '\\n' -u {shlex.quote(login)}"
    schema = {"type": "record", "name": "Order", "fields": [{"name": f"{client['tenant']}_id", "type": "long"}]}
    body = shlex.quote(json.dumps({"schema": json.dumps(schema)}))
    return (
        f'# As {client["tenant"]}: register a schema for "orders", and read it back.\n'
        f"{curl} -H 'Content-Type: application/json' -d {body} http://{front_door}/subjects/orders-value/versions\n"
        f"{curl} http://{front_door}/subjects/orders-value/versions/latest\n"
    )


def relay_log(proxy: Server, own_kafka: kafka.Cluster | None) -> NoReturn:
    shown = 0
    while True:
        status = proxy.process.poll()
        log = proxy.log()
        print(log[shown:], end="", file=sys.stderr, flush=True)
        shown = len(log)
        if status is not None:
            raise DevError(f"the proxy exited with status {status}")
        if own_kafka and not own_kafka.pids:
            raise DevError("Kafka exited")
        time.sleep(0.2)


def run(users_kafka: tuple[str, int] | None, with_schemas: bool, running: ExitStack) -> NoReturn:
    binary = default_binary()
    example = tomllib.loads(EXAMPLE.read_text())
    example_bootstrap = example["cluster"]["main"]["bootstrap"][0]
    example_bind = example["listener"][0]["bind"]
    example_admin = example["admin"]["bind"]
    CACHE.mkdir(exist_ok=True)
    directory = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=CACHE)))

    own_kafka = None
    if users_kafka:
        require_reachable(*users_kafka)
        bootstrap = "{}:{}".format(*users_kafka)
        say(
            f"the demo keeps its changes in the topic {example['state']['topic']} on your cluster, and reads them"
            " again on its next run; delete that topic to start afresh"
        )
    else:
        port = choose_ports("Kafka", parse_address(example_bootstrap)[1], 2)
        say(f"starting Kafka {kafka.NEWEST}; its data and log are in {directory} until this ends")
        own_kafka = running.enter_context(kafka.Cluster(directory, first_port=port))
        bootstrap = own_kafka.bootstrap

    registry, front_door, registry_table = None, "", ""
    if with_schemas:
        say("starting Apicurio Registry, which keeps its schemas in memory")
        registry = running.enter_context(Apicurio(directory))
        front_door = f"127.0.0.1:{choose_ports('the schema registry', FRONT_DOOR_PORT, 1)}"
        registry_table = f'\n[schema_registry]\nbind = "{front_door}"\nurl = "{registry.url}"\n'

    host, port = parse_address(example_bind)
    bind = f"{host}:{choose_ports('the proxy', port, 1 + BROKER_PORTS)}"
    host, port = parse_address(example_admin)
    admin = f"{host}:{choose_ports('the console', port, 1)}"
    config = example_file(directory, {example_bootstrap: bootstrap, example_bind: bind, example_admin: admin})
    token = secrets.token_hex(16)
    proxy = serve(binary, policy_file(directory, config, token, registry_table), directory / "proxy.log")
    running.callback(proxy.stop, grace=5)

    print(f"\nTenantry is on {bind}, in front of Kafka on {bootstrap}. Its policy is {config}.")
    print("Paste these into another terminal:\n")
    for client in example["client"]:
        print(kcat_lines(client, bind))
    print(f"# The cluster's own view: one topic for each tenant.\nkcat -b {bootstrap} -L\n")
    if registry:
        for client in example["client"]:
            print(curl_lines(client, front_door))
        print(f"# The registry's own view: one subject for each tenant.\ncurl -sS -w '\\n' {registry.url}/subjects\n")
    if users_kafka:
        print('If your cluster does not create topics on first use, create "orders" as each tenant first.')
    print(f"The console is at http://{admin}/ and its token for this run is {token}")
    print(f"For the tenantry command: export TENANTRY_SERVER=http://{admin} TENANTRY_TOKEN={token}\n")
    print("Ctrl-C stops everything.\n", flush=True)
    relay_log(proxy, own_kafka)


def stop(*_: object) -> NoReturn:
    # A second Ctrl-C must not cut the clean-up short.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev run")
    parser.add_argument("--bootstrap", metavar="HOST:PORT", type=parse_address)
    parser.add_argument("--schemas", action="store_true")
    arguments = parser.parse_args()
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    try:
        with ExitStack() as running:
            run(arguments.bootstrap, arguments.schemas, running)
    except DevError as error:
        sys.exit(f"dev: {error}")


if __name__ == "__main__":
    main()
