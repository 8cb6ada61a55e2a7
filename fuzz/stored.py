"""Fuzzes the saved state, and the ledger, hosts, vote and tokens in their stores.

uv run --group fuzz python -m fuzz.stored -max_total_time=600
"""

import atheris

from fuzz.corpus import fuzz

with atheris.instrument_imports(include=["gslbdns"]):
    from tests.fuzzed.stored import SEEDS, check

if __name__ == "__main__":
    fuzz(check, SEEDS)
