"""A replica's view of the Services that it imports."""

from typing import Literal

from gslbdns.model.answer import Rcode, Record
from gslbdns.model.fault import Notice
from gslbdns.model.value import Value

ImportMode = Literal["LocalOnly", "LocalAndRemote", "RemoteOnly", "LocalFirst"]
"""Which endpoints serve a name that is both a local Service and an import."""

Producer = Literal["Karmada", "mcs-api", "Submariner", "gslbdns", "other"]
"""The controller that wrote an import's objects. Cilium's have the shape of `mcs-api`'s."""

LeftOut = Literal[
    "NoReadyEndpoint",
    "TunnelDown",
    "LocalPreferred",
    "Drained",
    "ClusterLost",
    "Shadowed",
    "RemoteOnly",
]
"""Why an exporting cluster's endpoints do not serve."""


class ImportView(Value, frozen=True, omit_defaults=False):
    namespace: str
    name: str
    type: Literal["ClusterSetIP", "Headless"]
    producer: Producer
    mode: ImportMode
    addresses: tuple[str, ...]
    """The import's virtual addresses. Without any, the ready endpoints are the answer."""
    ready_endpoints: int
    """Without those that are unreachable or drained."""
    clusters: tuple[str, ...]
    shadowed: bool
    """A local Service has the same name, and is answered instead of the import."""
    notices: tuple[Notice, ...]
    no_endpoints: bool = False
    """No endpoint can serve. False where the producer shows an address, but not its endpoints."""


class Exporter(Value, frozen=True, omit_defaults=False):
    """One exporting cluster's part in an import."""

    cluster: str
    """Empty where the producer does not say."""
    addresses: tuple[str, ...]
    """Its ready endpoints, as it last reported them."""
    serving: tuple[str, ...]
    """Those that get traffic: they are answered, or the import's virtual address leads to them."""
    reason: LeftOut | None
    summary: str
    """A phrase such as `serving`, or `left out: it is drained`."""


class ImportExplanation(Value, frozen=True, omit_defaults=False):
    """The reply of `listen.clusterDns` to one question, and the import behind it."""

    name: str
    qtype: str
    rcode: Rcode
    records: tuple[Record, ...]
    """The answer section. Records of one type are sorted, as their order on the wire rotates."""
    namespace: str = ""
    service: str = ""
    """With `namespace`, what the name is at or below, whether or not that is imported."""
    imported: ImportView | None = None
    exporters: tuple[Exporter, ...] = ()
    """Their part in the service's own name. A pod's name lasts while its cluster is left out."""
    reasons: tuple[str, ...] = ()
