"""What ./dev, the end-to-end tests and the benchmark share: real Kafka and the proxy as child processes."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".dev"


class DevError(RuntimeError):
    """A failure whose message is enough to act on."""
