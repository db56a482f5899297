"""The release's build fails if the training does, and only ./dev release-test would show that."""

import pytest

from devtools import DevError
from devtools.proxy import default_binary
from devtools.training import __main__ as training


def test_the_proxy_serves_all_of_it(monkeypatch):
    served = []
    train = training._train
    monkeypatch.setattr(training, "_train", lambda *arguments: served.append(train(*arguments)))
    training.main(default_binary())
    assert len(served) == 2


def test_traffic_that_is_refused_fails_it(monkeypatch):
    monkeypatch.setattr(training, "CLIENT", training.CLIENT + 'rights = ["consume"]\n')
    with pytest.raises(DevError, match="error 29"):
        training.main(default_binary())
