import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    """One reading of /metrics. `scrape["name"]` is the sample with no labels."""

    def __init__(self, proxy):
        with urllib.request.urlopen(f"http://127.0.0.1:{proxy.admin_port}/metrics", timeout=30) as reply:
            assert reply.headers.get_content_type() == "text/plain"
            self.text = reply.read().decode()
        self.families = list(text_string_to_metric_families(self.text))
        samples = [sample for family in self.families for sample in family.samples]
        self.series = {(s.name, frozenset(s.labels.items())): s.value for s in samples}
        assert len(self.series) == len(samples), "a series is repeated"

    def __getitem__(self, name):
        return self.series[name, frozenset()]

    def get(self, name, **labels):
        return self.series.get((name, frozenset(labels.items())))

    def of(self, tenant):
        """The figures of a tenant's home, by their names without `tenantry_`."""
        labels = frozenset({"namespace": f"{tenant.name}/prod"}.items())
        return {name.removeprefix("tenantry_"): value for (name, on), value in self.series.items() if on == labels}


@pytest.fixture
def scrape():
    return Scrape
