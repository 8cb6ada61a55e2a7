"""Which keys the replicas of each cluster sign a zone with, by their reports. No I/O."""

from collections.abc import Collection, Mapping, Sequence

from gslbdns.dns.dnskey import DELETE_CDNSKEY, matching_ds
from gslbdns.engine.view import EngineView
from gslbdns.model.dnssec import Signing, ZoneSigning
from gslbdns.model.keys import SIGNING

Signers = Mapping[str, Sequence[ZoneSigning]]
"""One item for each replica of each cluster that serves the zones. A cluster that is not heard has
none, and a replica that does not sign has no keys."""


def signers_of(view: EngineView, zone: str) -> Signers:
    def of(entry: object) -> ZoneSigning:
        zones = entry.zones if isinstance(entry, Signing) else ()
        return next((each for each in zones if each.zone == zone), ZoneSigning(zone, ()))

    config = view.config
    of_k8gb = config.k8gb.peers if config.k8gb else {}
    return {
        tag: [of(None)] if tag in of_k8gb else [*map(of, view.replica_entries(tag, SIGNING))]
        for tag in config.serving_clusters
    }


def cdnskeys(signers: Signers) -> tuple[bytes, ...]:
    """The keys that every replica signs with, or the request for no DS. Empty while a cluster is
    not heard, since it still answers, and may have any keys."""
    if not all(signers.values()):
        return ()
    replicas = [each for cluster in signers.values() for each in cluster]
    if all(each.going_insecure for each in replicas):
        return (DELETE_CDNSKEY,)
    if any(each.going_insecure for each in replicas):
        return ()
    return tuple(sorted(set.intersection(*(set(each.dnskeys) for each in replicas))))


def signs_under(replica: ZoneSigning, parent_ds: Collection[str]) -> bool:
    return bool(matching_ds(replica.zone, replica.dnskeys, parent_ds))


def not_signing_under(signers: Signers, parent_ds: Collection[str]) -> set[str]:
    """The clusters that are not known to sign, on every replica, with a key of the DS records."""
    return {
        tag
        for tag, replicas in signers.items()
        if not (replicas and all(signs_under(each, parent_ds) for each in replicas))
    }
