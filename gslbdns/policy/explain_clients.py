"""Says which clients get which answer: by view, fence, route and sticky network."""

from collections.abc import Iterator

from gslbdns.model.answer import Answer, ClientAnswer, Pool, Route
from gslbdns.model.decision import Decision
from gslbdns.model.policy import Fence
from gslbdns.policy.explain_sites import listed


def why_fenced_off(choice: ClientAnswer) -> str:
    """The end of "HOST gets SERVFAIL: ...", for a client that is in a fence."""
    if choice.is_unplaced:
        return "a fence cannot be evaluated, for lack of a GeoIP record or a real sender's address"
    return "no site that the client's fences allow is usable"


def client_sentences(decision: Decision, client: str, choice: ClientAnswer | None) -> Iterator[str]:
    answer = decision.answer
    if not answer.depends_on_client:
        if client:
            yield "The answer does not depend on the client."
    elif client and choice:
        yield from _about_one(answer, client, choice)
    else:
        yield from _about_all(answer)
    for distances in decision.situation.distances:
        route = choice and choice.route
        if not client or (route and route.networks == distances.networks):
            times = ", ".join(f"{site} {ms} ms" for site, ms in distances.by_site)
            yield f"The round trips to {listed(distances.networks)} are {times}."
    if decision.claim.policy.strategy == "latency" and not decision.situation.distances:
        yield "No cluster has measured a round trip; list client networks in latency.landmarks."


def _about_all(answer: Answer) -> Iterator[str]:
    for view in answer.views:
        senders, addresses = listed(view.networks, "or"), _addresses(view.answer.pools)
        yield f"Senders in {senders} get the view {view.name}: {addresses}."
    for fence in answer.fences:
        yield f"Clients {_places(fence)} never get any site but {listed(fence.sites, 'or')}."
    for route in _routes(answer):
        yield f"Clients {_clients(route)} get {_sites(route.pools)}."
    if answer.sticky:
        yield "Each client network keeps one site, so the shares shown are of networks."
    if answer.views or answer.fences or _routes(answer):
        yield "Any other client gets the answer shown."


def _about_one(answer: Answer, client: str, choice: ClientAnswer) -> Iterator[str]:
    if answer.views:
        view = f"the view {choice.view}" if choice.view else "no view"
        yield f"As a sender, {client} is in {view}."
    if choice.allowed:
        yield f"{client} is in a strict region, and may get only {listed(choice.allowed, 'or')}."
    if route := choice.route:
        yield f"{client} is among the clients {_clients(route)}, which get {_sites(route.pools)}."
    elif _routes(answer) and choice.allowed is None:
        yield f"{client} is in no place that has a usable site, so it gets the default answer."
    if answer.sticky and choice.answer.pools:
        yield f"The network of {client} keeps {_sites(choice.answer.pools)}."


def _routes(answer: Answer) -> tuple[Route, ...]:
    """Under a partial drain, those of the share that stays."""
    return _routes(answer.split.kept) if answer.split else answer.routes


def _sites(pools: tuple[Pool, ...]) -> str:
    return listed([*dict.fromkeys(site for pool in pools for site in pool.sites)])


def _addresses(pools: tuple[Pool, ...]) -> str:
    return listed([*dict.fromkeys(a for pool in pools for a in pool.addresses or [pool.cname])])


def _clients(route: Route) -> str:
    if route.location is not None:
        return f"nearest to {route.location.latitude:g}, {route.location.longitude:g}"
    if route.datacenter:
        return f"that the GeoIP database assigns to {route.datacenter}"
    return _places(route)


def _places(clients: Route | Fence) -> str:
    places = [
        *clients.networks,
        *(f"country {code}" for code in clients.countries),
        *(f"continent {code}" for code in clients.continents),
    ]
    return f"in {listed(places, 'or')}"
