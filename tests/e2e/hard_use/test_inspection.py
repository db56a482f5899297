"""An operator's looks at a topic leave little memory behind."""

import pytest

from tests.e2e.support.admin import Deployment
from tests.e2e.wire.session import Session


@pytest.mark.full
def test_reading_messages_again_and_again(tmp_path, single, acme):
    # Each look has threads and buffers of its own, and glibc would keep some megabytes in each thread's arena.
    with Deployment(tmp_path, single.bootstrap, acme.toml(), state=None) as site:
        with Session(site.proxy.bootstrap, acme.login, acme.token) as session:
            orders = session.create("orders")
            for _ in range(6):
                session.write(orders, *[bytes(100)] * 2000, bytes(500_000))
        before = site.proxy.memory_kib("RssAnon")
        for _ in range(40):
            assert site.admin.get(f"/topics/{acme.name}/prod/orders/messages")["messages"]
        assert site.proxy.memory_kib("RssAnon") - before < 14 << 10
