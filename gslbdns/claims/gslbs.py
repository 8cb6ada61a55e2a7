"""Parses a Gslb of any group. A mistake in it never takes a served host off the air."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Self

from msgspec.structs import fields, replace

from gslbdns.claims.addresses import Balancer, read_exposed
from gslbdns.claims.default_probe import read_opt_out
from gslbdns.claims.fields import canonical_host
from gslbdns.claims.ingresses.ingress import bindings_of
from gslbdns.claims.ingresses.interface import HostBinding, host_pattern
from gslbdns.claims.reading import Resource, attempt, salvage
from gslbdns.claims.spec import EmbeddedIngress, GslbSpec, ResourceRef
from gslbdns.claims.strategy import contradictions, policy_of, salvaged_strategy
from gslbdns.config.probe import ProbeSpec
from gslbdns.kube.kinds import INGRESS, K8GB_OLD_GSLB
from gslbdns.kube.objects.raw import RawObject, field_fault
from gslbdns.model.entries import Site
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Object
from gslbdns.model.policy import Policy
from gslbdns.model.value import Value

_HOSTNAME = "k8gb.io/hostname"
_MIGRATED = "k8gb.io/migrated-to-k8gb-io"
_FIELDS = {each.encode_name: each.type for each in fields(GslbSpec)}
_POLICY_FIELDS = {"strategy", "probe"}
_EXPOSURE_FIELDS = _FIELDS.keys() - _POLICY_FIELDS


class Exposure(Value, frozen=True):
    """What a Gslb serves, as opposed to how it chooses."""

    reference: ResourceRef | None = None
    embedded: tuple[HostBinding, ...] | None = None
    hosts: tuple[str, ...] = ()
    annotated_hosts: tuple[str, ...] = ()
    """For an ingress that names none."""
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
    exposure_salvaged: bool = False
    policy_salvaged: bool = False
    created: str = ""
    generation: int = 0
    migrated: bool = False
    """k8gb has copied it into its newer group."""
    implied: bool = False
    """It stands for the Ingress of the same name, which opted in."""
    last_hosts: tuple[str, ...] = ()
    """From its status, for a replica that starts while the ingress is missing."""
    sets_probe: bool = False
    """Its spec has a `probe`, even a disabled or a wrong one, so the default does not apply."""
    declines_probe: bool = False
    """Its annotation opts out of the default probe."""
    written_ingress: Object | None = None
    """`spec.ingress` as it is written, for the controller to copy. The catalog does not keep it."""

    @property
    def valid(self) -> bool:
        """As `Claim.valid`."""
        return not (self.exposure_salvaged or self.policy_salvaged)

    def replacing(self, last: Self | None) -> Self:
        """The exposure and the policy each stay as they last were right."""
        kept = replace(self, written_ingress=None)
        if last and self.exposure_salvaged and not last.exposure_salvaged:
            kept = replace(kept, exposure=last.exposure, exposure_salvaged=False)
        if last and self.policy_salvaged and not last.policy_salvaged:
            kept = replace(
                kept, policy=last.policy, sets_probe=last.sets_probe, policy_salvaged=False
            )
        return kept


class _Server(Value, frozen=True):
    host: str = ""


class _Status(Value, frozen=True):
    servers: tuple[_Server, ...] = ()


def parse_gslb(raw: RawObject) -> Gslb | None:
    metadata = raw.metadata
    if metadata.deletion_timestamp:
        return None  # k8gb's finalizer stays for ever once k8gb is gone
    try:
        spec, faults, wrong = raw.own_spec(GslbSpec), [], set[str]()
    except FaultError as error:
        (spec, wrong), faults = _salvaged(raw.object.get("spec")), list(error.faults)
    exposure, exposure_faults = _exposure(raw, spec)
    policy_faults = [
        raw.fault(("spec", "strategy", name), problem, remedy)
        for name, problem, remedy in contradictions(spec.strategy)
    ]
    exposure_salvaged = bool(exposure_faults or wrong & _EXPOSURE_FIELDS)
    policy_salvaged = bool(policy_faults or wrong & _POLICY_FIELDS)
    # What is wrong with a salvaged part may be only that something was left out of it.
    faults += [] if wrong & _EXPOSURE_FIELDS else exposure_faults
    faults += [] if "strategy" in wrong else policy_faults
    declines_probe, annotation_faults = read_opt_out(raw)
    return Gslb(
        exposure,
        policy_of(spec.strategy, spec.probe),
        exposure_salvaged,
        policy_salvaged,
        metadata.created,
        metadata.generation,
        migrated=raw.key.group == K8GB_OLD_GSLB.group and metadata.labels.get(_MIGRATED) == "true",
        implied=raw.key.name in metadata.owners(INGRESS.name),
        last_hosts=_last_hosts(raw),
        sets_probe=spec.probe is not None or "probe" in wrong,
        declines_probe=declines_probe,
        written_ingress=_written_ingress(raw.object.get("spec")),
        faults=(*faults, *annotation_faults),
    )


def _written_ingress(spec: object) -> Object | None:
    """Even a wrong reference overrules it, so that a mistake never has an Ingress created."""
    match spec:
        case {"resourceRef": {"kind": kind}} if kind:
            return None
        case {"ingress": dict(ingress)} if ingress.get("rules") or ingress.get("backend"):
            return ingress
    return None


def _last_hosts(raw: RawObject) -> tuple[str, ...]:
    try:
        servers = raw.foreign("status", _Status).servers
    except FaultError:
        return ()
    return tuple(filter(None, (host_pattern(server.host) for server in servers)))


def _salvaged(value: object) -> tuple[GslbSpec, set[str]]:
    """What is right in a wrong spec, and the top-level fields that are not to be trusted."""
    spec = value if isinstance(value, dict) else {}
    saved: dict[str, Any] = salvage(spec, GslbSpec) | {
        "strategy": salvaged_strategy(spec.get("strategy")),
        "ingress": EmbeddedIngress(**salvage(spec.get("ingress"), EmbeddedIngress)),
        # Half a probe might fail everywhere.
        "probe": attempt(spec.get("probe"), ProbeSpec, strict=True),
    }
    if not spec or spec.keys() - _FIELDS.keys():
        return GslbSpec(**saved), set(_FIELDS)  # an unknown key may be a slip for any
    given = {name for name, member in spec.items() if member is not None} | {"strategy"}
    wrong = {name for name in given if attempt(spec.get(name), _FIELDS[name], strict=True) is None}
    return GslbSpec(**saved), wrong


def _exposure(raw: RawObject, spec: GslbSpec) -> tuple[Exposure, list[Fault]]:
    exposed, faults = read_exposed(raw)
    annotated = []
    for text in raw.metadata.annotations.get(_HOSTNAME, "").replace(",", " ").split():
        try:
            annotated.append(canonical_host(text))
        except ValueError as error:
            faults.append(field_fault(raw.place, ("metadata", "annotations", _HOSTNAME), error))
    reference = spec.resource_ref if spec.resource_ref and not spec.resource_ref.is_empty else None
    embedded = None
    if not reference and spec.ingress and (spec.ingress.rules or spec.ingress.backend):
        embedded = bindings_of(spec.ingress, spec.ingress.backend, raw.key.namespace)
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
    return exposure, faults or list(_omissions(raw, spec, exposure))


def _omissions(raw: RawObject, spec: GslbSpec, exposure: Exposure) -> Iterator[Fault]:
    nameless = exposure.reference.kind == "Service" if exposure.reference else not exposure.is_local
    if not (exposure.is_local or exposure.targets):
        yield raw.fault(("spec",), "nothing is served", "give resourceRef, ingress or targets")
    elif nameless and not (exposure.hosts or exposure.annotated_hosts):
        yield raw.fault(("spec", "hosts"), "no host is named", "list the names to serve")
    for name, times in Counter(each.name for each in spec.targets).items():
        if times > 1:
            yield raw.fault(("spec", "targets"), f"{name!r} is given twice", "keep one")
