"""Shows one site's evidence: each signal with its latest result and age, and in sentences."""

from collections.abc import Iterator
from typing import Literal

from gslbdns.health.rank import readiness
from gslbdns.model.evidence import Ballot, Evidence, Signal
from gslbdns.model.explanation import ShownSignal, timestamp
from gslbdns.model.report import Contact

_PROBES = {
    "up": "passes its probes",
    "down": "fails its probes",
    "unknown": "is not probed, so it goes by readiness alone",
}
_LIVENESS = {
    "up": "is shown to be alive",
    "down": "is shown to be down",
    "unknown": "is not shown to be alive or down",
}


def show_signals(evidence: Evidence) -> Iterator[ShownSignal]:
    subject, site = evidence.subject, evidence.subject.site
    if subject.cluster:
        state, expired = readiness(subject), subject.freshness in ("lost", "interrupted")
        result = {"up": "ready", "down": "not ready", "unknown": "not read"}[state]
        yield ShownSignal(
            "readiness",
            "unknown" if expired else state,
            subject.cluster,
            "",
            "needs no pods" if site.podless else result,
            _rounded(evidence.readiness_age),
            counted=not expired and state != "unknown",
        )
    for address, signal in evidence.probes.items():
        yield from (_show("probe", address, each) for each in signal.ballots)
    for address, signal in evidence.liveness.items():
        yield from (_show("liveness", address, each) for each in signal.ballots)


def contact_sentences(evidence: Evidence, contact: Contact) -> Iterator[str]:
    subject, age = evidence.subject, evidence.readiness_age
    known = "" if age is None else f", from {_duration(age)} ago"
    if not subject.cluster:
        name = subject.site.cname or "".join(subject.site.hostnames)
        yield f"It is a target outside Kubernetes{f', at {name}' * bool(name)}."
    elif subject.freshness == "lost":
        yield "Nobody hears its cluster. Only an address that a probe shows to be alive stays in."
    elif subject.freshness == "interrupted":
        yield "Its cluster was lost, and has read nothing since, so its last readiness has expired."
    elif subject.site.readiness_unknown:
        yield "Its cluster cannot read its objects, so its readiness is not known."
    elif contact == "silent":
        yield f"Its cluster has just fallen silent; its last report still counts{known}."
    elif subject.freshness == "lastKnown":
        yield (
            f"Its cluster cannot follow its own objects, so its readiness is the last known{known}."
        )


def site_sentences(evidence: Evidence) -> Iterator[str]:
    """What the site's cluster reports. An old report must not read as the present."""
    if evidence.subject.freshness == "current":
        return _reported(evidence, "has")
    return (f"Last known: {sentence}" for sentence in _reported(evidence, "had"))


def _reported(evidence: Evidence, has: str) -> Iterator[str]:
    site, age = evidence.subject.site, evidence.readiness_age
    when = "" if age is None else f", as of {_duration(age)} ago"
    for backend in () if site.readiness_unknown else site.backends:
        service = f"Service {backend.namespace}/{backend.name}"
        if not backend.found:
            yield f"{service} does not exist."
        elif not site.podless:
            yield f"{service} {has} {backend.ready} of {backend.total} endpoints ready{when}."
    if site.podless:
        yield "It answers without pods of its cluster, so readiness does not apply."
    elif not (site.backends or site.ready or site.readiness_unknown):
        yield "No Service is behind the host there."
    elif not site.ready and site.backends and all(each.ready for each in site.backends):
        yield "Its ingress does not serve the host. The Gslb's status in that cluster says why."
    if site.unresolved:
        yield "Its load balancer's hostname has not been resolved yet."
    elif site.blank or not site.addresses:
        yield "Its ingress or load balancer has been given no address."
    if site.addresses and site.kept_until is not None:
        yield f"Its last known addresses are kept until {timestamp(site.kept_until)}."


def probe_sentences(evidence: Evidence) -> Iterator[str]:
    for address, signal in evidence.probes.items():
        yield _sentence(address, signal, _PROBES[signal.state], "probe")
    for address, signal in evidence.liveness.items():
        yield _sentence(address, signal, _LIVENESS[signal.state], "liveness probe")
    site = evidence.subject.site
    can_be_answered = site.addresses or (site.cname and not evidence.subject.probe)
    if can_be_answered and not (evidence.probes or evidence.liveness):
        unseen = "a dead ingress in front of it" if evidence.subject.cluster else "its failure"
        remedy = "; add a probe, or set probes.default"
        if evidence.subject.freshness == "lost":
            yield "Nothing probes it, so nothing can show that it is alive."
        else:
            yield f"Nothing probes it, so {unseen} would go unnoticed{remedy}."


def _sentence(address: str, signal: Signal, summary: str, kind: str) -> str:
    if signal.pending:
        return f"{address} has no {kind} result yet."
    return f"{address} {summary} ({'; '.join(map(_ballot, signal.ballots))})."


def _ballot(ballot: Ballot) -> str:
    vote, age = ballot.vote, ballot.age
    result = f"but lately {vote.latest}" if vote.latest else vote.detail
    overruled = not ballot.counted and ballot.state != "unknown" and not vote.assumed
    details = [
        "abstains" if vote.result == "refused" else vote.result,
        result,
        "" if age is None else f"at most {_duration(age)} ago",
        "not counted, as the address is its own" * overruled,
        "which proves nothing" * (vote.result == "fail" and ballot.state == "unknown"),
    ]
    return f"from {ballot.cluster}: {', '.join(filter(None, details))}"


def _show(source: Literal["probe", "liveness"], address: str, ballot: Ballot) -> ShownSignal:
    result, age = ballot.vote.latest or ballot.vote.detail, _rounded(ballot.age)
    return ShownSignal(source, ballot.state, ballot.cluster, address, result, age, ballot.counted)


def _rounded(age: float | None) -> float | None:
    return None if age is None else round(max(age, 0.0), 1)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 0.0):.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
