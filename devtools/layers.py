"""Checks that each folder of the product includes only itself and the folders above it in LAYERS."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from devtools import ROOT

# docs/architecture.md says what each is for.
LAYERS = """
    base
    protocol
    tenancy/access tenancy tenancy/topics tenancy/changes tenancy/login
    tenancy/rules tenancy/rules/team tenancy/rules/hooks tenancy/rules/records
    jsonschema
    config/model config/document config/sections config
    net
    http
    telemetry
    cluster/login cluster/connection cluster/admin cluster/records cluster
    proxy/limits proxy/session proxy/services proxy/connection proxy
    schemas
    ontology
    control/state control/usage control/billing control/topics control/teams control/policy control/inspect
    control/login control/api control
    cli
    decoder
""".split()  # noqa: SIM905
NOT_PRODUCT = {"bench", "devtools", "tests"}
INCLUDE = re.compile(r'^\s*#\s*include\s*"(.+?)"', re.MULTILINE)


def faults_in(file: Path, text: str) -> Iterator[str]:
    """`file` is relative to the root."""
    if str(file.parent) not in LAYERS:
        yield f"{file}: its folder is not in devtools/layers.py"
        return
    allowed = LAYERS[: LAYERS.index(str(file.parent)) + 1]
    for included in INCLUDE.findall(text):
        if str(Path(included).parent) not in allowed:
            yield f"{file}: includes {included}, whose folder is not above its own"


def main(names: list[str]) -> int:
    files = [Path(name) for name in names if Path(name).parts[0] not in NOT_PRODUCT]
    faults = [fault for file in files for fault in faults_in(file, (ROOT / file).read_text())]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
