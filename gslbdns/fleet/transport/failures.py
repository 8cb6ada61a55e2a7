"""Describes connection errors in stable wording, so that repeats can be logged once."""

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
            # In TLS 1.3, a client learns only after the handshake that its certificate failed.
            return "it closed the connection (does it trust this cluster's CA?)"
    return str(error)
