"""What goes wrong, all at once."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Annotated

from msgspec import Meta

from gslbdns.config.section import Tag
from gslbdns.documents.fields import quote
from gslbdns.model.fault import BadValueError
from gslbdns.model.names import canonical_name, canonical_tag
from gslbdns.model.value import Value


def parse_link(text: str) -> str:
    ends = text.split(":")
    if len(ends) != 2 or len(tags := set(map(canonical_tag, ends))) != 2:
        raise BadValueError(f"{quote(text)} is no link", "name two clusters, as in eu:us")
    return ":".join(sorted(tags))


def parse_drain(text: str) -> str:
    site, colon, host = text.partition(":")
    return canonical_tag(site) + (colon and f":{canonical_name(host, wildcard=True)}")


class Scenario(Value, frozen=True):
    lose: tuple[Tag, ...] = ()
    """Clusters or outside targets, with all their addresses."""
    cut: tuple[Annotated[str, Meta(extra={"parse": parse_link})], ...] = ()
    """`A:B`. Reports stop; probes still pass."""
    isolate: tuple[Tag, ...] = ()
    """Clusters that neither reports nor probes enter or leave. Clients still reach them."""
    drain: tuple[Annotated[str, Meta(extra={"parse": parse_drain})], ...] = ()
    """`SITE` or `SITE:HOST`."""

    @property
    def name(self) -> str:
        words = (f"{kind} {value}" for kind in KINDS for value in getattr(self, kind))
        return ", ".join(words) or "normal"

    @property
    def links(self) -> list[list[str]]:
        return [each.split(":") for each in self.cut]

    @property
    def drains(self) -> list[tuple[str, str]]:
        """Site and host, which is empty for all."""
        return [each.partition(":")[::2] for each in self.drain]


KINDS = Scenario.__struct_fields__


def each_of(kind: str, clusters: Collection[str], targets: Collection[str]) -> Iterator[Scenario]:
    """Every single event of one kind."""
    values = [*sorted(clusters), *(sorted(targets) if kind in ("lose", "drain") else ())]
    for value in map(":".join, combinations(values, 2)) if kind == "cut" else values:
        yield Scenario(**{kind: (value,)})
