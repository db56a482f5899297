"""The test suite's command-line options. As a plugin, they are known before pytest has found any conftest.py."""

import pytest

from devtools import kafka

# Failed asserts in helper modules show their values too.
pytest.register_assert_rewrite("tests")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kafka-version", default=kafka.NEWEST, help="the brokers' release (default: %(default)s)")
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Leaves the slow tests out, unless --full is given or -m names them."""
    if config.getoption("--full") or "full" in config.getoption("-m"):
        return
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
    items[:] = [item for item in items if not item.get_closest_marker("full")]
