"""Fuzzes the saved state, and the ledger, hosts, vote and tokens in their stores.

uv run --group fuzz python -m fuzz.stored -max_total_time=600
"""

import logging

import atheris

from fuzz.corpus import fuzz

with atheris.instrument_imports(include=["gslbdns"]):
    from tests.fuzzed.stored import SEEDS, check

if __name__ == "__main__":
    logging.disable(logging.WARNING)  # Each damaged file would be logged.
    fuzz(check, SEEDS)
