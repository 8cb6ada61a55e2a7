"""Writes log lines to stderr, as text or JSON."""

import json
import logging
from collections import deque
from datetime import UTC, datetime

from gslbdns.config.schema import LogConfig
from gslbdns.model.text import printable

recent: deque[str] = deque(maxlen=2000)
"""The last lines, for the support bundle."""


class _LineFormatter(logging.Formatter):
    """Also appends each line to `recent`. `extra={"fields": {...}}` adds keys to a JSON line."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), record.getMessage()
        trace = self.formatException(record.exc_info) if record.exc_info else ""
        if self._as_json:
            entry = {"time": time, "level": level, "logger": record.name, "message": message}
            entry |= getattr(record, "fields", {})
            text = json.dumps(entry | ({"traceback": trace} if trace else {}))
        else:
            # Text is escaped and tracebacks are indented, so that no input can forge a log line.
            lines = [f"{time} {level:7} {message}", *(f"  {line}" for line in trace.splitlines())]
            text = "\n".join(map(printable, lines))
        recent.append(text)
        return text


def configure_logs(config: LogConfig) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_LineFormatter(config.format == "json"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("gslbdns").setLevel(config.level.upper())
