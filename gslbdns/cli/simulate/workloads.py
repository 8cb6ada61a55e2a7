"""The EndpointSlices that a cluster would write for Services that are only in Git."""

from collections import defaultdict
from collections.abc import Collection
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
"""Of one workload. More would change no answer but a weight."""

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


class Assumed(NamedTuple):
    slices: dict[Key, ParsedChange]
    pods: dict[Key, int | None]
    """By Service. None where no workload in the files says how many."""


class Workloads:
    def __init__(self) -> None:
        self._selectors: dict[Key, dict[str, str]] = {}
        self._sliced: dict[Key, tuple[str, str]] = {}
        """By EndpointSlice, the namespace and name of its Service."""
        self._workloads: dict[Key, _WorkloadSpec] = {}
        self._scalers: dict[Key, _ScalerSpec] = {}

    def accept(self, change: ParsedChange) -> None:
        key = change.key
        for kept in (self._selectors, self._sliced, self._workloads, self._scalers):
            kept.pop(key, None)
        if key.kind == ENDPOINT_SLICE.name and change.metadata:
            self._sliced[key] = key.namespace, change.metadata.label(SERVICE_NAME)
        match change.without(UNREAD_BY_CLAIMS).value:
            case Service(spec=spec) if spec.type != "ExternalName":
                self._selectors[key] = attempt(spec.selector, dict[str, str]) or {}
            case None if key.kind == SERVICE.name and change.faults:
                self._selectors[key] = {}  # the catalog may keep its last good version
            case _WorkloadSpec() as workload:
                self._workloads[key] = workload
            case _ScalerSpec() as scaler:
                self._scalers[key] = scaler

    def assume_endpoints(self, observed: Collection[Key]) -> Assumed:
        """For each Service that has no slice, unless it is `observed` to have none."""
        sliced, workloads, assumed = set(self._sliced.values()), self._by_label(), Assumed({}, {})
        for key, selector in self._selectors.items():
            if key in observed or key[2:] in sliced:
                continue
            candidates = (workloads.get((key.namespace, *label), ()) for label in selector.items())
            selected = [
                each
                for each in min(candidates, key=len, default=())
                if selector.items() <= each.labels.items()
            ]
            pods = [f"{each.key}/{number}" for each in selected for number in range(each.pods)]
            assumed.pods[key] = len(pods) if selected else None
            made = _slice(key, pods if selected else [str(key)])
            assumed.slices[made.key] = made
        return assumed

    def _by_label(self) -> dict[tuple[str, str, str], list[_Workload]]:
        scalers = self._scalers.items()
        least = {(key.namespace, each.scale_target_ref): each.min_replicas for key, each in scalers}
        found = defaultdict(list)
        for key, spec in self._workloads.items():
            floor = least.get((key.namespace, _Target(key.kind, key.name)), 1)
            # An autoscaler leaves alone a workload that was scaled to zero.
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
