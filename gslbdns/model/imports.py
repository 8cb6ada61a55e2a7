"""A replica's view of the Services that it imports."""

from typing import Literal

from gslbdns.model.fault import Notice
from gslbdns.model.value import Value

ImportMode = Literal["LocalOnly", "LocalAndRemote", "RemoteOnly", "LocalFirst"]
"""Which endpoints serve a name that is both a local Service and an import."""

Producer = Literal["Karmada", "mcs-api", "Submariner", "gslbdns", "other"]
"""The controller that wrote an import's objects. Cilium's have the shape of `mcs-api`'s."""


class ImportView(Value, frozen=True, omit_defaults=False):
    namespace: str
    name: str
    type: Literal["ClusterSetIP", "Headless"]
    producer: Producer
    mode: ImportMode
    addresses: tuple[str, ...]
    """The import's virtual addresses. Without any, the ready endpoints are the answer."""
    ready_endpoints: int
    clusters: tuple[str, ...]
    shadowed: bool
    """A local Service has the same name, and is answered instead of the import."""
    notices: tuple[Notice, ...]
