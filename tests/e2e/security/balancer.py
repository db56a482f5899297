"""A TCP balancer on loopback, and the PROXY protocol headers that one sends."""

import socket
import struct

from tests.e2e.wire.relay import Server

V2_SIGNATURE = b"\r\n\r\n\0\r\nQUIT\n"


def v1(source):
    family, target = ("TCP6", "::1") if ":" in source else ("TCP4", "127.0.0.1")
    return f"PROXY {family} {source} {target} 40000 9092\r\n".encode()


def v2(source, extensions=b""):
    family, code = (socket.AF_INET6, 0x21) if ":" in source else (socket.AF_INET, 0x11)
    body = socket.inet_pton(family, source) * 2 + struct.pack(">HH", 40000, 9092) + extensions
    return V2_SIGNATURE + struct.pack(">BBH", 0x21, code, len(body)) + body


def balancer(port, target, preamble):
    def pump(source, sink):
        while data := source.recv(1 << 16):
            sink.sendall(data)

    def serve(near):
        with socket.create_connection(("127.0.0.1", target)) as far:
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            far.sendall(preamble)
            server.spawn(pump, far, near)
            pump(near, far)

    server = Server(serve, port)
    return server
