"""Certificate authorities and a JWT issuer, made afresh for each run."""

import json
import secrets
import ssl
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import NameOID

PEM = serialization.Encoding.PEM


class Certificate(NamedTuple):
    path: Path
    key: Path
    bundle: Path  # the key and the certificate in one file, as Java wants them

    def toml(self):
        return f'certificate = "{self.path}", key = "{self.key}"'


def _name(common_name):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


class Authority:
    def __init__(self, directory):
        self._directory = directory / secrets.token_hex(4)
        self._directory.mkdir()
        self._name = f"Test authority {self._directory.name}"
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.path = self._directory / "ca.pem"
        self.path.write_bytes(self._sign(self._name, self._key, [x509.BasicConstraints(True, None)], days=1))

    def _sign(self, common_name, key, extensions, days):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=_name(self._name),
            subject_name=_name(common_name),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=2),
            not_valid_after=now + timedelta(days=days),
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(PEM)

    def issue(self, common_name, *hosts, days=1):
        """A host that holds `://` is a URI."""
        key = ec.generate_private_key(ec.SECP256R1())
        alternatives = [(x509.UniformResourceIdentifier if "://" in host else x509.DNSName)(host) for host in hosts]
        names = [x509.SubjectAlternativeName(alternatives)] if hosts else []
        certificate = self._sign(common_name, key, names, days)
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        stem = self._directory / secrets.token_hex(4)
        files = Certificate(*(stem.with_suffix(suffix) for suffix in (".pem", ".key", ".bundle")))
        for path, content in zip(files, (certificate, private, private + certificate), strict=True):
            path.write_bytes(content)
        return files

    def trusting(self, certificate=None):
        """A client's TLS context, which presents `certificate` if there is one."""
        context = ssl.create_default_context(cafile=self.path)
        if certificate:
            context.load_cert_chain(certificate.bundle)
        return context


class Issuer:
    """One signing key of an identity provider."""

    NAME, AUDIENCE = "https://issuer.test", "kafka"

    def __init__(self, algorithm="ES256"):
        self._algorithm = algorithm
        self.key_id = secrets.token_hex(4)
        is_rsa = algorithm.startswith("RS")
        self._key = rsa.generate_private_key(65537, 2048) if is_rsa else ec.generate_private_key(ec.SECP256R1())

    def jwks(self):
        key = jwt.get_algorithm_by_name(self._algorithm).to_jwk(self._key.public_key(), as_dict=True)
        return json.dumps({"keys": [key | {"kid": self.key_id}]})

    def token(self, subject, *, key_id=None, **changes):
        claims = {"iss": self.NAME, "aud": self.AUDIENCE, "sub": subject, "exp": int(time.time()) + 600} | changes
        return jwt.encode(claims, self._key, self._algorithm, headers={"kid": key_id or self.key_id})

    @classmethod
    def toml(cls, jwks, extra=""):
        return f'\n[oauth]\njwks = "{jwks}"\nissuer = "{cls.NAME}"\naudience = "{cls.AUDIENCE}"\n{extra}\n'


def replace_text(path, text):
    """In one step, so that the proxy never reads half of the file."""
    draft = path.with_name(path.name + ".draft")
    draft.write_text(text)
    draft.replace(path)
    return path
