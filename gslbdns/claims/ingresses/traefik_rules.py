"""The `match` of a Traefik route: the hosts that it names, and the requests that it takes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gslbdns.claims.ingresses.interface import ANY_HOST, host_pattern

_TOKEN = re.compile(r'`[^`]*`|"[^"]*"|\w+|[!()]|\|\|')
_HOST_MATCHERS = ("host", "hostheader")
_PATH_MATCHERS = ("path", "pathprefix", "pathregexp")
_EVERY_NAME = re.compile(r"\^?(\.[*+]|\{\w+:\.[*+]\})\$?")
_STEPS_PER_TOKEN = 16


class Request(NamedTuple):
    """One way to satisfy a rule."""

    host: str | None = ANY_HOST
    """None for one that DNS cannot serve."""
    matcher: str = "pathprefix"
    path: str = ""
    needs_more: bool = False
    """Such as a header, or a host that matches a regular expression."""

    def narrowed(self, other: "Request") -> "Request":
        longer = max(self, other, key=lambda each: len(each.path))
        host = other.host if self.host == ANY_HOST else self.host
        return Request(host, longer.matcher, longer.path, self.needs_more or other.needs_more)


def hosts_of(rule: str) -> list[str]:
    """The names in a rule's `Host(...)` matchers, but for those that it excludes."""
    hosts = [
        host_pattern(token[1:-1])
        for token, matcher, negated in _tokens(rule)
        if token[0] in '`"' and matcher in _HOST_MATCHERS and not negated
    ]
    return [host for host in hosts if host is not None] if hosts else [ANY_HOST]


def requests_of(rule: str) -> list[Request]:
    """The rule's alternatives, multiplied out. What it excludes is taken to be a rare request.

    A rule with too many alternatives gives none.
    """
    tokens = list(_tokens(rule))
    steps = _STEPS_PER_TOKEN * len(tokens)
    # For each open bracket: its finished alternatives, and those of the term that is being read.
    brackets: list[tuple[list[Request], list[Request]]] = [([], [Request()])]
    for token, matcher, negated in tokens:
        finished, term = brackets[-1]
        if token == "(":
            brackets.append(([], [] if matcher and not negated else [Request()]))
        elif negated and token != ")":
            continue
        elif token == "||":
            finished += term
            term[:] = [Request()]
        elif token != ")":
            finished.append(_request(matcher, token[1:-1]))
        elif len(brackets) > 1:
            del brackets[-1]
            outer, inner = brackets[-1][1], finished + term
            if (steps := steps - len(outer) * len(inner)) < 0:
                return []
            outer[:] = [first.narrowed(second) for first in outer for second in inner]
    return [*brackets[0][0], *brackets[0][1]]


def _request(matcher: str, argument: str) -> Request:
    if matcher in _HOST_MATCHERS:
        return Request(host_pattern(argument))
    if matcher in _PATH_MATCHERS:
        return Request(matcher=matcher, path=argument)
    if matcher == "hostregexp":
        return Request(needs_more=not _EVERY_NAME.fullmatch(argument))
    return Request(needs_more=(matcher, argument.upper()) != ("method", "GET"))


def _tokens(rule: str) -> Iterator[tuple[str, str, bool]]:
    """Brackets, arguments and `||`, each with its bracket's matcher and whether that is negated."""
    brackets = [("", False)]
    matcher, negated = "", False
    for token in _TOKEN.findall(rule):
        if token == "!":
            negated = not negated
        elif token == "(":
            brackets.append((matcher, negated != brackets[-1][1]))
            matcher, negated = "", False
            yield token, *brackets[-1]
        elif token[0] in '`"|)':
            yield token, *brackets[-1]
            if token == ")":
                del brackets[max(len(brackets) - 1, 1) :]
        else:
            matcher = token.lower()
