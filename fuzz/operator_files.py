"""Fuzzes the DNSSEC and TSIG key files, the Corefile, and Helm values.

uv run --group fuzz python -m fuzz.operator_files -max_total_time=600
"""

import atheris

from fuzz.corpus import fuzz

with atheris.instrument_imports(include=["gslbdns"]):
    from tests.fuzzed.operator_files import SEEDS, check

if __name__ == "__main__":
    fuzz(check, SEEDS)
