"""What the chaos and soak commands share: tenants, the control plane's settings, and a run's directory."""

import secrets
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from devtools import DevError
from tests.e2e.conftest import Tenant

OPERATOR_TOKEN = secrets.token_hex(16)
# One name starts with another, as do their prefixes but for the dot.
ACME, ACME2, BETA = (Tenant(name, secrets.token_hex(16)) for name in ("acme", "acme2", "beta"))
POLICY = (
    "[state]\nrescan_seconds = 30\n"
    f'[[operator]]\nname = "ops"\nrole = "admin"\ntokens = [{{ plain = "{OPERATOR_TOKEN}" }}]\n'
    + "".join(tenant.toml() for tenant in (ACME, ACME2, BETA))
)


def run(name, work):
    """Calls `work(directory)`, and exits if it fails. Only then is the directory, with its logs, kept."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(line_buffering=True)
    directory = Path(tempfile.mkdtemp(prefix="tenantry-run-"))
    print(f"Logs and histories are in {directory}, which is kept if the run fails.")
    try:
        work(directory)
    except DevError as error:
        sys.exit(f"The {name} run failed: {error}")
    except KeyboardInterrupt:
        sys.exit(f"The {name} run was interrupted.")
    shutil.rmtree(directory)
    print(f"The {name} run passed.")
