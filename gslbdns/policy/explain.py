"""Builds the Explanation of a host's decision, for `explain`."""

from collections.abc import Collection, Iterator, Mapping

from gslbdns.model.answer import Answer, ClientAnswer, Record
from gslbdns.model.decision import Decision, Verdict
from gslbdns.model.entries import Drain, Hold
from gslbdns.model.evidence import Evidence
from gslbdns.model.exclusive import ElectionStatus
from gslbdns.model.explanation import (
    Explanation,
    Share,
    ShownAnswer,
    ShownDrain,
    ShownHold,
    ShownRamp,
    timestamp,
)
from gslbdns.model.policy import Check
from gslbdns.model.report import Contact
from gslbdns.policy.chain import describe
from gslbdns.policy.explain_clients import client_sentences, why_fenced_off
from gslbdns.policy.explain_exclusive import (
    exclusive_sentences,
    is_enforced,
    show_active,
    why_unanswered,
)
from gslbdns.policy.explain_sites import explain_sites, listed
from gslbdns.policy.ranking import healthy
from gslbdns.policy.steps.fence import allows_no_site
from gslbdns.policy.steps.tier import has_enough


def explain(
    decision: Decision,
    evidence: Mapping[str, Evidence],
    contacts: Mapping[str, Contact],
    polled: Collection[str] = (),
    name: str = "",
    client: str = "",
    choice: ClientAnswer | None = None,
    elections: ElectionStatus | None = None,
) -> Explanation:
    """`contacts` has each cluster's contact state, and `polled` the clusters that run k8gb.
    `name` is the queried name, if the host is a wildcard. `choice` is what `client` gets."""
    answer, name = show_answer(choice.answer if choice else decision.answer), name or decision.host
    clients = client_sentences(decision, client, choice)
    return Explanation(
        host=name,
        summary=_summarise(name, answer, decision, choice),
        answer=answer,
        matched=decision.host,
        strategy=decision.claim.policy.strategy,
        mode=decision.mode,
        owner=f"{decision.claim.owner} in {decision.cluster}",
        namespace=decision.claim.owner.namespace,
        reasons=(*_explain_policy(decision, elections), *_explain_mode(decision), *clients),
        sites=explain_sites(decision, evidence, contacts, polled),
        drains=tuple(map(show_drain, decision.drains)),
        holds=tuple(show_hold(hold, decision) for hold in decision.holds),
        notices=decision.notices,
        active=show_active(decision),
    )


def show_answer(answer: Answer) -> ShownAnswer:
    """The answer for a client that is in no view, fence or route."""
    if answer.servfail:
        return ShownAnswer("SERVFAIL")
    pools = answer.pools
    total = sum(pool.weight for pool in pools)
    return ShownAnswer(
        "NOERROR",
        answer.ttl,
        sites=tuple(dict.fromkeys(site for pool in pools for site in pool.sites)),
        addresses=tuple(dict.fromkeys(address for pool in pools for address in pool.addresses)),
        cname=pools[0].cname if len(pools) == 1 else answer.cname,
        shares=tuple(
            Share(p.sites, p.addresses, round(100 * p.weight / total, 1), p.cname) for p in pools
        ),
    )


def show_records(records: tuple[Record, ...]) -> ShownAnswer:
    return ShownAnswer(
        "NOERROR",
        min((record.ttl for record in records), default=0),
        addresses=tuple(record.data for record in records if record.type in ("A", "AAAA")),
        cname=next((record.data for record in records if record.type == "CNAME"), ""),
        records=records,
    )


def show_drain(drain: Drain) -> ShownDrain:
    return ShownDrain(
        drain.id,
        drain.cluster,
        drain.namespace,
        drain.name,
        drain.site,
        drain.host,
        drain.operator,
        drain.reason,
        since=timestamp(drain.changed),
        expires="" if drain.expires is None else timestamp(drain.expires),
        last_resort=drain.last_resort,
        created_by=drain.created_by,
        percent=drain.percent_now,
        ramp=_show_ramp(drain),
    )


def _show_ramp(drain: Drain) -> ShownRamp | None:
    if (ramp := drain.ramp) is None:
        return None
    return ShownRamp(
        ramp.from_percent,
        drain.percent,
        min(drain.step, ramp.steps),
        ramp.steps,
        ramp.seconds,
        "Aborted" if drain.aborted else "Running" if drain.is_ramping else "Finished",
        drain.aborted,
    )


def show_hold(hold: Hold, decision: Decision) -> ShownHold:
    candidates = healthy(verdict.state for verdict in decision.sites if not verdict.drains)
    return ShownHold(
        hold.id,
        hold.host,
        decision.claim.owner.namespace,
        hold.tier,
        hold.cause,
        hold.wait,
        since=timestamp(hold.changed),
        tier_up=has_enough(decision.claim.policy, hold.tier, candidates),
    )


def moved_by_drain(decision: Decision) -> bool:
    """Whether a later tier serves, and every earlier tier would be usable but for its drains."""
    policy, tiers = decision.claim.policy, _passed_over(decision)
    return bool(tiers) and all(
        all(verdict.drains for verdict in tier)
        or (
            any(verdict.drains for verdict in tier)
            and all(verdict.role != "Held" for verdict in tier)
            and has_enough(policy, (v.name for v in tier), healthy(v.state for v in tier))
        )
        for tier in tiers
    )


def _passed_over(decision: Decision) -> list[list[Verdict]]:
    """The sites of each tier before the one that serves. Tiers with no site are left out."""
    tiers = decision.claim.policy.tiers[: decision.tier or 0]
    return [sites for tier in tiers if (sites := [v for v in decision.sites if v.name in tier])]


def _all_drained(decision: Decision) -> bool:
    return bool(decision.sites) and all(verdict.drains for verdict in decision.sites)


def _why_unanswered(decision: Decision, choice: ClientAnswer | None) -> str:
    policy = decision.claim.policy
    if allows_no_site(policy):
        return "a fence cannot be read, or allows no site"
    if policy.exclusive and not decision.is_up:
        return why_unanswered(decision)
    if choice and choice.allowed is not None:
        return why_fenced_off(choice)
    return "every site is drained" if _all_drained(decision) else "no site is usable"


def _summarise(
    name: str, answer: ShownAnswer, decision: Decision, choice: ClientAnswer | None
) -> str:
    cause, is_fenced = _why_unanswered(decision, choice), choice and choice.allowed is not None
    if answer.rcode != "NOERROR":
        return f"{name} gets {answer.rcode}: {cause}."
    if not (answer.shares or answer.cname):
        return f"{name} gets an empty answer: {cause}."
    if decision.mode == "Fallback" and not is_fenced:
        fallback = f"CNAME {answer.cname}" if answer.cname else ", ".join(answer.addresses)
        return f"{name} answers its fallback, {fallback}: {cause}."
    weighted = len(answer.shares) > 1
    parts = [
        ", ".join(_addresses_with_sites(share, decision))
        + (f" in {share.percent:g}% of answers" if weighted else "")
        for share in answer.shares
    ]
    is_open = any(v.role == "FailedOpen" for v in decision.sites if v.name in answer.sites)
    if is_fenced and is_open:
        return f"{name} answers {'; '.join(parts)}, failing open within the client's fences."
    ending = {
        "FailOpen": ", failing open: no site is healthy",
        "LastResort": ", as a last resort",
    }.get(decision.mode, "")
    return f"{name} answers {'; '.join(parts)}{ending}."


def _addresses_with_sites(share: Share, decision: Decision) -> Iterator[str]:
    """In the order of the sites. An address that several sites have is given once."""
    sites = {f"CNAME {share.cname}": list(share.sites)} if share.cname else {}
    for verdict in decision.sites:
        views = (address for view in verdict.state.site.views for address in view.addresses)
        for address in dict.fromkeys((*verdict.state.addresses, *views)):
            if verdict.name in share.sites and address in share.addresses:
                sites.setdefault(address, []).append(verdict.name)
    return (f"{address} ({', '.join(names)})" for address, names in sites.items())


def _explain_policy(decision: Decision, elections: ElectionStatus | None) -> Iterator[str]:
    claim, policy = decision.claim, decision.claim.policy
    yield f"The settings come from {claim.owner} in {decision.cluster}."
    if not claim.valid:
        yield "They have a mistake, so only what could be saved of them is used."
    yield from exclusive_sentences(decision, elections) if policy.exclusive else [describe(policy)]
    if policy.fences and not is_enforced(decision):
        yield "The fences bind this nameserver, but some other may cross them."
    if policy.probe is not None:
        yield _explain_probe(policy.probe)


def _explain_probe(check: Check) -> str:
    # A query string may carry a token.
    path = "" if check.protocol == "TCP" else f" at {check.path.partition('?')[0]}"
    if check.is_grpc:
        path = f" for the service {check.service}" * bool(check.service)
    if check.secrets:
        path += f", with the mounted {listed(sorted(check.secrets))}"
    return (
        f"Each address is probed over {check.protocol} on port {check.port}{path}, "
        f"every {check.interval:g} s."
    )


def _explain_mode(decision: Decision) -> Iterator[str]:
    policy = decision.claim.policy
    if policy.exclusive or allows_no_site(policy):
        return
    if decision.mode == "FailOpen":
        yield (
            "No site is healthy. The checks may be what broke, so of the undrained sites that "
            "are still heard, those with the least against them are answered as if they were up."
        )
    elif decision.mode == "LastResort":
        yield "No other site is healthy, so one that is kept as a last resort is answered."
    elif not decision.is_up:
        if _all_drained(decision):
            yield "Every site is drained, and none is a healthy last resort."
        elif policy.all_down == "FailOpen":
            yield "No site is healthy, and none is left to fail open to."
        else:
            yield f"No site is healthy, and allDown.action is {policy.all_down}."
    elif decision.tier:
        yield _explain_tier(decision, decision.tier + 1)
    for hold in decision.holds:
        yield _explain_hold(hold, yielded=any(site in hold.tier for site in decision.serving))


def _explain_tier(decision: Decision, tier: int) -> str:
    names = [v.name for sites in _passed_over(decision) for v in sites if v.drains]
    drained = f"{listed(names)} {'are' if names[1:] else 'is'} drained"
    if moved_by_drain(decision):
        return f"{drained}, so tier {tier} serves."
    return f"The host has failed over to tier {tier}{f', and {drained}' * bool(names)}."


def _explain_hold(hold: Hold, *, yielded: bool) -> str:
    cause = "failed repeatedly" if hold.cause == "Flapping" else "failed"
    until = (
        f"`gslbdns failback {hold.host}` is run"
        if hold.wait is None
        else f"it has been healthy for {hold.wait:g} s"
    )
    ending = " The hold yields for now, as no other tier can serve." * yielded
    return f"{'+'.join(hold.tier)} {cause}, and is held out until {until}.{ending}"
