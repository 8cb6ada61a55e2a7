"""Speaks for the clusters that still run k8gb, from what their nameservers say."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from functools import partial

from gslbdns.aio.tasks import run_one_for_each
from gslbdns.config.k8gb import K8gbConfig
from gslbdns.config.schema import Config
from gslbdns.config.section import Endpoint
from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Context, Feature
from gslbdns.health.probes.lookups import Lookups
from gslbdns.k8gb.peers.claims import polled_claim
from gslbdns.k8gb.peers.peer import Findings, Peer
from gslbdns.model.fault import Fault
from gslbdns.model.keys import EntryKey
from gslbdns.model.names import is_address, local_targets_name
from gslbdns.model.objects import Key
from gslbdns.model.report import Entry


class K8gbPeers(Feature):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._view = context.engine.view
        self._config: Config | None = None
        self._peers: dict[str, Peer] = {}
        self._unsent: dict[str, dict[EntryKey, Entry | None]] = {}
        """By tag: what goes with the next news that the cluster is heard."""
        self._unaskable: dict[str, set[str]] = {}
        self._addresses: dict[str, tuple[str, ...]] = {}
        self._lookups = Lookups(context.config.resolvers, self._resolved)
        self._peers_changed = asyncio.Event()

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        for before, after in effects.decisions:
            for tag, peer in self._peers.items():
                if after and not before:
                    self._add(tag, after.host)
                elif before and not after:
                    peer.remove(before.host)
                    self._unsent.setdefault(tag, {})[before.claim.key] = None
        if self._config is not self._context.config:
            self._configure(self._context.config)

    def faults(self) -> Sequence[Fault]:
        # After a reload the engine drops a peer at once, and this feature at its next turn.
        tags = (tag for tag in self._peers if tag in self._view.config.clusters)
        return [fault for tag in tags for fault in self._faults_of(tag)]

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._lookups.run())
            await run_one_for_each(self._peers.values, Peer.run, self._peers_changed)

    @property
    def _settings(self) -> K8gbConfig:
        return (self._config and self._config.k8gb) or K8gbConfig()

    def _configure(self, config: Config) -> None:
        self._config = config
        wanted = self._settings.peers
        for tag in self._peers.keys() - wanted.keys():
            for known in (self._peers, self._unsent, self._unaskable):
                known.pop(tag, None)
        for tag in wanted.keys() - self._peers.keys():
            self._peers[tag] = Peer(self._view, partial(self._heard, tag))
            for host in self._view.decisions:
                self._add(tag, host)
        names = {e.host for each in wanted.values() for e in each if not is_address(e.host)}
        self._addresses = {n: found for n, found in self._addresses.items() if n in names}
        self._lookups.configure(config.resolvers)
        self._lookups.want(names)
        for peer in self._peers.values():
            peer.rate = self._settings.queries_per_second
            peer.zone = config.zones[0].name if config.zones else ""
        self._locate()
        self._peers_changed.set()

    def _heard(self, tag: str, findings: Findings) -> None:
        if tag not in self._peers:
            return
        view, entries = self._view, self._unsent.pop(tag, {})
        for host, addresses in (dict.fromkeys(self._unaskable.pop(tag, ()), ()) | findings).items():
            if decision := view.decisions.get(host):
                claims = view.claims(host)
                known = tag in claims and claims[tag].site is not None
                claim = polled_claim(tag, decision, claims.values(), addresses, known=known)
                entries[claim.key] = claim
        if self._context.engine.polled(tag, entries, time.monotonic()):
            self._context.wake()

    def _add(self, tag: str, host: str) -> None:
        if local_targets_name(host):
            self._peers[tag].add(host)
        else:
            self._unaskable.setdefault(tag, set()).add(host)

    def _resolved(self, name: str, addresses: tuple[str, ...]) -> None:
        self._addresses[name] = addresses
        self._locate()

    def _locate(self) -> None:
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
