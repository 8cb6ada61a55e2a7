"""Fuzzes what a probed server replies, by HTTP and gRPC, and what a k8gb peer does.

uv run --group fuzz python -m fuzz.replies -max_total_time=600
"""

import atheris

from fuzz.corpus import fuzz

with atheris.instrument_imports(include=["gslbdns", "dns", "h11", "h2", "hpack", "hyperframe"]):
    from tests.fuzzed.replies import SEEDS, check

if __name__ == "__main__":
    fuzz(check, SEEDS)
