"""Follows a Gslb to its front door, and drafts an offer for each of its hosts."""

from collections.abc import Sequence

from msgspec.structs import replace

from gslbdns.manifests import default_probe, notices, quota
from gslbdns.manifests.addresses import Balancer
from gslbdns.manifests.doors.door import ANY_HOST, Door, Entrance, Layout
from gslbdns.manifests.doors.ingress import Ingress
from gslbdns.manifests.entrances import served_entrances
from gslbdns.manifests.gslbs import Frontage, Gslb
from gslbdns.manifests.inventory import Lens
from gslbdns.manifests.kinds import GSLB_KINDS, INGRESS, K8GB_GSLB, is_kind, key_for
from gslbdns.manifests.spec import ResourceRef
from gslbdns.manifests.strategy import policy_of
from gslbdns.manifests.territory import Territory
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import Value


class Offer(Value, frozen=True):
    """A Gslb's bid for one host."""

    owner: Key
    gslb: Gslb
    entrance: Entrance
    created: str
    blank: bool
    """As `Site.blank`."""
    lacks_door: bool
    """The front door, or a Gateway of it, is absent."""


class Draft(Value, frozen=True):
    generation: int = 0
    offers: tuple[Offer, ...] = ()
    notices: tuple[Notice, ...] = ()
    superseded_by: Key | None = None
    hostnames: tuple[str, ...] = ()
    """The load balancers' names that its hosts in our zones need looked up."""
    size: int = 0
    """What it takes of the quota."""


def draft(
    key: Key, lens: Lens, territory: Territory, room: int, last: Draft | None
) -> Draft | None:
    """For a Gslb, or for an Ingress that opted in and has none yet."""
    gslb = _implied_gslb(key, lens) if is_kind(key, INGRESS) else lens.get(key, Gslb)
    if gslb is None:
        return None
    namesakes = {key: gslb} if is_kind(key, INGRESS) else _namesakes(key, lens)
    counting = next(iter(namesakes), key_for(K8GB_GSLB, key.namespace, key.name))
    if counting != key:
        return Draft(gslb.generation, superseded_by=counting)
    # A copy in another group, or of an Ingress, is the same claim: it keeps its place in the queue.
    created = min(filter(None, (each.created for each in namesakes.values())), default="")
    exposed = gslb.frontage.exposed
    probe = None if gslb.sets_probe or gslb.declines_probe else territory.default_probe
    found: list[Notice] = []
    if gslb.implied and (ingress := lens.get(_ingress_key(key), Ingress)):
        created, exposed = ingress.created, exposed or ingress.exposed
        probe = None if ingress.declines_probe else probe
        found += map(notices.invalid_spec, ingress.faults)
    exposed = exposed or territory.exposed

    layout = _layout(key, gslb.frontage, lens)
    last_hosts = [offer.entrance.host for offer in last.offers] if last else []
    served = last_hosts or gslb.last_hosts
    entrances: Sequence[Entrance] = served_entrances(gslb.frontage, layout, served)
    if gslb.implied:
        entrances = [each for each in entrances if territory.holds(each.host)] or entrances
    entrances = [replace(each, balancer=exposed) for each in entrances] if exposed else entrances
    found += [each for each in layout.notices if not (exposed and notices.is_about_address(each))]
    if layout.whole:
        found += [notices.not_routed(each.host) for each in entrances if not each.open]
        found += [] if entrances or gslb.faults else [notices.no_hosts()]
    gslb, entrances, size, cuts = quota.fit(gslb, entrances, room, served)
    probed: dict[str, Gslb] = {}
    if probe and not cuts:
        probed, size, cuts = _with_default_probe(gslb, entrances, probe, room)
    found += cuts
    lens.topics += [quota.ROOM] if cuts else []
    blank = {each.host for each in entrances if each.open and each.balancer == Balancer()}
    blank = set() if exposed else blank
    entrances = [_without_own_name(each) for each in entrances]

    lacks_door = any(map(notices.is_about_absence, layout.notices))
    offers = tuple(
        Offer(key, probed.get(each.host, gslb), each, created, each.host in blank, lacks_door)
        for each in entrances
    )
    hostnames = {
        name for each in entrances for name in each.balancer.hostnames if territory.holds(each.host)
    }
    return Draft(gslb.generation, offers, tuple(found), None, tuple(sorted(hostnames)), size)


def _with_default_probe(
    gslb: Gslb, entrances: Sequence[Entrance], probe: Check, room: int
) -> tuple[dict[str, Gslb], int, tuple[Notice, ...]]:
    """The Gslb for each host that gets the probe, the size of all the claims, and any notice.

    The operator's default never costs a Gslb its own settings or hosts.
    """
    reference = gslb.frontage.reference
    suited = [each for each in entrances if default_probe.suits(probe, reference, each)]
    probed = replace(gslb, policy=replace(gslb.policy, probe=probe))
    size = quota.size_of(gslb, entrances)
    grown = size + quota.size_of(probed, suited) - quota.size_of(gslb, suited)
    if grown > room:
        return {}, size, (notices.default_probe_too_large(len(suited)),)
    return {each.host: probed for each in suited}, grown, ()


def _namesakes(key: Key, lens: Lens) -> dict[Key, Gslb]:
    """The Gslbs with the name of `key`, the one that counts first.

    One that was never right does not displace one that is.
    """
    keys = (key_for(kind, key.namespace, key.name) for kind in GSLB_KINDS)
    found = [(each, gslb) for each in keys if (gslb := lens.get(each, Gslb)) and not gslb.migrated]
    return dict(sorted(found, key=lambda pair: not pair[1].valid))


def _implied_gslb(key: Key, lens: Lens) -> Gslb | None:
    ingress = lens.get(key, Ingress)
    if ingress is None or ingress.opt_in is None:
        return None
    if namesake := next(iter(_namesakes(key, lens).values()), None):
        frontage = namesake.frontage
        if frontage.embedded is not None or (
            frontage.reference and key in dict(_doors(key, frontage.reference, lens)[:1])
        ):
            return None
    return Gslb(
        Frontage(ResourceRef(kind=INGRESS.name, name=key.name)),
        policy_of(ingress.opt_in.strategy, None),
        policy_salvaged=not ingress.opt_in.valid,
        implied=True,
    )


def _ingress_key(key: Key) -> Key:
    return key_for(INGRESS, key.namespace, key.name)


def _doors(key: Key, reference: ResourceRef, lens: Lens) -> list[tuple[Key, Door]]:
    if not reference.name:
        return reference.select(lens, reference.door_kind, key.namespace, Door)
    named = _named(key, reference)
    return [(named, door)] if (door := lens.get(named, Door)) else []


def _named(key: Key, reference: ResourceRef) -> Key:
    return key_for(reference.door_kind, reference.namespace or key.namespace, reference.name)


def _layout(key: Key, frontage: Frontage, lens: Lens) -> Layout:
    if frontage.embedded is not None:
        ingress = lens.get(_ingress_key(key), Ingress)
        balancer = ingress.balancer if ingress else Balancer()
        return Layout(tuple(replace(each, balancer=balancer) for each in frontage.embedded))
    if (reference := frontage.reference) is None:
        return Layout((Entrance(ANY_HOST),) if frontage.targets else ())
    doors = _doors(key, reference, lens)
    if not doors:
        selected = f"{reference.kind} in {key.namespace} that spec.resourceRef selects"
        missing = notices.not_found(_named(key, reference) if reference.name else selected)
        return Layout(notices=(missing,), whole=False)
    door_key, door = doors[0]
    layout = door.layout(door_key, lens)
    if len(doors) == 1:
        return layout
    doubt = notices.ambiguous_reference([each for each, _ in doors])
    return replace(layout, notices=(doubt, *layout.notices))


def _without_own_name(entrance: Entrance) -> Entrance:
    balancer = entrance.balancer
    if entrance.host in balancer.hostnames:
        # Looking up the host itself would give this site the other sites' addresses.
        others = tuple(name for name in balancer.hostnames if name != entrance.host)
        balancer = Balancer(balancer.addresses, others)
    return entrance if balancer is entrance.balancer else replace(entrance, balancer=balancer)
