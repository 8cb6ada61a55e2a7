"""The last step of every chain: the remaining sites are answered together, in rotating order."""

from gslbdns.model.answer import Pool
from gslbdns.policy.steps.interface import Candidates, Selection

DESCRIPTION = "every healthy site is in each answer"


def choose(sites: Candidates) -> Selection:
    return Selection((pool_of(sites),), {})


def pool_of(sites: Candidates, weight: int = 1) -> Pool:
    addresses = {address for site in sites.values() for address in site.addresses}
    return Pool(tuple(sorted(sites)), tuple(sorted(addresses)), weight)
