"""`check` refuses the certificates that `serve` would, and says what to give instead."""

import subprocess

import pytest

from devtools.proxy import Proxy, default_binary
from tests.e2e.security.pki import Issuer

from .certificates import Chain, openssl


def refusal(directory, policy="", **tables):
    """What `check` says of a policy that it and `serve` must both refuse as bad input."""
    config = Proxy(directory, "127.0.0.1:9", policy, **tables).config
    for command in ("check", "serve"):
        result = subprocess.run(
            [default_binary(), command, "--config", config], capture_output=True, text=True, timeout=30
        )
        assert result.returncode == 2, result.stdout + result.stderr
    return result.stderr


@pytest.mark.parametrize("table", ["listener", "cluster", "admin"])
@pytest.mark.parametrize(
    ("weakness", "cause"),
    [
        ({"key": "rsa:1024"}, "key too small"),
        ({"digest": "sha1"}, "md too weak"),
        ({"intermediate_key": "rsa:1024"}, "key too small"),
    ],
)
def test_a_weak_certificate(tmp_path, table, weakness, cause):
    chain = Chain(tmp_path, "localhost", **weakness)
    message = refusal(tmp_path, **{table: f'tls = {{ certificate = "{chain.path}", key = "{chain.key}" }}'})
    assert cause in message and "chain.pem" in message


@pytest.mark.parametrize("form", ["der", "p12", "jks"])
def test_a_file_that_is_not_pem(tmp_path, form):
    chain, file = Chain(tmp_path, "localhost"), tmp_path / f"store.{form}"
    if form == "der":
        openssl("x509", "-in", chain.leaf, "-outform", "DER", "-out", file)
    elif form == "p12":
        openssl("pkcs12", "-export", "-in", chain.bundle, "-passout", "pass:secret", "-out", file)
    else:
        store = ["-keystore", file, "-storetype", "JKS", "-storepass", "secret"]
        subprocess.run(["keytool", "-importcert", "-noprompt", "-file", chain.root, *store], check=True)
    message = refusal(
        tmp_path,
        Issuer.toml("https://login.test/keys", f'ca = "{file}"'),
        listener=f'tls = {{ certificate = "{file}", key = "{file}", client_ca = "{file}" }}',
        cluster=f'tls = {{ ca = "{file}" }}',
    )
    assert message.count(f'{file}" holds no PEM') == 5, message
