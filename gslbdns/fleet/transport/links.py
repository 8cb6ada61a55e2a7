"""Tracks the open links, and closes those whose peer is no longer authorized."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from gslbdns.fleet.transport.credentials import CredentialsFolder
from gslbdns.fleet.transport.link import CloseReason, LinkSession, WebSocketLink


class OpenLinks:
    def __init__(
        self, folder: CredentialsFolder, open_session: Callable[[str], LinkSession]
    ) -> None:
        self.folder = folder
        self.tags: frozenset[str] = frozenset()
        self._open_session = open_session
        self._open: set[WebSocketLink] = set()

    def allow(self, tags: Iterable[str]) -> None:
        self.tags = frozenset(tags)
        self.reauthorize()

    def reauthorize(self) -> None:
        """End each link that would be refused if it were opened now."""
        for link in self._open:
            if reason := self._refusal(link):
                link.end(reason)

    async def run(self, link: WebSocketLink) -> CloseReason:
        if reason := self._refusal(link):  # Peers or CAs may have changed in the handshake.
            return CloseReason(reason)
        self._open.add(link)
        try:
            return await link.run(self._open_session(link.peer.tag))
        finally:
            self._open.discard(link)

    def _refusal(self, link: WebSocketLink) -> str | None:
        if link.peer.tag not in self.tags:
            return f"{link.peer.tag} is no longer a peer"
        if link.peer.expiry < datetime.now(UTC):
            return f"the certificate of {link.peer.tag} has expired"
        # `ssl` does not say which CA a chain ended in, so removing any forces a new handshake.
        if not link.roots <= self.folder.current.roots:
            return "a CA is no longer trusted"
        return None
