"""The page on clusters and failover."""

from playwright.sync_api import expect

from tests.e2e.support.admin import Deployment


def test_an_admin_pins_producers_to_a_cluster_and_a_viewer_sees_it(new_tab, opened, tmp_path, cluster, single):
    clusters = {"near": cluster.bootstrap, "far": single.bootstrap}
    listeners = {"producers": 'failover = ["near", "far"]'}
    site = opened(Deployment(tmp_path, clusters, '[defaults]\nclusters = ["near", "far"]', more_listeners=listeners))
    tab = new_tab(site.admin)
    tab.open("clusters")
    expect(tab.rows("Clusters").filter(has_text="near")).to_contain_text("3 of 3 answer")
    tab.button("Pin to far").click()
    tab.confirm("Pin")

    viewer = new_tab(site.operator("viewer"))
    viewer.open("clusters")
    expect(viewer.rows().filter(has_text="Takes the writes")).to_contain_text("far")
    assert viewer.buttons() == set()
    tab.button("Unpin").click()
    tab.confirm("Unpin")
    expect(viewer.main).to_contain_text("Choice: automatic")
