"""Reads a Gslb of any group. A mistake in it never takes a served host off the air."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import fields

from gslbdns.claims.addresses import Balancer, read_exposed
from gslbdns.claims.default_probe import read_opt_out
from gslbdns.claims.fields import canonical_host
from gslbdns.claims.ingresses.ingress import entrances_of
from gslbdns.claims.ingresses.interface import HostBinding, host_pattern
from gslbdns.claims.reading import Metadata, Owner, Resource, Source, attempt, salvage
from gslbdns.claims.spec import EmbeddedIngress, GslbSpec, ResourceRef
from gslbdns.claims.strategy import contradictions, policy_of, salvaged_strategy
from gslbdns.config.probe import ProbeSpec
from gslbdns.kube.kinds import INGRESS, K8GB_OLD_GSLB
from gslbdns.model.entries import Site
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.policy import Policy
from gslbdns.model.value import Value

_HOSTNAME = "k8gb.io/hostname"
_MIGRATED = "k8gb.io/migrated-to-k8gb-io"
_FIELDS = {each.encode_name: each.type for each in fields(GslbSpec)}
_POLICY_FIELDS = {"strategy", "probe"}
_FRONTAGE_FIELDS = _FIELDS.keys() - _POLICY_FIELDS


class Exposure(Value, frozen=True):
    """What a Gslb serves, as opposed to how it chooses."""

    reference: ResourceRef | None = None
    embedded: tuple[HostBinding, ...] | None = None
    hosts: tuple[str, ...] = ()
    annotated_hosts: tuple[str, ...] = ()
    """For a front door that names none."""
    exposed: Balancer | None = None
    targets: tuple[Site, ...] = ()
    needs_all_backends: bool = False
    counts_imported: bool = False

    @property
    def is_local(self) -> bool:
        """Whether the cluster is itself one of the sites."""
        return self.reference is not None or self.embedded is not None


class Gslb(Resource, frozen=True):
    exposure: Exposure
    policy: Policy
    frontage_salvaged: bool = False
    policy_salvaged: bool = False
    created: str = ""
    generation: int = 0
    migrated: bool = False
    """k8gb has copied it into its newer group."""
    implied: bool = False
    """It stands for the Ingress of the same name, which opted in."""
    last_hosts: tuple[str, ...] = ()
    """From its status, for a replica that starts while the front door is missing."""
    sets_probe: bool = False
    """Its spec has a `probe`, even a disabled or a wrong one, so the default does not apply."""
    declines_probe: bool = False
    """Its annotation opts out of the default probe."""

    @property
    def valid(self) -> bool:
        """As `Claim.valid`."""
        return not (self.frontage_salvaged or self.policy_salvaged)


class _Server(Value, frozen=True):
    host: str = ""


class _Status(Value, frozen=True):
    servers: tuple[_Server, ...] = ()


def read_gslb(source: Source) -> Gslb | None:
    metadata = source.metadata
    if metadata.deletion_timestamp:
        return None  # k8gb's finalizer stays for ever once k8gb is gone
    try:
        spec, faults, wrong = source.own_spec(GslbSpec), [], set[str]()
    except FaultError as error:
        (spec, wrong), faults = _salvaged(source.object.get("spec")), list(error.faults)
    exposure, frontage_faults = _frontage(source, metadata, spec)
    policy = policy_of(spec.strategy, spec.probe)
    policy_faults = [
        source.fault(("spec", "strategy", name), problem, remedy)
        for name, problem, remedy in contradictions(spec.strategy)
    ]
    frontage_salvaged = bool(frontage_faults or wrong & _FRONTAGE_FIELDS)
    policy_salvaged = bool(policy_faults or wrong & _POLICY_FIELDS)
    # What is wrong with a salvaged part may be only that something was left out of it.
    faults += [] if wrong & _FRONTAGE_FIELDS else frontage_faults
    faults += [] if "strategy" in wrong else policy_faults
    sets_probe = spec.probe is not None or "probe" in wrong
    declines_probe, annotation_faults = read_opt_out(source, metadata)
    if isinstance(last := source.last, Gslb):
        if frontage_salvaged and not last.frontage_salvaged:
            exposure, frontage_salvaged = last.exposure, False
        if policy_salvaged and not last.policy_salvaged:
            policy, sets_probe, policy_salvaged = last.policy, last.sets_probe, False
    return Gslb(
        exposure,
        policy,
        frontage_salvaged,
        policy_salvaged,
        metadata.created,
        metadata.generation,
        migrated=source.key.group == K8GB_OLD_GSLB.group
        and metadata.labels.get(_MIGRATED) == "true",
        implied=Owner(INGRESS.name, source.key.name) in metadata.owner_references,
        last_hosts=_last_hosts(source),
        sets_probe=sets_probe,
        declines_probe=declines_probe,
        faults=(*faults, *annotation_faults),
    )


def _last_hosts(source: Source) -> tuple[str, ...]:
    try:
        servers = source.foreign("status", _Status).servers
    except FaultError:
        return ()
    return tuple(filter(None, (host_pattern(server.host) for server in servers)))


def _salvaged(value: object) -> tuple[GslbSpec, set[str]]:
    """What is right in a wrong spec, and the top-level fields that are not to be trusted."""
    raw = value if isinstance(value, dict) else {}
    saved: dict[str, Any] = salvage(raw, GslbSpec) | {
        "strategy": salvaged_strategy(raw.get("strategy")),
        "ingress": EmbeddedIngress(**salvage(raw.get("ingress"), EmbeddedIngress)),
        # Half a probe might fail everywhere.
        "probe": attempt(raw.get("probe"), ProbeSpec, strict=True),
    }
    if not raw or raw.keys() - _FIELDS.keys():
        return GslbSpec(**saved), set(_FIELDS)  # an unknown key may be a slip for any
    given = {name for name, member in raw.items() if member is not None} | {"strategy"}
    wrong = {name for name in given if attempt(raw.get(name), _FIELDS[name], strict=True) is None}
    return GslbSpec(**saved), wrong


def _frontage(source: Source, metadata: Metadata, spec: GslbSpec) -> tuple[Exposure, list[Fault]]:
    exposed, faults = read_exposed(source, metadata)
    annotated = []
    for text in metadata.annotations.get(_HOSTNAME, "").replace(",", " ").split():
        try:
            annotated.append(canonical_host(text))
        except ValueError as error:
            faults.append(source.refusal(("metadata", "annotations", _HOSTNAME), error))
    reference = spec.resource_ref if spec.resource_ref and not spec.resource_ref.is_empty else None
    embedded = None
    if not reference and spec.ingress and (spec.ingress.rules or spec.ingress.backend):
        embedded = entrances_of(spec.ingress, spec.ingress.backend, source.key.namespace)
    targets = {each.name: tuple(sorted(set(each.addresses))) for each in spec.targets}
    exposure = Exposure(
        reference,
        embedded,
        spec.hosts,
        tuple(annotated),
        exposed,
        tuple(Site(name, found, True, len(found)) for name, found in sorted(targets.items())),
        spec.service_health_policy == "All",
        spec.count_imported_endpoints,
    )
    return exposure, faults or list(_omissions(source, spec, exposure))


def _omissions(source: Source, spec: GslbSpec, exposure: Exposure) -> Iterator[Fault]:
    nameless = exposure.reference.kind == "Service" if exposure.reference else not exposure.is_local
    if not (exposure.is_local or exposure.targets):
        yield source.fault(("spec",), "nothing is served", "give resourceRef, ingress or targets")
    elif nameless and not (exposure.hosts or exposure.annotated_hosts):
        yield source.fault(("spec", "hosts"), "no host is named", "list the names to serve")
    for name, times in Counter(each.name for each in spec.targets).items():
        if times > 1:
            yield source.fault(("spec", "targets"), f"{name!r} is given twice", "keep one")
