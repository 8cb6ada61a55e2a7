"""What the HTTP listener and Traces need of a replica, beyond what every feature has."""

from collections.abc import Sequence
from typing import Protocol

from gslbdns.feature.interface import Context
from gslbdns.model.imports import ImportView
from gslbdns.model.objects import Kind
from gslbdns.nameserver.pool import Nameserver
from gslbdns.web.journal import Journal


class WebContext(Context, Protocol):
    name: str
    journal: Journal
    log_lines: Sequence[str]
    kinds: Sequence[Kind]
    """All that are watched."""
    nameserver: Nameserver
    nameservers: list[Nameserver]
    """The public one, and those of the features."""

    @property
    def ready(self) -> bool: ...

    def imports(self) -> Sequence[ImportView]: ...
