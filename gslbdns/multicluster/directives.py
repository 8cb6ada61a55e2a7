"""Parses and renders the directives of a Corefile."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gslbdns.model.fault import Fault, FaultError

MAX_DEPTH = 10
_QUOTED = r'"(?:\\.|[^"\\])*"'
_TOKEN = re.compile(rf"{_QUOTED}|#.*|\n|[^\s#]+")


@dataclass(slots=True)
class Directive:
    words: list[str]
    block: list["Directive"] = field(default_factory=list)
    line: int = 0

    def render(self, depth: int = 0) -> Iterator[str]:
        indent = "    " * depth
        yield indent + " ".join([*self.words, "{"] if self.block else self.words)
        for inner in self.block:
            yield from inner.render(depth + 1)
        if self.block:
            yield indent + "}"


def parse(text: str, place: str) -> list[Directive]:
    top = Directive([])
    open_blocks, current, line = [top], None, 1
    for token in _TOKEN.findall(text):
        siblings = open_blocks[-1].block
        if token == "\n":
            current = None
        elif token == "{" and siblings and len(open_blocks) <= MAX_DEPTH:
            open_blocks.append(siblings[-1])
            current = None
        elif token == "}" and len(open_blocks) > 1:
            open_blocks.pop()
            current = None
        elif token in ("{", "}"):
            raise FaultError(Fault(f"{place}:{line}", f"a stray {token!r}", "balance the braces"))
        elif token.startswith('"') and not re.fullmatch(_QUOTED, token):
            raise FaultError(Fault(f"{place}:{line}", "this quote is never closed", "close it"))
        elif not token.startswith("#"):
            if current is None:
                siblings.append(current := Directive([], line=line))
            current.words.append(token)
        line += token.count("\n")
    if len(open_blocks) > 1:
        where = f"{place}:{open_blocks[-1].line}"
        raise FaultError(Fault(where, "this block is never closed", "add its '}'"))
    return top.block
