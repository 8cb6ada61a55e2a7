"""Parses the `match` rule of a Traefik route into its hosts and the requests that it matches."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Self

from gslbdns.claims.ingresses.interface import ANY_HOST, host_pattern

_TOKEN = re.compile(r'`[^`]*`|"[^"]*"|\w+|[!()]|\|\|')
_HOST_MATCHERS = ("host", "hostheader")
_PATH_MATCHERS = ("path", "pathprefix", "pathregexp")
_EVERY_NAME = re.compile(r"\^?(\.[*+]|\{\w+:\.[*+]\})\$?")
_STEPS_PER_TOKEN = 16


class RuleRequest(NamedTuple):
    """One kind of request that satisfies a rule."""

    host: str | None = ANY_HOST
    """None for a host that DNS cannot serve."""
    matcher: str = "pathprefix"
    path: str = ""
    has_conditions: bool = False
    """The request also needs something else, such as a header or a host that matches a regexp."""

    def combined(self, other: Self) -> Self:
        longer = max(self, other, key=lambda each: len(each.path))
        host = other.host if self.host == ANY_HOST else self.host
        return longer._replace(
            host=host, has_conditions=self.has_conditions or other.has_conditions
        )


def hosts_of(rule: str) -> list[str]:
    """The hosts in a rule's `Host(...)` matchers, except the negated ones."""
    hosts = [
        host_pattern(token[1:-1])
        for token, matcher, negated in _tokens(rule)
        if token[0] in '`"' and matcher in _HOST_MATCHERS and not negated
    ]
    return [host for host in hosts if host is not None] if hosts else [ANY_HOST]


def requests_of(rule: str) -> list[RuleRequest]:
    """Expand a rule into its alternatives. A rule with too many of them gives none.

    Negated matchers are ignored, on the assumption that they exclude only unusual requests.
    """
    tokens = list(_tokens(rule))
    steps = _STEPS_PER_TOKEN * len(tokens)
    # For each open bracket: its finished alternatives, and those of the current term.
    brackets: list[tuple[list[RuleRequest], list[RuleRequest]]] = [([], [RuleRequest()])]
    for token, matcher, negated in tokens:
        finished, term = brackets[-1]
        if token == "(":
            brackets.append(([], [] if matcher and not negated else [RuleRequest()]))
        elif negated and token != ")":
            continue
        elif token == "||":
            finished += term
            term[:] = [RuleRequest()]
        elif token != ")":
            finished.append(_request(matcher, token[1:-1]))
        elif len(brackets) > 1:
            del brackets[-1]
            outer, inner = brackets[-1][1], finished + term
            if (steps := steps - len(outer) * len(inner)) < 0:
                return []
            outer[:] = [first.combined(second) for first in outer for second in inner]
    return [*brackets[0][0], *brackets[0][1]]


def _request(matcher: str, argument: str) -> RuleRequest:
    if matcher in _HOST_MATCHERS:
        return RuleRequest(host_pattern(argument))
    if matcher in _PATH_MATCHERS:
        return RuleRequest(matcher=matcher, path=argument)
    if matcher == "hostregexp":
        return RuleRequest(has_conditions=not _EVERY_NAME.fullmatch(argument))
    return RuleRequest(has_conditions=(matcher, argument.upper()) != ("method", "GET"))


def _tokens(rule: str) -> Iterator[tuple[str, str, bool]]:
    """Yield brackets, arguments and `||`, each with its matcher and whether that is negated."""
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
