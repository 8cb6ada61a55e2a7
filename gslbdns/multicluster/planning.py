"""Plans the ServiceImport, Services and EndpointSlices of one import."""

from msgspec.structs import replace

from gslbdns.controller.plan import Owned, Plan, Release, Removal, Status, condition
from gslbdns.kube.kinds import ENDPOINT_SLICE, SERVICE, key_for
from gslbdns.kube.objects import endpoint_slice
from gslbdns.model.export import Member, Port, ServiceProperties, Slice
from gslbdns.model.objects import Object
from gslbdns.model.value import Value
from gslbdns.multicluster import kinds
from gslbdns.multicluster.objects import (
    ClusterService,
    Name,
    ServiceImport,
    family_of,
    port_names,
    short_hash,
)
from gslbdns.multicluster.producers import ImportedService


def helper_name(name: Name, purpose: str) -> Name:
    """The name of a Service that only provides a cluster IP. The hash avoids users' names."""
    return name.with_name(f"import-{name.name[:44].rstrip('-')}-{short_hash(name.name, purpose)}")


def release(name: Name, service: ClusterService) -> Release:
    """Keeps the ports, as `kubectl apply` takes over only the fields whose values it changes."""
    spec = {"ports": _port_list(service.traits.ports)}
    spec_address = {"clusterIP": "None"} if service.traits.headless else {}
    return Release(SERVICE, key_for(SERVICE, *name), {"spec": spec | spec_address})


def service_import(
    name: Name, imported: ImportedService, written: ServiceImport | None
) -> list[Plan]:
    traits, families = imported.traits, tuple(map(family_of, imported.addresses))
    spec = {
        "type": "Headless" if traits.headless else "ClusterSetIP",
        "ips": list(imported.addresses),
        "ipFamilies": list(families or traits.families),
        "internalTrafficPolicy": traits.internal_traffic_policy,
        "trafficDistribution": traits.traffic_distribution,
        **_affinity(traits),
    }
    body = {
        "metadata": {"labels": dict(traits.labels), "annotations": dict(traits.annotations)},
        "spec": {"ports": _port_list(traits.ports), **_non_empty(spec)},
    }
    key = key_for(kinds.SERVICE_IMPORT, *name)
    plans: list[Plan] = [Owned(kinds.SERVICE_IMPORT, key, body)]
    if written:
        state = True, "Ready", "it is served"
        if imported.awaits_address or written.addresses != imported.addresses:
            state = False, "Pending", "it has no address yet"
        status = {
            "clusters": [{"cluster": cluster} for cluster in imported.clusters],
            "conditions": [condition("Ready", *state, written.generation)],
        }
        plans.append(Status(kinds.SERVICE_IMPORT, key, status))
    return plans


class Dependents(Value, frozen=True):
    """Plans objects with an owner reference to the ServiceImport, so they are deleted with it."""

    name: Name
    owner: ServiceImport

    def service(
        self, name: Name, imported: ImportedService, existing: ClusterService | None
    ) -> Plan:
        key, traits = key_for(SERVICE, *name), imported.traits
        if existing and existing.ours and existing.traits.headless != traits.headless:
            return Removal(SERVICE, key)  # `clusterIP` is immutable, so the Service is recreated.
        spec: Object = {"ports": _port_list(traits.ports), **_affinity(traits)}
        if traits.headless:
            spec["clusterIP"] = "None"
        families = traits.families or sorted({each.family for each in imported.slices})
        if len(families) > 1:
            spec["ipFamilyPolicy"] = "PreferDualStack"
        elif families:
            spec |= {"ipFamilyPolicy": "SingleStack", "ipFamilies": list(families)}
        metadata = self._metadata({kinds.IMPORT_NAME: self.name.name})
        return Owned(SERVICE, key, {"metadata": metadata, "spec": spec})

    def attach(
        self, service: str, ports: tuple[Port, ...], slices: tuple[Slice, ...]
    ) -> list[Plan]:
        """Copy slices to a Service, without the MCS name label that would import them again."""
        wanted = port_names(ports)
        return [
            self._slice(
                short_hash(service, each.cluster, each.name, each.family),
                {endpoint_slice.SERVICE_NAME: service},
                replace(each, ports=tuple(p for p in each.ports if (p.name, p.protocol) in wanted)),
            )
            for each in slices
        ]

    def mcs_slices(self, service: str, slices: tuple[Slice, ...]) -> list[Plan]:
        labels = _non_empty(
            {endpoint_slice.MCS_SERVICE_NAME: self.name.name, endpoint_slice.SERVICE_NAME: service}
        )
        return [self._slice(each.name, labels, each) for each in slices]

    def _slice(self, suffix: str, labels: Object, content: Slice) -> Plan:
        source = {
            endpoint_slice.SLICE_MANAGER: endpoint_slice.OUR_MANAGER,
            endpoint_slice.MCS_SOURCE_CLUSTER: content.cluster,
        }
        body = {
            "metadata": self._metadata(labels | _non_empty(source)),
            "addressType": content.family,
            "ports": _port_list(content.ports),
            "endpoints": [_endpoint(member) for member in content.endpoints],
        }
        key = key_for(ENDPOINT_SLICE, self.name.namespace, f"import-{self.name.name}-{suffix}")
        return Owned(ENDPOINT_SLICE, key, body)

    def _metadata(self, labels: Object) -> Object:
        reference = {
            "apiVersion": self.owner.api_version,
            "kind": kinds.SERVICE_IMPORT.name,
            "name": self.name.name,
            "uid": self.owner.uid,
        }
        return {"labels": labels, "ownerReferences": [reference]}


def _endpoint(member: Member) -> Object:
    """Omits `nodeName` and `targetRef`, which would refer to objects in another cluster."""
    named = _non_empty({"hostname": member.hostname})
    return {"addresses": [member.address], "conditions": {"ready": member.ready}, **named}


def _port_list(ports: tuple[Port, ...]) -> list[Object]:
    return [
        _non_empty(
            {"name": p.name, "port": p.port, "protocol": p.protocol, "appProtocol": p.app_protocol}
        )
        for p in ports
    ]


def _affinity(traits: ServiceProperties) -> Object:
    fields: Object = {"sessionAffinity": traits.session_affinity}
    if traits.affinity_seconds:
        fields["sessionAffinityConfig"] = {"clientIP": {"timeoutSeconds": traits.affinity_seconds}}
    return fields


def _non_empty(fields: Object) -> Object:
    return {name: value for name, value in fields.items() if value}
