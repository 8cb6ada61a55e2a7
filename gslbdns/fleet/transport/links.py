"""The open links, and the rule for who may have one."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from gslbdns.fleet.transport.credentials import CredentialsFolder
from gslbdns.fleet.transport.link import Ending, Link
from gslbdns.fleet.transport.session import Session


class Links:
    def __init__(self, folder: CredentialsFolder, open_session: Callable[[str], Session]) -> None:
        self.folder = folder
        self.tags: frozenset[str] = frozenset()
        self._open_session = open_session
        self._open: set[Link] = set()

    def allow(self, tags: Iterable[str]) -> None:
        self.tags = frozenset(tags)
        self.review()

    def review(self) -> None:
        """End each link that could not be made now."""
        for link in self._open:
            if objection := self._objection(link):
                link.end(objection)

    async def carry(self, link: Link) -> Ending:
        """Run a link until it ends."""
        if objection := self._objection(link):  # Things may have changed during the handshake.
            return Ending(objection)
        self._open.add(link)
        try:
            return await link.run(self._open_session(link.peer.tag))
        finally:
            self._open.discard(link)

    def _objection(self, link: Link) -> str | None:
        if link.peer.tag not in self.tags:
            return f"{link.peer.tag} is no longer a peer"
        if link.peer.expiry < datetime.now(UTC):
            return f"the certificate of {link.peer.tag} has expired"
        # Python cannot say which root a chain led to, so a new handshake decides.
        if not link.roots <= self.folder.current.roots:
            return "a CA is no longer trusted"
        return None
