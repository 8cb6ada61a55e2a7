"""The EndpointSlices that a cluster would write for Services that are only in Git."""

from collections import defaultdict
from collections.abc import Collection
from typing import Annotated, NamedTuple

from msgspec import Meta, field

from gslbdns.claims.endpoints import SERVICE_NAME_LABEL
from gslbdns.claims.reading import attempt
from gslbdns.cli.simulate.sources import Objects
from gslbdns.kube.kinds import ENDPOINT_SLICE, SERVICE, is_kind, key_for
from gslbdns.model.objects import Change, Key
from gslbdns.model.value import Value

MAX_PODS = 10_000
"""Of one workload. More would change no answer but a weight."""

_WORKLOADS = {("apps", "Deployment"), ("apps", "StatefulSet"), ("argoproj.io", "Rollout")}
_Count = Annotated[int, Meta(ge=0)]


class _Metadata(Value, frozen=True):
    labels: dict[str, str] = field(default_factory=dict)


class _Template(Value, frozen=True):
    metadata: _Metadata = _Metadata()


class _WorkloadSpec(Value, frozen=True):
    template: _Template
    replicas: _Count | None = None


class _Target(Value, frozen=True):
    kind: str
    name: str


class _ScalerSpec(Value, frozen=True):
    scale_target_ref: _Target
    min_replicas: _Count = 1


class _ServiceSpec(Value, frozen=True):
    type: str = ""
    selector: dict[str, str] = field(default_factory=dict)


class _Workload(NamedTuple):
    key: Key
    labels: dict[str, str]
    pods: int


class Assumed(NamedTuple):
    slices: Objects
    pods: dict[Key, int | None]
    """By Service. None where no workload in the files says how many."""


def assume_endpoints(objects: Objects, observed: Collection[Key]) -> Assumed:
    """For each Service that has no slice, unless it is `observed` to have none."""
    sliced = {
        (key.namespace, metadata.labels.get(SERVICE_NAME_LABEL))
        for key, obj, _ in objects.values()
        if obj and is_kind(key, ENDPOINT_SLICE)
        if (metadata := attempt(obj.get("metadata"), _Metadata))
    }
    workloads = _workloads_by_label(objects)
    assumed = Assumed({}, {})
    for key, obj, place in objects.values():
        if not (obj and is_kind(key, SERVICE)) or key in observed or key[2:] in sliced:
            continue
        spec = attempt(obj.get("spec"), _ServiceSpec) or _ServiceSpec()
        if spec.type == "ExternalName":
            continue
        candidates = (workloads.get((key.namespace, k, v), ()) for k, v in spec.selector.items())
        selected = [
            each
            for each in min(candidates, key=len, default=())
            if spec.selector.items() <= each.labels.items()
        ]
        pods = [f"{each.key}/{number}" for each in selected for number in range(each.pods)]
        assumed.pods[key] = len(pods) if selected else None
        made = _slice(key, pods if selected else [str(key)], place)
        assumed.slices[made.key] = made
    return assumed


def _workloads_by_label(objects: Objects) -> dict[tuple[str, str, str], list[_Workload]]:
    least = {
        (key.namespace, scaler.scale_target_ref): scaler.min_replicas
        for key, obj, _ in objects.values()
        if obj and key[:2] == ("autoscaling", "HorizontalPodAutoscaler")
        if (scaler := attempt(obj.get("spec"), _ScalerSpec))
    }
    found = defaultdict(list)
    for key, obj, _ in objects.values():
        if obj and key[:2] in _WORKLOADS and (spec := attempt(obj.get("spec"), _WorkloadSpec)):
            floor = least.get((key.namespace, _Target(key.kind, key.name)), 1)
            # An autoscaler leaves alone a workload that was scaled to zero.
            pods = 0 if spec.replicas == 0 else min(max(spec.replicas or 1, floor), MAX_PODS)
            labels = spec.template.metadata.labels
            for name, value in labels.items():
                found[key.namespace, name, value].append(_Workload(key, labels, pods))
    return found


def _slice(service: Key, pods: list[str], place: str) -> Change:
    key = key_for(ENDPOINT_SLICE, service.namespace, f"{service.name} (assumed)")
    endpoints = [{"addresses": ["240.0.0.0"], "targetRef": {"uid": pod}} for pod in pods]
    metadata = {"labels": {SERVICE_NAME_LABEL: service.name}}
    return Change(key, {"metadata": metadata, "endpoints": endpoints}, place)
