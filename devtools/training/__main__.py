"""Runs the given build of the proxy under the training's traffic, and stops it so that it writes its counts."""

import base64
import ssl
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer

from devtools import DevError
from devtools.certificate import certificate_in
from devtools.ports import free_ports
from devtools.proxy import Proxy
from devtools.training import stand_ins
from devtools.training.client import PATIENCE, Client
from devtools.training.wire import PARTITIONS

LOGIN, TOKEN = "app-prod-acme", "only-for-the-training-0123456789"
ACCOUNT = 'sasl = { mechanism = "PLAIN", username = "training", password = { plain = "training" } }'
CLIENT = f'[[client]]\nname = "app"\nvertical = "prod"\ntenant = "acme"\ntokens = [{{ plain = "{TOKEN}" }}]\n'
QUOTA = '[namespace."acme/prod"]\nquota = { produce_bytes_per_second = "10GB", fetch_bytes_per_second = "10GB" }\n'
# Produce and Fetch: as an older librdkafka, a newer one, and Java 4 speak them.
VERSIONS = ((7, 11), (11, 12), (13, 17))
KB = 1000


@contextmanager
def _serving(handler: type[BaseRequestHandler]) -> Iterator[str]:
    with ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def _relay(client: Client, produce: int, fetch: int) -> None:
    """Small requests outnumber the rest, as they do where the proxy's own code matters."""
    for producer_id in (-1, 1000):
        for _ in range(500):
            client.produce(produce, 1, KB, 1, producer_id)
        for _ in range(150):
            client.produce(produce, 1, KB, 5, producer_id)
        for _ in range(15):
            client.produce(produce, 1, KB, 100, producer_id)
            client.produce(produce, PARTITIONS, 4 * KB, 5, producer_id)
            client.produce(produce, PARTITIONS, 16 * KB, 1, producer_id)
            client.produce(produce, 1, 500 * KB, 2, producer_id)
    for _ in range(60):
        client.fetch(fetch, PARTITIONS, 4 * KB)
        client.fetch(fetch, 3, 300 * KB)
        for _ in range(5):
            client.fetch(fetch, 1, KB)


def _look_up_schemas(address: str) -> None:
    login = {"Authorization": f"Basic {base64.b64encode(f'{LOGIN}:{TOKEN}'.encode()).decode()}"}
    with closing(HTTPConnection(address, timeout=PATIENCE)) as connection:
        for number in list(range(1, 500)) * 4:
            connection.request("GET", f"/schemas/ids/{number}", headers=login)
            reply = connection.getresponse()
            if (text := reply.read()) and reply.status != 200:
                raise DevError(f"the front door answered {text.decode()}")


def _train(proxy: Proxy, door: str, tls: ssl.SSLContext | None) -> None:
    connect = partial(Client, proxy.broker_port(1), LOGIN, TOKEN, tls)
    for produce, fetch in VERSIONS:
        with closing(connect()) as client:
            _relay(client, produce, fetch)
    for _ in range(300):
        connect().close()
    _look_up_schemas(door)


def main(binary: Path) -> None:
    with ExitStack() as running:
        directory = Path(running.enter_context(tempfile.TemporaryDirectory()))
        broker = running.enter_context(_serving(stand_ins.Broker))
        registry = running.enter_context(_serving(stand_ins.Registry))
        certificate = certificate_in(directory)
        secured = f'tls = {{ certificate = "{certificate}", key = "{certificate}.key" }}'
        for listener, quota in (("", ""), (secured, QUOTA)):
            door = f"127.0.0.1:{free_ports()}"
            policy = f'[schema_registry]\nbind = "{door}"\nurl = "http://{registry}"\n{quota}{CLIENT}'
            with Proxy(directory, broker, policy, cluster=ACCOUNT, listener=listener, admin="", binary=binary) as proxy:
                try:
                    _train(proxy, door, ssl.create_default_context(cafile=certificate) if listener else None)
                except (DevError, OSError) as error:
                    raise DevError(f"{error}\nThe proxy's log ends:\n{proxy.log()[-1500:]}") from error


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except DevError as fault:
        sys.exit(f"training: {fault}")
