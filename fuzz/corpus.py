"""Starts a fuzzer from good inputs."""

import sys
import tempfile
from pathlib import Path

import atheris


def fuzz(check, seeds) -> None:
    """New inputs go to the first folder on the command line, or else to a temporary one."""
    corpus = tempfile.mkdtemp(prefix="fuzz-")
    for number, seed in enumerate(seeds):
        Path(corpus, str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, corpus], check)
    atheris.Fuzz()
