"""Makes up the EndpointSlices that a cluster would write for Services read from manifests."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, NamedTuple

from msgspec import Meta, field

from gslbdns.claims.salvage import attempt
from gslbdns.kube.kinds import ENDPOINT_SLICE, SERVICE, key_for
from gslbdns.kube.objects.endpoint_slice import (
    SERVICE_NAME,
    EndpointSlice,
    SliceEndpoint,
    TargetRef,
)
from gslbdns.kube.objects.metadata import Metadata
from gslbdns.kube.objects.parsing import ParsedChange, Parser
from gslbdns.kube.objects.service import UNREAD_BY_CLAIMS, Service
from gslbdns.model.objects import GroupKind, Key
from gslbdns.model.value import Value

MAX_PODS = 10_000
"""The most pods assumed for one workload. More could change only a weight."""

_Count = Annotated[int, Meta(ge=0)]


class _PodLabels(Value, frozen=True):
    labels: dict[str, str] = field(default_factory=dict)


class _Template(Value, frozen=True):
    metadata: _PodLabels = _PodLabels()


class _WorkloadSpec(Value, frozen=True):
    template: _Template
    replicas: _Count | None = None


class _Target(Value, frozen=True):
    kind: str
    name: str


class _ScalerSpec(Value, frozen=True):
    scale_target_ref: _Target
    min_replicas: _Count = 1


PARSERS: dict[GroupKind, Parser] = {
    **dict.fromkeys(
        [("apps", "Deployment"), ("apps", "StatefulSet"), ("argoproj.io", "Rollout")],
        lambda raw: raw.foreign("spec", _WorkloadSpec),
    ),
    ("autoscaling", "HorizontalPodAutoscaler"): lambda raw: raw.foreign("spec", _ScalerSpec),
}


class _Workload(NamedTuple):
    key: Key
    labels: dict[str, str]
    pods: int


def assume_endpoints(
    objects: Iterable[ParsedChange], observed: Collection[Key]
) -> tuple[dict[Key, ParsedChange], dict[Key, int | None]]:
    """Make an EndpointSlice for each Service that has none, unless the Service is `observed`.

    Also returns each such Service's pod count, which is None if it selects no workload.
    """
    selectors: dict[Key, dict[str, str]] = {}
    specs, min_replicas, sliced = {}, {}, set()
    for change in objects:
        key = change.key
        if key.kind == ENDPOINT_SLICE.name and change.metadata:
            sliced.add((key.namespace, change.metadata.label(SERVICE_NAME)))
        match change.without(UNREAD_BY_CLAIMS).value:
            case Service(spec=spec) if spec.type != "ExternalName":
                selectors[key] = attempt(spec.selector, dict[str, str]) or {}
            case None if key.kind == SERVICE.name and change.faults:
                selectors[key] = {}  # The catalog may still use the Service's last good version.
            case _WorkloadSpec() as workload:
                specs[key] = workload
            case _ScalerSpec() as scaler:
                min_replicas[key.namespace, scaler.scale_target_ref] = scaler.min_replicas
    workloads, slices, counts = _by_label(specs, min_replicas), {}, {}
    for key, selector in selectors.items():
        if key in observed or (key.namespace, key.name) in sliced:
            continue
        candidates = (workloads.get((key.namespace, *label), ()) for label in selector.items())
        fewest = min(candidates, key=len, default=())
        selected = [each for each in fewest if selector.items() <= each.labels.items()]
        pods = [f"{each.key}/{number}" for each in selected for number in range(each.pods)]
        counts[key] = len(pods) if selected else None
        made = _slice(key, pods if selected else [str(key)])
        slices[made.key] = made
    return slices, counts


def _by_label(
    specs: Mapping[Key, _WorkloadSpec], min_replicas: Mapping[tuple[str, _Target], int]
) -> dict[tuple[str, str, str], list[_Workload]]:
    found = defaultdict(list)
    for key, spec in specs.items():
        floor = min_replicas.get((key.namespace, _Target(key.kind, key.name)), 1)
        # A HorizontalPodAutoscaler does not scale up a workload that was scaled to zero.
        pods = 0 if spec.replicas == 0 else min(max(spec.replicas or 1, floor), MAX_PODS)
        labels = spec.template.metadata.labels
        for name, value in labels.items():
            found[key.namespace, name, value].append(_Workload(key, labels, pods))
    return found


def _slice(service: Key, pods: list[str]) -> ParsedChange:
    key = key_for(ENDPOINT_SLICE, service.namespace, f"{service.name} (assumed)")
    endpoints = tuple(SliceEndpoint(("240.0.0.0",), target_ref=TargetRef(pod)) for pod in pods)
    metadata = Metadata(labels={SERVICE_NAME: service.name})
    return ParsedChange(key, str(key), EndpointSlice(metadata, endpoints), metadata)
