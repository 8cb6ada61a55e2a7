"""Reads the ledger and hosts ConfigMaps from a real cluster."""

import gzip

from gslbdns.model.keys import ClaimKey
from gslbdns.persistence.format.document import from_config_map
from gslbdns.persistence.format.hosts import unpack_hosts
from gslbdns.persistence.format.ledger import unpack_ledger
from tests.lab.kubeclient import reference
from tests.lab.waiting import wait_for
from tests.persistence.documents import finish


class StoredConfigMaps:
    def __init__(self, client, namespace, resolver="default"):
        self.client = client
        self.objects = {
            part: reference("v1", "ConfigMap", f"gslbdns-{part}-{resolver}", namespace)
            for part in ("ledger", "hosts")
        }

    def data(self, part):
        obj = self.client.get(self.objects[part])
        return obj and from_config_map(obj)

    def text(self, part):
        return gzip.decompress(self.data(part)).decode()

    def versions(self):
        found = map(self.client.get, self.objects.values())
        return [obj and obj["metadata"]["resourceVersion"] for obj in found]

    def entries(self, tag):
        data = self.data("hosts")
        return {entry.key: entry for entry in unpack_hosts(data, tag)} if data else {}

    def states(self, cluster):
        """Of each drain and hold, by key. `cluster` is the writer's tag."""
        data = self.data("ledger")
        batches = finish(unpack_ledger(data, cluster))[1] if data else []
        return {entry.key: entry.state for batch in batches for entry in batch}

    def until_hosts(self, tag, *hosts):
        """Wait until each is stored with an address and a Gslb. An opted-in Ingress owns its hosts
        only until the controller has made its Gslb."""

        def stored():
            entries = self.entries(tag)
            claims = [entries[ClaimKey(host)] for host in hosts]
            return all(claim.site.addresses and claim.owner.kind == "Gslb" for claim in claims)

        wait_for(stored, f"{hosts} to be stored", ignore=(KeyError, ValueError, OSError))

    def until_state(self, cluster, key, *states):
        wait_for(
            lambda: self.states(cluster).get(key) in states,
            f"{key} to be stored",
            ignore=(ValueError, OSError),
        )

    def delete(self):
        for obj in self.objects.values():
            self.client.delete(obj)
