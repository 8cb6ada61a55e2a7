"""Follows a Gslb to its ingress, and drafts an offer for each of its hosts."""

from collections.abc import Sequence

from msgspec.structs import replace

from gslbdns.claims import default_probe, notices, quota
from gslbdns.claims.addresses import Balancer
from gslbdns.claims.gslbs import Exposure, Gslb
from gslbdns.claims.host_bindings import served_bindings
from gslbdns.claims.ingresses.ingress import Ingress
from gslbdns.claims.ingresses.interface import ANY_HOST, HostBinding, IngressKind, Layout
from gslbdns.claims.inventory import TrackingReader
from gslbdns.claims.spec import ResourceRef
from gslbdns.claims.strategy import policy_of
from gslbdns.claims.zone_scope import ZoneScope
from gslbdns.kube.kinds import GSLB_KINDS, INGRESS, INGRESS_KINDS, K8GB_GSLB, is_kind, key_for
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import Value


class Offer(Value, frozen=True):
    """A Gslb's bid for one host."""

    owner: Key
    gslb: Gslb
    binding: HostBinding
    created: str
    blank: bool
    """As `Site.blank`."""
    lacks_ingress: bool
    """The ingress, or a Gateway of it, is absent."""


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
    key: Key, reader: TrackingReader, zone_scope: ZoneScope, room: int, last: Draft | None
) -> Draft | None:
    """For a Gslb, or for an Ingress that opted in and has none yet."""
    gslb = _implied_gslb(key, reader) if is_kind(key, INGRESS) else reader.get(key, Gslb)
    if gslb is None:
        return None
    namesakes = {key: gslb} if is_kind(key, INGRESS) else _namesakes(key, reader)
    counting = next(iter(namesakes), key_for(K8GB_GSLB, key.namespace, key.name))
    if counting != key:
        return Draft(gslb.generation, superseded_by=counting)
    # A copy in another group, or of an Ingress, is the same claim: it keeps its place in the queue.
    created = min(filter(None, (each.created for each in namesakes.values())), default="")
    exposed = gslb.exposure.exposed
    probe = None if gslb.sets_probe or gslb.declines_probe else zone_scope.default_probe
    found: list[Notice] = []
    if gslb.implied and (ingress := reader.get(_ingress_key(key), Ingress)):
        created, exposed = ingress.created, exposed or ingress.exposed
        probe = None if ingress.declines_probe else probe
        found += map(notices.invalid_spec, ingress.faults)
    exposed = exposed or zone_scope.exposed

    layout = _layout(key, gslb.exposure, reader)
    last_hosts = [offer.binding.host for offer in last.offers] if last else []
    served = last_hosts or gslb.last_hosts
    bindings: Sequence[HostBinding] = served_bindings(gslb.exposure, layout, served)
    if gslb.implied:
        bindings = [each for each in bindings if zone_scope.holds(each.host)] or bindings
    bindings = [replace(each, balancer=exposed) for each in bindings] if exposed else bindings
    found += [each for each in layout.notices if not (exposed and notices.is_about_address(each))]
    if layout.whole:
        found += [notices.not_routed(each.host) for each in bindings if not each.open]
        found += [] if bindings or gslb.faults else [notices.no_hosts()]
    gslb, bindings, size, cuts = quota.fit(gslb, bindings, room, served)
    probed: dict[str, Gslb] = {}
    if probe and not cuts:
        probed, size, cuts = _with_default_probe(gslb, bindings, probe, room)
    found += cuts
    reader.topics += [quota.ROOM] if cuts else []
    blank = {each.host for each in bindings if each.open and each.balancer == Balancer()}
    blank = set() if exposed else blank
    bindings = [_without_own_name(each) for each in bindings]

    lacks_ingress = any(map(notices.is_about_absence, layout.notices))
    offers = tuple(
        Offer(key, probed.get(each.host, gslb), each, created, each.host in blank, lacks_ingress)
        for each in bindings
    )
    hostnames = {
        name for each in bindings for name in each.balancer.hostnames if zone_scope.holds(each.host)
    }
    return Draft(gslb.generation, offers, tuple(found), None, tuple(sorted(hostnames)), size)


def _with_default_probe(
    gslb: Gslb, bindings: Sequence[HostBinding], probe: Check, room: int
) -> tuple[dict[str, Gslb], int, tuple[Notice, ...]]:
    """The Gslb for each host that gets the probe, the size of all the claims, and any notice.

    The operator's default never costs a Gslb its own settings or hosts.
    """
    reference = gslb.exposure.reference
    suited = [each for each in bindings if default_probe.suits(probe, reference, each)]
    probed = replace(gslb, policy=replace(gslb.policy, probe=probe))
    size = quota.size_of(gslb, bindings)
    grown = size + quota.size_of(probed, suited) - quota.size_of(gslb, suited)
    if grown > room:
        return {}, size, (notices.default_probe_too_large(len(suited)),)
    return {each.host: probed for each in suited}, grown, ()


def _namesakes(key: Key, reader: TrackingReader) -> dict[Key, Gslb]:
    """The Gslbs with the name of `key`, the one that counts first.

    One that was never right does not displace one that is.
    """
    keys = (key_for(kind, key.namespace, key.name) for kind in GSLB_KINDS)
    found = [
        (each, gslb) for each in keys if (gslb := reader.get(each, Gslb)) and not gslb.migrated
    ]
    return dict(sorted(found, key=lambda pair: not pair[1].valid))


def _implied_gslb(key: Key, reader: TrackingReader) -> Gslb | None:
    ingress = reader.get(key, Ingress)
    if ingress is None or ingress.opt_in is None:
        return None
    if namesake := next(iter(_namesakes(key, reader).values()), None):
        exposure = namesake.exposure
        if exposure.embedded is not None or (
            exposure.reference and key in dict(_ingresses(key, exposure.reference, reader)[:1])
        ):
            return None
    return Gslb(
        Exposure(ResourceRef(kind=INGRESS.name, name=key.name)),
        policy_of(ingress.opt_in.strategy, None),
        policy_salvaged=not ingress.opt_in.valid,
        implied=True,
    )


def _ingress_key(key: Key) -> Key:
    return key_for(INGRESS, key.namespace, key.name)


def _ingresses(
    key: Key, reference: ResourceRef, reader: TrackingReader
) -> list[tuple[Key, IngressKind]]:
    if not reference.name:
        return reference.select(reader, INGRESS_KINDS[reference.kind], key.namespace, IngressKind)
    named = _named(key, reference)
    return [(named, found)] if (found := reader.get(named, IngressKind)) else []


def _named(key: Key, reference: ResourceRef) -> Key:
    kind = INGRESS_KINDS[reference.kind]
    return key_for(kind, reference.namespace or key.namespace, reference.name)


def _layout(key: Key, exposure: Exposure, reader: TrackingReader) -> Layout:
    if exposure.embedded is not None:
        ingress = reader.get(_ingress_key(key), Ingress)
        balancer = ingress.balancer if ingress else Balancer()
        return Layout(tuple(replace(each, balancer=balancer) for each in exposure.embedded))
    if (reference := exposure.reference) is None:
        return Layout((HostBinding(ANY_HOST),) if exposure.targets else ())
    ingresses = _ingresses(key, reference, reader)
    if not ingresses:
        selected = f"{reference.kind} in {key.namespace} that spec.resourceRef selects"
        missing = notices.not_found(_named(key, reference) if reference.name else selected)
        return Layout(notices=(missing,), whole=False)
    oldest_key, oldest = ingresses[0]
    layout = oldest.layout(oldest_key, reader)
    if len(ingresses) == 1:
        return layout
    doubt = notices.ambiguous_reference([each for each, _ in ingresses])
    return replace(layout, notices=(doubt, *layout.notices))


def _without_own_name(binding: HostBinding) -> HostBinding:
    balancer = binding.balancer
    if binding.host in balancer.hostnames:
        # Looking up the host itself would give this site the other sites' addresses.
        others = tuple(name for name in balancer.hostnames if name != binding.host)
        balancer = Balancer(balancer.addresses, others)
    return binding if balancer is binding.balancer else replace(binding, balancer=balancer)
