"""Turns the error of a failed probe attempt into an outcome and its cause."""

import errno
import os
import ssl

from gslbdns.health.probes.http import HttpError
from gslbdns.model.probe import Outcome

TIMED_OUT = Outcome(False, "timed out", cause="NoReply")
CLOSED = Outcome(False, "connection closed", cause="NoReply")

ERRORS = (HttpError, EOFError, OSError, ValueError, OverflowError)
"""Every error that an exchange with a site may raise."""
_LOCAL = {
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOBUFS,
    errno.ENOMEM,
    errno.EAGAIN,
    errno.EADDRINUSE,
    errno.EADDRNOTAVAIL,
}
# Many clusters' pods have only IPv4, and must not vote every IPv6 address down.
_NO_IPV6 = {errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL, errno.ENETUNREACH}


class LocalError(Exception):
    """This machine could not make the attempt, which is no evidence about the site."""


class ExchangeError(Exception):
    """A connection gave no response that could be judged."""

    def __init__(
        self, error: Exception, address: str, connected: bool = False, has_head: bool = False
    ) -> None:
        """Raises LocalError if this machine caused `error`."""
        super().__init__(error)
        self.outcome = _outcome_of(error, address)
        self.connected = connected
        """The TCP handshake and any TLS handshake were completed."""
        self.replied = has_head or (connected and isinstance(error, HttpError))
        """The server sent a whole response head, or something that is not HTTP."""
        self.dropped = connected and not has_head and isinstance(error, EOFError | ConnectionError)
        """The server closed or reset the connection before the end of the response head."""


def rejected(detail: str, status: int = 0) -> Outcome:
    return Outcome(False, detail, cause="Gateway" if 502 <= status <= 504 else "Rejected")


def _outcome_of(error: Exception, address: str) -> Outcome:
    match error:
        case HttpError():
            return rejected(str(error))
        case EOFError() | ssl.SSLEOFError() | ssl.SSLZeroReturnError():
            return CLOSED
        case ssl.SSLCertVerificationError():
            return rejected(f"certificate not accepted: {error.verify_message}")
        case ssl.SSLError():
            return rejected("TLS failed")
        case OSError(errno=int(code)):
            if ":" in address and code in _NO_IPV6:
                detail = "an IPv6 address, to which there is no route"
                return Outcome(False, detail, abstains=True, cause="NoReply")
            detail = os.strerror(code).lower()
            if code in _LOCAL:
                raise LocalError(detail) from error
            refused = code == errno.ECONNREFUSED
            return Outcome(False, detail, cause="Refused" if refused else "NoReply")
        case OSError():
            return CLOSED
        case _:
            return rejected("invalid address, port or host")
