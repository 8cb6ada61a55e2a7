"""Which optional parts a config asks for. Each is imported only then."""

from typing import cast

from gslbdns.runtime.feature import Context, Feature
from gslbdns.runtime.identity import Identity
from gslbdns.web.view import View


def features_for(context: Context) -> dict[str, Feature]:
    from gslbdns.runtime.controller.zones import DelegatedZones

    config = context.config
    features: dict[str, Feature] = {"zones": DelegatedZones(context)}
    features["identity"] = Identity(context)
    writer = None
    if config.source.kubernetes is not None and config.controller.enabled and not config.shadow:
        from gslbdns.runtime.controller.feature import Controller
        from gslbdns.runtime.controller.writer import Writer
        from gslbdns.runtime.memory.feature import Memory
        from gslbdns.runtime.traces import Traces

        writer = features["writer"] = Writer(context)
        features["controller"] = Controller(context, writer)
        features["memory"] = Memory(context, writer)
        features["traces"] = Traces(cast(View, context), context.store)
    if config.multicluster is not None:
        from gslbdns.runtime.multicluster.feature import Multicluster

        features["multicluster"] = Multicluster(context, writer)
    if config.k8gb is not None:
        from gslbdns.runtime.k8gb.feature import K8gbPeers

        features["k8gb"] = K8gbPeers(context)
    return features
