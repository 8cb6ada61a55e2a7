"""Polls the clusters that still run k8gb, and gives the engine a claim for each result."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from gslbdns.aio.tasks import run_one_for_each
from gslbdns.config.k8gb import K8gbConfig
from gslbdns.config.schema import Config
from gslbdns.config.section import Endpoint
from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Context, Feature
from gslbdns.health.probes.lookups import Lookups
from gslbdns.k8gb.peers.poller import K8gbPoller, Results
from gslbdns.model.decision import Decision
from gslbdns.model.entries import Claim, Site
from gslbdns.model.fault import Fault
from gslbdns.model.keys import ClaimKey, EntryKey
from gslbdns.model.names import is_address
from gslbdns.model.objects import Key
from gslbdns.model.policy import Policy
from gslbdns.model.report import Entry
from gslbdns.policy.claims import named_sites


class K8gbPeers(Feature):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._view = context.engine.view
        self._config: Config | None = None
        self._peers: dict[str, K8gbPoller] = {}
        self._addresses: dict[str, tuple[str, ...]] = {}
        self._lookups = Lookups(context.config.resolvers, self._resolved)
        self._peers_changed = asyncio.Event()

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        for before, after in effects.decisions:
            for peer in self._peers.values():
                if after and not before:
                    peer.add(after.host)
                elif before and not after:
                    peer.remove(before.host)
        if self._config is not self._context.config:
            self._configure(self._context.config)

    def faults(self) -> Sequence[Fault]:
        # After a reload, the engine drops a peer before `react` drops it here.
        tags = (tag for tag in self._peers if tag in self._view.config.clusters)
        return [fault for tag in tags for fault in self._faults_of(tag)]

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._lookups.run())
            await run_one_for_each(self._peers.values, K8gbPoller.run, self._peers_changed)

    @property
    def _settings(self) -> K8gbConfig:
        return (self._config and self._config.k8gb) or K8gbConfig()

    def _configure(self, config: Config) -> None:
        self._config = config
        wanted = self._settings.peers
        for tag in self._peers.keys() - wanted.keys():
            del self._peers[tag]
        for tag in wanted.keys() - self._peers.keys():
            self._peers[tag] = K8gbPoller(self._view, partial(self._on_answer, tag))
            for host in self._view.decisions:
                self._peers[tag].add(host)
        names = {e.host for each in wanted.values() for e in each if not is_address(e.host)}
        self._addresses = {n: found for n, found in self._addresses.items() if n in names}
        self._lookups.configure(config.resolvers)
        self._lookups.want(names)
        self._update_servers()
        self._peers_changed.set()

    def _on_answer(self, tag: str, results: Results) -> None:
        if tag not in self._peers:
            return
        entries: dict[EntryKey, Entry | None] = dict.fromkeys(map(ClaimKey, results))
        for host, addresses in results.items():
            if addresses is not None and (decision := self._view.decisions.get(host)):
                claims = self._view.claims(host)
                known = tag in claims and claims[tag].site is not None
                claim = polled_claim(tag, decision, claims.values(), addresses, known=known)
                entries[claim.key] = claim
        if self._context.engine.polled(tag, entries, time.monotonic()):
            self._context.wake()

    def _resolved(self, name: str, addresses: tuple[str, ...]) -> None:
        self._addresses[name] = addresses
        self._update_servers()

    def _update_servers(self) -> None:
        for tag, peer in self._peers.items():
            peer.servers = [
                Endpoint(address, port)
                for host, port in self._settings.peers[tag]
                for address in ((host,) if is_address(host) else self._addresses.get(host, ()))
            ]

    def _faults_of(self, tag: str) -> Iterator[Fault]:
        peer, place = self._peers[tag], f"k8gb.peers.{tag}"
        if not peer.servers:
            if self._lookups.settled:
                names = ", ".join(endpoint.host for endpoint in self._settings.peers[tag])
                problem = f"no address was found for {names or 'it'}"
                yield Fault(place, problem, "check `resolvers`, or give its nameserver's address")
        elif self._view.cluster(tag).contact != "heard":
            if peer.error:
                yield Fault(place, peer.error, "check that k8gb's CoreDNS runs and is reachable")
        elif peer.given_up:
            problem = f"{peer.given_up[min(peer.given_up)]}, so {tag} counts as down for"
            count = len(peer.given_up)
            hosts = "that host" if count == 1 else f"that host and {count - 1} more"
            yield Fault(place, f"{problem} {hosts}", "check that k8gb serves the zone there")


def polled_claim(
    tag: str,
    decision: Decision,
    others: Iterable[Claim],
    addresses: tuple[str, ...],
    *,
    known: bool,
) -> Claim:
    """The claim kept for a k8gb cluster. All but its site is copied from the winning claim.

    k8gb gives the same reply for a site that is down and one that does not exist. The site is taken
    to exist if it is `known` from before, or the policy names it. Its old addresses are not kept
    for failing open, because they may have been reassigned.
    """
    claim = decision.claim
    site = None
    if addresses:
        site = Site(tag, addresses, ready=True, endpoints=_assumed_endpoints(claim.policy, others))
    elif known or tag in named_sites(claim.policy):
        site = Site(tag)
    return replace(claim, site=site, valid=False, created="", targets=())


def _assumed_endpoints(policy: Policy, claims: Iterable[Claim]) -> int:
    """k8gb reports no count. Assume the average where endpoints are weights, else `minReady`."""
    sites = filter(None, (claim.site for claim in claims))
    counted = [site.endpoints for site in sites if site.backends and site.ready]
    if policy.weigh_by_endpoints and counted:
        return max(round(sum(counted) / len(counted)), 1)
    return max(policy.min_ready, 1)
