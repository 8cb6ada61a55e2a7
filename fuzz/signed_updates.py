"""Fuzzes ACME's updates: unsigned, forged, signed, and changed after signing.

uv run --group fuzz python -m fuzz.signed_updates -max_total_time=600
"""

import atheris

from fuzz.corpus import fuzz

with atheris.instrument_imports(include=["gslbdns", "dns"]):
    from tests.fuzzed.signed_updates import SEEDS, check

if __name__ == "__main__":
    fuzz(check, SEEDS)
