"""Creates the features that a config enables. The large optional ones are imported only then."""

from pathlib import Path

from gslbdns.acme.feature import Acme
from gslbdns.acme.stores import FILE_NAME, ConfigMapTokenStore, FileTokenStore, TokenStore
from gslbdns.controller.kinds import CONFIG_MAP
from gslbdns.delegation.feature import ParentZone
from gslbdns.dnssec.feature import Dnssec
from gslbdns.feature.interface import Feature
from gslbdns.k8gb.zone_delegations import DelegatedZones
from gslbdns.kube.directory.writing import MANAGED_FOLDER
from gslbdns.kube.kinds import key_for
from gslbdns.latency.feature import Latency
from gslbdns.persistence.vote_stores import ConfigMapVoteStore, FileVoteStore
from gslbdns.persistence.votes import VoteRounds
from gslbdns.runtime.identity import Identity
from gslbdns.runtime.standbys import StandbyMetric
from gslbdns.runtime.steering_metrics import SteeringMetrics
from gslbdns.web.context import WebContext


def features_for(context: WebContext) -> dict[str, Feature]:
    config = context.config
    features: dict[str, Feature] = {"zones": DelegatedZones(context)}
    features["identity"] = Identity(context)
    features["standbys"] = StandbyMetric(context)
    features["steering"] = SteeringMetrics(context)
    features["latency"] = Latency(context)
    features["dnssec"] = Dnssec(context)
    writer = None
    if config.source.kubernetes is not None and config.controller.enabled and not config.shadow:
        from gslbdns.controller.feature import Controller
        from gslbdns.controller.writing.writer import Writer
        from gslbdns.kube.api.store import KubernetesStore
        from gslbdns.persistence.feature import ConfigMapPersistence
        from gslbdns.web.traces import Traces

        assert isinstance(context.store, KubernetesStore)
        writer = features["writer"] = Writer(context, context.store)
        features["controller"] = Controller(context, writer, context.store)
        # Users see this name, in logs and as a metric's label.
        features["memory"] = ConfigMapPersistence(context, writer)
        features["traces"] = Traces(context)
        key = key_for(CONFIG_MAP, config.namespace, f"gslbdns-vote-{config.controller.resolver}")
        features["votes"] = VoteRounds(context, ConfigMapVoteStore(context.store, key))
    elif config.state_directory:
        features["votes"] = VoteRounds(context, FileVoteStore(Path(config.state_directory)))
    features["acme"] = Acme(context, _token_store(context, writer is not None), is_api=bool(writer))
    features["delegation"] = ParentZone(context, lambda: writer is None or writer.leading)
    if config.multicluster is not None:
        from gslbdns.multicluster.feature import Multicluster

        features["multicluster"] = Multicluster(context, writer)
    if config.k8gb is not None:
        from gslbdns.k8gb.peers.feature import K8gbPeers

        features["k8gb"] = K8gbPeers(context)
    return features


def _token_store(context: WebContext, may_write_api: bool) -> TokenStore | None:
    config = context.config
    if may_write_api:
        key = key_for(CONFIG_MAP, config.namespace, f"gslbdns-acme-{config.controller.resolver}")
        return ConfigMapTokenStore(context.store, key)
    if config.state_directory:
        return FileTokenStore(Path(config.state_directory, FILE_NAME))
    if config.source.directory and not config.shadow:  # A dot-file is not read as a manifest.
        return FileTokenStore(Path(config.source.directory, MANAGED_FOLDER, f".{FILE_NAME}"))
    return None
