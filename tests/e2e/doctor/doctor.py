"""Runs `tenantry doctor`, and reads its report."""

import re
import subprocess

from devtools.proxy import Proxy, default_binary


def examine(proxy, status):
    result = subprocess.run(
        [default_binary(), "doctor", "--config", proxy.config], capture_output=True, text=True, timeout=90
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def failures(directory, bootstrap, policy, **options):
    """What fails for a proxy with this policy, each with its fix."""
    report = examine(Proxy(directory, bootstrap, policy, **options), 1)
    found = re.findall(r"^  FAIL  (.*)\n +fix: (.+)$", report, re.MULTILINE)
    assert len(found) == report.count("FAIL"), report
    return found
