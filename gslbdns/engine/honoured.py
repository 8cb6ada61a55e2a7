"""Publishes the settings that this replica honours, and finds the clusters that may not."""

from collections.abc import Mapping
from functools import lru_cache

from gslbdns.fleet.state import Fleet
from gslbdns.model.entries import Capabilities
from gslbdns.model.keys import CAPABILITIES
from gslbdns.policy.capabilities import FENCES, SETTINGS, VIEWS, VOTES, Unhonoured


def own_capabilities(fleet: Fleet, *, has_store: bool) -> Capabilities:
    lacking = (VIEWS, FENCES) if fleet.config.dns.source_nat else ()
    return Capabilities((*(s for s in SETTINGS if s not in lacking), *[VOTES] * has_store))


def unhonoured(fleet: Fleet) -> Unhonoured:
    """A cluster that is not heard may lack a setting, or have been rolled back since."""
    found: dict[str, dict[str, str]] = {}
    for tag, cluster in fleet.clusters.items():
        reasons: dict[str, str] = {}
        if tag in fleet.polled:
            reasons = dict.fromkeys(SETTINGS, "it runs k8gb")
        elif cluster.contact != "heard":
            reasons = dict.fromkeys(SETTINGS, "it is not heard")
        for report in () if reasons else cluster.running(fleet.now):
            entry = report.entries.get(CAPABILITIES)
            reasons |= _lacking(entry if isinstance(entry, Capabilities) else None)
        for setting, reason in reasons.items():
            if setting == VOTES or tag not in fleet.config.witnesses:
                found.setdefault(setting, {})[tag] = reason
    return found


@lru_cache(maxsize=16)
def _lacking(capabilities: Capabilities | None) -> Mapping[str, str]:
    if capabilities is None:
        return dict.fromkeys(SETTINGS, "it runs an earlier version")
    why = {VIEWS: "it has dns.sourceNat", FENCES: "it has dns.sourceNat", VOTES: "it has no store"}
    lacking = (each for each in (*SETTINGS, VOTES) if each not in capabilities.settings)
    return {each: why.get(each, "it runs another version") for each in lacking}
