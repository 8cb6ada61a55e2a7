"""A report as tables, whose first row is the header."""

from collections.abc import Callable, Sequence
from itertools import groupby

from gslbdns.cli.simulate.replies import Heard, Reply
from gslbdns.cli.simulate.report import Report
from gslbdns.model.answer import Route

Table = list[list[str]]


def matrix(report: Report) -> Table:
    table = [["HOST", *map(_header, report.scenarios)]]
    for host, results in groupby(report.results, key=lambda result: result.host):
        table.append([host, *(_cell(result.answers, _brief) for result in results)])
    return table


def wide(report: Report) -> Table:
    table = [["HOST", "SCENARIO", "NAMESERVERS", "ANSWER", "ADDRESSES", "TTL", "SITES"]]
    for result in report.results:
        start = [result.host, result.scenario]
        table += [] if result.answers else [[*start, "<none>", "", "", "", ""]]
        for heard in result.answers:
            reply = heard.reply
            roles = ",".join(f"{site}={role}" for site, role in heard.why.items())
            ttl = str(reply.ttl) if reply.status == "NOERROR" else ""
            cells = ",".join(heard.nameservers), _routed(reply), ",".join(reply.addresses), ttl
            table.append([*start, *(cell or "<none>" for cell in (*cells, roles))])
    return table


def changes(report: Report) -> Table:
    """Each answer in the fewest words that show the difference."""
    table = [["HOST", "SCENARIO", "BEFORE", "AFTER"]]
    for result in report.results:
        if result.before is not None:
            for words in (_brief, _with_ttl, _with_addresses, _routed, _in_full):
                cells = _cell(result.before, words), _cell(result.answers, words)
                if cells[0] != cells[1]:
                    break
            table.append([result.host, result.scenario, *cells])
    return table


def _header(scenario: str) -> str:
    events = (event.partition(" ") for event in scenario.split(", "))
    return ", ".join(kind.upper() + space + value for kind, space, value in events)


def _cell(heard: Sequence[Heard], words: Callable[[Reply], str]) -> str:
    if len(heard) == 1:
        return words(heard[0].reply)
    split = (f"at {','.join(each.nameservers)}: {words(each.reply)}" for each in heard)
    return " | ".join(split) or "no nameserver"


def _brief(reply: Reply) -> str:
    if reply.status != "NOERROR":
        return reply.status
    if len(reply.pools) > 1:
        total = sum(pool.weight for pool in reply.pools)
        text = "+".join(f"{pool.sites[0]}:{100 * pool.weight / total:.3g}%" for pool in reply.pools)
    else:
        text = "+".join(reply.sites) or ",".join(reply.addresses) or reply.cname or "empty"
    remark = reply.remark or ("by client" if reply.routes and len(reply.sites) > 1 else "")
    return f"{text} ({remark})" if remark else text


def _with_ttl(reply: Reply) -> str:
    return f"{_brief(reply)}, TTL {reply.ttl}"


def _with_addresses(reply: Reply) -> str:
    return f"{_brief(reply)} at {','.join(reply.addresses)}"


def _routed(reply: Reply) -> str:
    routes = (f"{_clients(route)}>{route.pools[0].sites[0]}" for route in reply.routes)
    return " ".join([_brief(reply), *routes])


def _in_full(reply: Reply) -> str:
    pools = (f"{pool.weight}x{','.join(pool.addresses)}" for pool in reply.pools)
    return " ".join([_routed(reply), *pools])


def _clients(route: Route) -> str:
    if route.location:
        return f"near({route.location.latitude:g},{route.location.longitude:g})"
    return route.datacenter or ",".join((*route.networks, *route.countries, *route.continents))
