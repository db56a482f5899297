"""Which tests run, and beside which. As a plugin, its options are known before pytest has found any conftest.py."""

import os
from collections.abc import Generator
from contextlib import ExitStack

import pytest

from devtools import CACHE, ROOT, kafka
from devtools.locks import locked

ISOLATION_SUITE = ROOT / "tests/e2e/wire"

# Failed asserts in helper modules show their values too.
pytest.register_assert_rewrite("tests")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kafka-version", default=kafka.NEWEST, help="the brokers' release (default: %(default)s)")
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


def is_wanted(item: pytest.Item) -> bool:
    """Slow tests need --full or an -m that names them, and release tests need the latter."""
    named = item.config.getoption("-m")
    if item.get_closest_marker("newest") and item.config.getoption("--kafka-version") != kafka.NEWEST:
        return False
    if item.get_closest_marker("release"):
        return "release" in named
    return not item.get_closest_marker("full") or item.config.getoption("--full") or "full" in named


def lane_group(item: pytest.Item) -> str:
    """A folder's tests share fixtures and may use fixed ports, so they stay in one process and in order.

    The isolation suite's share only the brokers. It often runs by itself, and must then fill both lanes.
    """
    return item.path.stem if item.path.is_relative_to(ISOLATION_SUITE) else item.path.parent.name


@pytest.hookimpl(tryfirst=True)  # ahead of -m, which reads the marks, and of pytest-xdist, which reads the groups
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
    for item in items:
        if item.path.is_relative_to(ISOLATION_SUITE):
            item.add_marker(pytest.mark.core)
        item.add_marker(pytest.mark.xdist_group(lane_group(item)))


@pytest.hookimpl(wrapper=True, tryfirst=True)  # around pytest-timeout, so that waiting here is not counted
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    run = os.environ.get("PYTEST_XDIST_TESTRUNUID")
    if run is None:
        return (yield)
    locks = CACHE / "lanes" / run
    with ExitStack() as held:
        # The turnstile keeps the other lane from starting test after test while one waits to run alone.
        with locked(locks / "turnstile"):
            held.enter_context(locked(locks / "machine", shared=not item.get_closest_marker("alone")))
        return (yield)
