"""Finds what stands behind a ServiceImport, always forward from the import."""

from hashlib import blake2b

from msgspec.structs import replace

from gslbdns.kube.objects import endpoint_slice
from gslbdns.model.export import Slice, Traits
from gslbdns.model.imports import Producer
from gslbdns.model.names import canonical_name
from gslbdns.model.value import Value
from gslbdns.multicluster import kinds
from gslbdns.multicluster.inventory import Inventory, karmada_name
from gslbdns.multicluster.objects import LabelledSlice, Name, ServiceImport


class Offer(Value, frozen=True):
    """What the cluster set offers under one name."""

    producer: Producer
    traits: Traits
    addresses: tuple[str, ...] = ()
    """Virtual addresses. Without any, clients get the ready endpoints."""
    slices: tuple[Slice, ...] = ()
    clusters: tuple[str, ...] = ()
    awaits_address: bool = False
    """A virtual address is on its way, so the endpoints are not to be handed out meanwhile."""


def find_offer(inventory: Inventory, name: Name, imported: ServiceImport) -> Offer:
    producer, backer = _find_backer(inventory, name, imported)
    found = _find_slices(inventory, name, backer)
    managers = {each.manager for each in found}
    if kinds.KARMADA_MANAGER in managers:
        producer = "Karmada"
    elif kinds.SUBMARINER_MANAGER in managers:
        producer = "Submariner"
    slices = tuple(each.content for each in found)
    if producer == "Karmada":
        slices = tuple(filter(None, (_from_karmada(each, name.name) for each in slices)))
    service = inventory.services.get(name.sibling(backer))
    addresses = (service and service.addresses) or imported.addresses
    clusters = {*imported.clusters, *(each.cluster for each in slices if each.cluster)}
    return Offer(
        producer,
        imported.traits,
        () if imported.traits.headless else addresses,
        slices,
        tuple(sorted(clusters)),
        awaits_address=producer == "Karmada" and not imported.traits.headless and not addresses,
    )


def short_hash(*parts: str) -> str:
    return blake2b("/".join(parts).encode(), digest_size=5).hexdigest()


def _find_backer(inventory: Inventory, name: Name, imported: ServiceImport) -> tuple[Producer, str]:
    """The Service that the producer made for the import, if any."""
    for backer, owned in inventory.services.referring_to(name):
        if not owned.ours:
            return "mcs-api", backer
    annotated = inventory.services.get(name.sibling(imported.derived))
    if annotated and not annotated.selects and not annotated.owner:
        return "mcs-api", imported.derived
    # Karmada marks all that it propagates, so a user's own `derived-x` may be marked too.
    marked = inventory.services.get(name.sibling(karmada_name(name.name)))
    if marked and marked.karmada and not (marked.selects or marked.claimed or marked.external_name):
        return "Karmada", karmada_name(name.name)
    return "other", ""


def _find_slices(inventory: Inventory, name: Name, backer: str) -> list[LabelledSlice]:
    derived = karmada_name(name.name)
    found = {
        slice_name: each
        for target in {name.name, backer, derived}
        for slice_name, each in inventory.slices.referring_to(name.sibling(target))
        if each.import_name == name.name
        or (backer and each.service == backer)
        # Karmada derives no Service for a headless import, but still labels its slices so.
        or (each.service == derived and each.manager == kinds.KARMADA_MANAGER)
    }
    return [found[key] for key in sorted(found) if found[key].manager != endpoint_slice.OUR_MANAGER]


def _from_karmada(content: Slice, service: str) -> Slice | None:
    """Karmada tells the source cluster only in the name: `imported-<cluster>-<slice>`."""
    if content.cluster or not content.name.startswith("imported-"):
        return content
    rest = content.name.removeprefix("imported-")
    if f"-import-{service}-" in rest:
        return None  # another cluster's imported slice, which Karmada has exported again
    cluster = f"{rest}-".rpartition(f"-{service}-")[0] or rest.partition("-")[0]
    try:
        return replace(content, cluster=canonical_name(cluster))
    except ValueError:
        return content
