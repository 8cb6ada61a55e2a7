"""Puts a failure to link into words that are the same each time."""

import os
import socket
import ssl

from aiohttp import ClientConnectorCertificateError, ClientConnectorError, ClientError


def describe(error: BaseException) -> str:
    match error:
        case ClientConnectorCertificateError():
            return describe(error.certificate_error)
        case ClientConnectorError():
            return describe(error.os_error)
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message})"
        case ssl.SSLError():
            return f"TLS failed ({getattr(error, 'reason', None) or 'no reason given'})"
        case TimeoutError():
            return "timed out"
        case socket.gaierror():
            return "the name does not resolve"
        case OSError(errno=int(number)) if not isinstance(error, ClientError):
            return os.strerror(number).lower()
        case OSError() | ClientError():
            # In TLS 1.3, a client hears that its certificate was refused after the handshake.
            return "it closed the connection (does it trust this cluster's CA?)"
    return str(error)
