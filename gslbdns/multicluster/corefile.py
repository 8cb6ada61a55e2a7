"""Adds the server blocks that put gslbdns behind CoreDNS, and leaves the existing ones alone."""

import re
from collections.abc import Iterator, Sequence

from gslbdns.config.multicluster import CLUSTERSET_DOMAIN
from gslbdns.model.fault import Fault, FaultError
from gslbdns.multicluster import managed_corefile as managed
from gslbdns.multicluster.directives import Directive, parse
from gslbdns.multicluster.kinds import OVERRIDE

_BEGIN, _END = "# begin gslbdns", "# end gslbdns"
_OURS = re.compile(rf"^[ \t]*{_BEGIN}\b.*?^[ \t]*{_END}$\n?", re.DOTALL | re.MULTILINE)
_BEGINS = re.compile(rf"^[ \t]*{_BEGIN}\b", re.MULTILINE)
_NOT_COPIED = {
    # These plugins apply to the whole process.
    *("health", "on", "pprof", "reload", "sign"),
    # These plugins run after `kubernetes`, and would take the queries meant for gslbdns.
    *("auto", "erratic", "etcd", "file", "forward", "grpc", "loop", "nomad", "secondary", "whoami"),
    # `autopath` would try external names within the block, which refuses them.
    "autopath",
    "multicluster",
}
_OPTIONS_NOT_COPIED = ("fallthrough", "labels", "multicluster")
"""CoreDNS does not start if `multicluster` names a zone that its server block lacks."""
_WARNINGS = {
    "autopath": "it no longer applies, so pods walk their search path themselves",
    "import": "what it brings in must not hold `forward` or `autopath`, as it is copied too",
    "multicluster": f"gslbdns answers for {CLUSTERSET_DOMAIN} in its place",
    "rewrite": "a rule out of the cluster domain needs a server block for that name, and a rule "
    "into it finds no import",
    "view": "only the clients of this view get imports under the cluster domain",
}
_FALLS_THROUGH = "names that the cluster lacks now go to gslbdns, and no further"
_CUSTOM = f"the ConfigMap {managed.CUSTOM_CONFIG_MAP}"
_IS_RESTORED = (
    "AKS and k3s put this Corefile back, and the added blocks are then lost; "
    f"run this with --custom to get them as a `*.server` key of {_CUSTOM}"
)
_MAY_BE_TAKEN = (
    f"if {_CUSTOM} has another block for {CLUSTERSET_DOMAIN}, as in Submariner's key "
    "lighthouse.server, add --no-clusterset: CoreDNS does not start with two"
)
_SUBMARINER_STAYS = (
    f"Submariner's block is left alone, so Lighthouse still answers for {CLUSTERSET_DOMAIN}, "
    "and gslbdns only under the cluster domain"
)
_PREFER_UDP = "prefer_udp"
"""With this, CoreDNS retries a truncated answer over TCP, and gives a UDP client what fits."""


def add_blocks(
    corefile: str,
    place: str,
    upstream: str,
    domain: str,
    fallback_port: int,
    *,
    clusterset: bool = True,
) -> tuple[str, list[str]]:
    """The Corefile with the blocks added or replaced, and warnings about changed behaviour."""
    text = _without_our_blocks(_with_unix_line_ends(corefile), place).rstrip()
    blocks, warnings = _blocks(text, place, upstream, domain, fallback_port, clusterset)
    if custom := managed.custom_import(parse(text, place)):
        warnings.append(f"{place}:{custom.line}: {_IS_RESTORED}")
    return "\n".join([text, _BEGIN, _render(blocks), _END, ""]), warnings


def custom_blocks(
    corefile: str,
    place: str,
    upstream: str,
    domain: str,
    fallback_port: int,
    *,
    clusterset: bool = True,
) -> tuple[str, list[str]]:
    """The blocks alone, for a `*.server` key of `coredns-custom`, and the warnings."""
    text = _with_unix_line_ends(corefile)
    if ours := _OURS.search(text):
        line = text.count("\n", 0, ours.start()) + 1
        problem = "it has gslbdns's blocks already, and CoreDNS does not start with two of each"
        remedy = f"delete the lines from `{_BEGIN}` to `{_END}` in the cluster, and run this again"
        raise FaultError(Fault(f"{place}:{line}", problem, remedy))
    blocks, warnings = _blocks(text, place, upstream, domain, fallback_port, clusterset)
    custom = managed.custom_import(parse(text, place))
    if custom is None:
        problem = f"it imports no `*.server` files, so CoreDNS would ignore {_CUSTOM}"
        raise FaultError(Fault(place, problem, "leave out --custom, and replace the Corefile"))
    if any(zone == CLUSTERSET_DOMAIN for block in blocks for zone, _ in _keys(block)):
        warnings.append(f"{place}:{custom.line}: {_MAY_BE_TAKEN}")
    return _render(managed.rebase_imports(blocks, custom)) + "\n", warnings


def _with_unix_line_ends(text: str) -> str:
    """Each conversion of a file to Windows line ends can add another carriage return."""
    return "\n".join(line.rstrip("\r") for line in text.split("\n"))


def _without_our_blocks(text: str, place: str) -> str:
    """A start marker with no end of its own would take the user's blocks after it for ours."""
    starts = [found.start() for found in _BEGINS.finditer(text)]
    for start, following in zip(starts, [*starts[1:], len(text)], strict=False):
        if not _OURS.match(text, start, following):
            line = text.count("\n", 0, start) + 1
            remedy = f"put `{_END}` after gslbdns's blocks, or delete this line"
            raise FaultError(Fault(f"{place}:{line}", f"`{_BEGIN}` has no end", remedy))
    return _OURS.sub("", text)


def _blocks(
    text: str, place: str, upstream: str, domain: str, fallback_port: int, clusterset: bool
) -> tuple[list[Directive], list[str]]:
    servers = _with_snippets(parse(text, place))
    source, plugin, port = _find_kubernetes(servers, place, domain)
    blocks = [
        _cluster_domain(source, plugin, f"{domain}:{port}", upstream, fallback_port),
        _fallback(plugin, domain, fallback_port),
    ]
    warnings = [
        f"{place}:{each.line}: check `{each.words[0]}`: {advice}"
        for each, advice in _warnings(source, plugin, domain)
        if clusterset or each.words[0] != "multicluster"
    ]
    submariners = managed.submariner_blocks(text, servers)
    if kept := [each for each in submariners if (CLUSTERSET_DOMAIN, port) in _keys(each)]:
        warnings.append(f"{place}:{kept[0].line}: {_SUBMARINER_STAYS}")
    elif clusterset:
        blocks.append(_clusterset(source, port, upstream))
    _check_port(servers, fallback_port, place)
    _check_zones_unused(servers, blocks, place)
    return blocks, warnings


def _render(blocks: Sequence[Directive]) -> str:
    return "\n".join(line for block in blocks for line in block.render())


def _warnings(source: Directive, plugin: Directive, domain: str) -> Iterator[tuple[Directive, str]]:
    for each in (*source.block, *plugin.block):
        name, *zones = each.words
        if name in _WARNINGS:
            yield each, _WARNINGS[name]
        elif name == "fallthrough" and (not zones or {"", domain} & set(map(_zone, zones))):
            yield each, _FALLS_THROUGH


def _cluster_domain(
    source: Directive, plugin: Directive, key: str, upstream: str, fallback_port: int
) -> Directive:
    """The block that tries local Services, then gslbdns, then the fallback if gslbdns is down."""
    domain = key.rpartition(":")[0]
    kubernetes = _kubernetes(plugin, domain, f"!{OVERRIDE}")
    kubernetes.block.append(Directive(["fallthrough"]))
    forward = Directive(
        ["forward", ".", upstream, f"127.0.0.1:{fallback_port}"],
        [Directive(option.split()) for option in ("policy sequential", "max_fails 1", _PREFER_UDP)],
    )
    kept = [each for each in source.block if each.words[0] not in _NOT_COPIED]
    return Directive([key], [*(kubernetes if each is plugin else each for each in kept), forward])


def _fallback(plugin: Directive, domain: str, port: int) -> Directive:
    """The block that serves only the overridden Services, and NXDOMAIN for every other name."""
    bind = Directive(["bind", "127.0.0.1"])
    return Directive([f"{domain}:{port}"], [bind, _kubernetes(plugin, domain, OVERRIDE)])


def _clusterset(source: Directive, port: str, upstream: str) -> Directive:
    shared = ("acl", "bind", "errors", "log", "prometheus")
    kept = [each for each in source.block if each.words[0] in shared]
    forward = Directive(["forward", ".", upstream], [Directive([_PREFER_UDP])])
    return Directive([f"{CLUSTERSET_DOMAIN}:{port}"], [*kept, forward])


def _kubernetes(plugin: Directive, domain: str, selector: str) -> Directive:
    options = [each for each in plugin.block if each.words[0] not in _OPTIONS_NOT_COPIED]
    existing = [" ".join(each.words[1:]) for each in plugin.block if each.words[0] == "labels"]
    labels = ",".join([*(each.strip('"') for each in existing), selector])
    return Directive(["kubernetes", domain], [*options, Directive(["labels", labels])])


def _find_kubernetes(
    servers: Sequence[Directive], place: str, domain: str
) -> tuple[Directive, Directive, str]:
    """The server block that serves the cluster domain, its `kubernetes` plugin, and its port."""
    for server in servers:
        keys = _keys(server)
        for each in server.block:
            named = [_zone(word) for word in each.words[1:]] or [zone for zone, _ in keys]
            if keys and each.words[0] == "kubernetes" and domain in named:
                return server, each, keys[0][1]
    problem = f"no server block has the `kubernetes` plugin for {domain}"
    remedy = "give CoreDNS's own Corefile, and --cluster-domain if the cluster has another"
    raise FaultError(Fault(place, problem, remedy))


def _with_snippets(servers: list[Directive]) -> list[Directive]:
    """Replace each `import` of a snippet with the snippet's plugins, to check them one by one."""
    snippets = {each.words[0]: each.block for each in servers if each.words[0].startswith("(")}
    for server in filter(_keys, servers):
        unused, written, server.block = dict(snippets), server.block, []
        for each in written:
            name = f"({each.words[-1]})" if each.words[0] == "import" else ""
            server.block += unused.pop(name, [each])
    return servers


def _check_port(servers: Sequence[Directive], port: int, place: str) -> None:
    """The fallback needs its own port: two listeners on one would each get some of the queries."""
    for server in servers:
        if server.block and str(port) in (used for _, used in _keys(server)):
            problem = f"this block has port {port}, which the fallback needs to itself"
            raise FaultError(Fault(f"{place}:{server.line}", problem, "set --fallback-port"))


def _check_zones_unused(
    servers: Sequence[Directive], blocks: Sequence[Directive], place: str
) -> None:
    wanted = {key for block in blocks for key in _keys(block)}
    remedy = "remove that block, or move its plugins to the block for `.`, and run this again"
    remedies = {CLUSTERSET_DOMAIN: f"{remedy}; to keep it, add --no-clusterset"}
    faults = [
        Fault(
            f"{place}:{server.line}",
            f"there is a block for {zone}:{port} already",
            remedies.get(zone, remedy),
        )
        for server in servers
        for zone, port in sorted(wanted.intersection(_keys(server)))
    ]
    if faults:
        raise FaultError(faults)


def _keys(server: Directive) -> list[tuple[str, str]]:
    """The zone and port of each plain-DNS address of a server block."""
    words = (word.strip(",").removeprefix("dns://") for word in server.words)
    parts = (word.partition(":") for word in words if "://" not in word and "(" not in word)
    return [(_zone(zone), port or "53") for zone, _, port in parts]


def _zone(word: str) -> str:
    return word.strip('"').lower().removesuffix(".")
