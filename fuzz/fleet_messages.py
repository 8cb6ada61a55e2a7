"""Fuzzes what a peer sends, through the engine to the answers and the saved state.

uv run --group fuzz python -m fuzz.fleet_messages -max_total_time=600
"""

import sys

import atheris

with atheris.instrument_imports(include=["gslbdns"]):
    from tests.fleet.frames import check, mutated

if __name__ == "__main__":
    atheris.Setup(sys.argv, lambda data: check(mutated(data)))
    atheris.Fuzz()
