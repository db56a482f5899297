"""Runs the binary as an operator does."""

import os
import subprocess

from devtools.proxy import default_binary


def tenantry(*args, env=None, cwd=None):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TENANTRY_")}
    return subprocess.run(
        [default_binary(), *args], capture_output=True, text=True, timeout=60, env=inherited | (env or {}), cwd=cwd
    )


def owners(output):
    """The rows of `check --cluster`, as (kind, cluster name) -> (owner, local name)."""
    rows = (line.split() for line in output.splitlines())
    return {(row[0], row[1]): (row[2], row[3]) for row in rows if len(row) == 4}
