"""Chains of certificates, sound and weak, from the openssl command."""

import subprocess


def openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


class Chain:
    """A root, an intermediate and a certificate for `host`. `bundle` has the last two, and the key."""

    EC = "ec -pkeyopt ec_paramgen_curve:P-256"

    def __init__(self, directory, host, *, key=EC, digest="sha256", intermediate_key=EC):
        self.root, self.intermediate, self.leaf = (directory / f"{name}.pem" for name in ("root", "middle", "leaf"))
        self.key = self.leaf.with_suffix(".key")
        self._make(self.root, self.EC, "sha256", None, "basicConstraints=CA:TRUE")
        self._make(self.intermediate, intermediate_key, "sha256", self.root, "basicConstraints=CA:TRUE")
        self._make(self.leaf, key, digest, self.intermediate, f"subjectAltName=DNS:{host}")
        self.path, self.bundle = directory / "chain.pem", directory / "bundle.pem"
        self.path.write_text(self.leaf.read_text() + self.intermediate.read_text())
        self.bundle.write_text(self.key.read_text() + self.path.read_text())

    @staticmethod
    def _make(path, key, digest, signer, extension):
        signing = ["-CA", signer, "-CAkey", signer.with_suffix(".key")] if signer else []
        openssl(
            *("req", "-x509", "-config", "/dev/null", "-nodes", f"-{digest}", "-newkey", *key.split(), *signing),
            *("-subj", f"/CN={path.stem}", "-addext", extension, "-keyout", path.with_suffix(".key"), "-out", path),
        )
