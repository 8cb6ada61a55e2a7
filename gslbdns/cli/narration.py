"""An explanation, laid out for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from gslbdns.model.explanation import Agreement, Explanation, ShownAnswer, ShownSite

RECENT_CHANGES = 5


def narrate(found: Explanation, *, wide: bool = False) -> Iterator[str]:
    yield found.summary
    changes = found.changes if wide else found.changes[-RECENT_CHANGES:]
    records = found.answer.records
    yield from _section("Why", found.reasons)
    yield from _section("Sites", (line for site in found.sites for line in _site(site)))
    yield from _section("Records", (f"{r.type} {r.data} (TTL {r.ttl} s)" for r in records))
    yield from _section("Warnings", (f"{n.reason}: {n.message}" for n in found.notices))
    yield from _section("Other nameservers", _agreement(found.agreement, found.cluster))
    yield from _section("Recent changes", (f"{each.time} {each.summary}" for each in changes))
    yield from _section("Nearest names", found.nearest)
    client = f" for the client {found.client}" * bool(found.client)
    ttl = f", with a TTL of {found.answer.ttl} s" * bool(found.sites and found.answer.ttl)
    yield ""
    yield f"So says {found.replica} in {found.cluster}{client}{ttl}."


def in_brief(answer: ShownAnswer) -> str:
    if answer.rcode != "NOERROR":
        return answer.rcode
    if len(answer.shares) > 1:
        return ", ".join(f"{'+'.join(s.sites)} {s.percent:g}%" for s in answer.shares)
    return ", ".join(answer.sites) or (f"CNAME {answer.cname}" if answer.cname else "no address")


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    if body := [f"  {line}" for line in lines]:
        yield from ("", f"{title}:", *body)


def _site(site: ShownSite) -> Iterator[str]:
    yield site.summary
    yield from (f"  {reason}" for reason in site.reasons)
    if site.rank not in (None, "Healthy"):
        yield f"  Its rank is {site.rank}."


def _agreement(others: Sequence[Agreement], own: str) -> Iterator[str]:
    clusters = [each.cluster for each in others]
    for each in others:
        name = each.cluster
        if each.boot and (each.cluster == own or clusters.count(each.cluster) > 1):
            name += f" (replica {each.boot[:6]})"
        if each.agrees is None:
            yield f"{name} cannot be compared: it is not heard, is not ready, or runs k8gb."
        elif each.agrees:
            yield f"{name} agrees."
        else:
            yield f"{name} differs, on this host or on one that is compared along with it."
