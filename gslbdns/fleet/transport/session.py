"""What the transport needs from the protocol that it carries."""

from typing import Protocol


class Session(Protocol):
    """One end of one link. The dialling and the accepting end are alike."""

    def receive(self, frame: bytes) -> None:
        """Take a frame. Raising ProtocolError closes the link."""

    async def next_frame(self) -> bytes:
        """Wait for something to send. Called only when the socket has room."""

    def close(self) -> None:
        """The link has ended. Called once, and last."""
