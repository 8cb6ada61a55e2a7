"""What a real API server accepts."""

import pytest

from gslbdns.persistence.format.claims import Omission
from gslbdns.persistence.format.document import MAX_BYTES, from_config_map, to_config_map
from gslbdns.persistence.format.hosts import unpack_hosts
from gslbdns.persistence.format.ledger import LedgerHeader, pack_ledger, unpack_ledger
from tests.lab.kubeclient import reference
from tests.persistence.documents import TAGS, finish, holds_on, large_fleet, packed


@pytest.fixture(scope="module")
def clusters():
    return large_fleet(10_000)


@pytest.fixture
def through_the_api(cluster, namespace):
    def store(data):
        obj = reference("v1", "ConfigMap", "stored", namespace)
        cluster.client.apply(obj | to_config_map(data))
        return from_config_map(cluster.client.get(obj))

    return store


def test_ten_thousand_hosts_in_ten_clusters_fit_whole(clusters, through_the_api):
    def essentials(claims):
        return {c.host: (c.owner, c.site.addresses, c.policy, c.liveness_probe) for c in claims}

    document = packed(clusters)
    assert document.omission == Omission.NOTHING
    restored = unpack_hosts(through_the_api(document.data), TAGS[7])
    assert essentials(restored) == essentials(clusters[TAGS[7]])


def test_a_hold_on_each_of_them_fits(clusters, through_the_api):
    holds = holds_on(clusters[TAGS[0]])
    document = finish(pack_ledger(LedgerHeader("eu"), holds))
    _, batches, _ = finish(unpack_ledger(through_the_api(document.data), "eu"))
    assert {hold for batch in batches for hold in batch} == set(holds)


def test_the_largest_document_is_accepted(through_the_api):
    assert through_the_api(bytes(MAX_BYTES)) == bytes(MAX_BYTES)
