"""Which keys the replicas of each cluster sign a zone with, by their reports. No I/O."""

from collections.abc import Collection, Mapping, Sequence

from gslbdns.config.schema import ZoneConfig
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


def is_signed(signers: Signers) -> bool:
    return any(each.dnskeys for replicas in signers.values() for each in replicas)


def barred_nameservers(
    zone: ZoneConfig,
    signers: Signers,
    parent_ds: Collection[str] | None,
    new: set[str],
    delegated: set[str],
) -> set[str]:
    """Those of the `new` or moved nameservers whose answers validating resolvers might reject.

    `parent_ds` is None if its lookup failed. `delegated` is the parent's NS set.
    """
    is_heard = all(signers.values())
    if parent_ds is None:
        keys = {frozenset(each.dnskeys) for replicas in signers.values() for each in replicas}
        return set() if is_heard and len(keys) == 1 else new
    if is_heard and not is_signed(signers):
        new = new - delegated  # No address is worse than another, so glue is corrected.
    tags = _not_signing_under(signers, parent_ds) if parent_ds else set()
    # With names of the operator's own, nothing says which cluster has which.
    return new if tags and zone.nameservers else new & set(map(zone.nameserver_of, tags))


def _not_signing_under(signers: Signers, parent_ds: Collection[str]) -> set[str]:
    """The clusters that are not known to sign, on every replica, with a key of the DS records."""
    return {
        tag
        for tag, replicas in signers.items()
        if not (replicas and all(signs_under(each, parent_ds) for each in replicas))
    }
