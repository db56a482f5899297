"""A loopback stand-in for the AWS services that hand out credentials, with keys that IamChecker.java accepts."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

ROLES = "/latest/meta-data/iam/security-credentials/"


def secret_of(key):
    return f"secret/{key}"


def session_of(key):
    return f"session+/={key}"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, is_allowed, text):
        self.send_response(200 if is_allowed else 403)
        self.end_headers()
        self.wfile.write(text.encode() if is_allowed else b"")

    def credentials(self, source, token_field="Token"):
        key = f"ASIA{source}{self.server.suffix}"
        expiry = f"{datetime.now(UTC) + timedelta(seconds=self.server.lifetime):%Y-%m-%dT%H:%M:%SZ}"
        return {
            "AccessKeyId": key,
            "SecretAccessKey": secret_of(key),
            token_field: session_of(key),
            "Expiration": expiry,
        }

    def do_PUT(self):
        self.answer(self.path == "/latest/api/token" and "X-aws-ec2-metadata-token-ttl-seconds" in self.headers, "v2")

    def do_GET(self):
        if self.path == "/container":
            return self.answer(self.headers["Authorization"] == "pod", json.dumps(self.credentials("CONTAINER")))
        pages = {ROLES: "proxy\n", ROLES + "proxy": json.dumps(self.credentials("INSTANCE"))}
        self.answer(self.path in pages and self.headers["X-aws-ec2-metadata-token"] == "v2", pages.get(self.path))

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        text = "".join(f"<{tag}>{value}</{tag}>" for tag, value in self.credentials("WEB", "SessionToken").items())
        for tag in ("Credentials", "AssumeRoleWithWebIdentityResult", "AssumeRoleWithWebIdentityResponse"):
            text = f"<{tag}>\n  {text}\n</{tag}>"
        asked = [form.get(key) for key in ("Action", "WebIdentityToken", "RoleArn")]
        self.answer(asked == [["AssumeRoleWithWebIdentity"], ["pod"], ["arn:aws:iam::1:role/proxy"]], text)


@contextmanager
def stand_in():
    """Its keys end with `suffix`, and last `lifetime` seconds."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.suffix, server.lifetime = "", 3600
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()
