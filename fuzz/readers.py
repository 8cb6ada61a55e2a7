"""Fuzzes the config and manifest readers.

uv run --group fuzz python -m fuzz.readers -max_total_time=600
"""

import atheris

from fuzz.corpus import fuzz

with atheris.instrument_imports(include=["gslbdns"]):
    from tests.fuzzed.readers import SEEDS, check

if __name__ == "__main__":
    fuzz(check, SEEDS)
