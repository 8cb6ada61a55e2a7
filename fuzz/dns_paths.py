"""Fuzzes the fast path against the full parser, and both against dnspython.

uv run --group fuzz python -m fuzz.dns_paths -max_total_time=600
"""

import sys

import atheris

with atheris.instrument_imports(include=["gslbdns"]):
    from tests.dns.paths import SEEDS, Paths

paths = Paths()


def check(data: bytes) -> None:
    """The input is a packet, and also a splice into a good one, which gets further."""
    packets = [data]
    if len(data) >= 4:
        seed = SEEDS[int.from_bytes(data[:2]) % len(SEEDS)]
        at = data[2] % len(seed)
        packets.append(seed[:at] + data[4:] + seed[at + data[3] :])
    for packet in packets:
        for tcp in (False, True):
            paths.check(packet, tcp)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
