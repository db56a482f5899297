"""Waiting for Kafka, which applies most changes a moment after it acknowledges them."""

import time
from concurrent.futures import ThreadPoolExecutor


def wait_for(read, expected=True, timeout=60):
    """Calls `read` until it returns `expected`, and fails with its last result if it never does."""
    deadline = time.monotonic() + timeout
    while (actual := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    assert actual == expected


def at_once(step, subjects):
    """Runs `step` for all subjects concurrently, and returns the results in order."""
    with ThreadPoolExecutor(len(subjects)) as pool:
        return list(pool.map(step, subjects))
