"""The console that ./dev run starts."""

import re
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from devtools import ROOT
from devtools.proxy import default_binary
from tests.e2e.acceptance.test_dev_run import dev_run
from tests.e2e.support.admin import Operator


def test_the_example_is_valid_with_no_environment():
    command = [default_binary(), "check", "--config", ROOT / "conf" / "example.toml"]
    result = subprocess.run(command, env={}, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr


@pytest.mark.full
def test_the_printed_address_and_token_open_the_console(new_tab, tmp_path, cluster):
    with dev_run(tmp_path, "--bootstrap", cluster.bootstrap.split(",")[0]) as (process, printed):
        assert "keeps its changes in the topic _tenantry-demo on your cluster" in printed
        address, token = re.search(r"console is at (\S+) and its token for this run is (\S+)", printed).groups()
        tab = new_tab(Operator(urlsplit(address).port, token))
        expect(tab.rows()).to_contain_text(["acme/prod", "beta/prod"])
        expect(tab.button("New namespace")).to_be_visible()
        process.terminate()
        assert process.wait(30) == 0
