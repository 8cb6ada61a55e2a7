"""Adds to a host's evidence what only an explanation needs: whole sites, and ages."""

from msgspec.structs import replace

from gslbdns.engine.hosts import Host
from gslbdns.fleet.state import Fleet
from gslbdns.health.liveness import TIMEOUT
from gslbdns.health.voter import Voter
from gslbdns.model.evidence import Ballot, Evidence, Signal


def examine(fleet: Fleet, voter: Voter, host: Host, evidence: Evidence) -> Evidence:
    subject, name = evidence.subject, host.claims[0].host

    def dated(signals: dict[str, Signal], period: float) -> dict[str, Signal]:
        return {
            address: replace(signal, ballots=tuple(with_age(b, period) for b in signal.ballots))
            for address, signal in signals.items()
        }

    def with_age(ballot: Ballot, period: float) -> Ballot:
        """A vote is published when its latest result changes, and a try comes every `period`."""
        if ballot.vote.assumed or ballot.vote.result == "refused":
            return ballot
        if ballot.cluster == fleet.tag:
            vote, tried_at = voter.latest(name, ballot.vote)
            if tried_at is not None:
                return replace(ballot, vote=vote, age=fleet.now - tried_at)
        return replace(ballot, age=period + fleet.now - fleet.clusters[ballot.cluster].heard_at)

    probe_period = subject.probe.interval + subject.probe.timeout if subject.probe else 0.0
    evidence = replace(
        evidence,
        probes=dated(evidence.probes, probe_period),
        liveness=dated(evidence.liveness, voter.round_seconds(subject.cluster) + TIMEOUT),
    )
    claim = host.claims_by_tag().get(subject.cluster)
    if claim is None or claim.site is None:
        return evidence
    report, site = fleet.clusters[subject.cluster].source_of(claim.key), claim.site
    if site.unread_since is not None:
        age = None if site.readiness_unknown else max(fleet.wall - site.unread_since, 0.0)
    else:
        age = fleet.now - report.fresh_at if report else None
    return replace(evidence, subject=replace(subject, site=site), readiness_age=age)
