"""The kinds that the controller reads or writes, and the catalog does not."""

from gslbdns.model.objects import Kind

RESOLVER = Kind("core.gslbdns.io", "GslbResolver", "gslbresolvers", ("v1alpha1",))
RESOLVER_INFO = Kind(
    "clusterinformation.gslbdns.io", "ResolverInfo", "resolverinfos", ("v1alpha1",)
)
LEASE = Kind("coordination.k8s.io", "Lease", "leases", ("v1",))
EVENT = Kind("", "Event", "events", ("v1",))
CONFIG_MAP = Kind("", "ConfigMap", "configmaps", ("v1",))
DEPLOYMENT = Kind("apps", "Deployment", "deployments", ("v1",))
