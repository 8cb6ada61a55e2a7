"""Manifests that other projects publish. They are read in place, outside this repository."""

import os
from pathlib import Path

import pytest

from tests.lab.programs import ROOT, missing
from tests.lab.skips import NO_CORPUS

_NAMED = os.environ.get("GSLBDNS_CORPUS")
CORPUS = Path(_NAMED or ROOT.parent / "shared" / "corpus")


def corpus(*parts: str) -> Path:
    """A path in the corpus, such as `corpus("k8gb")`. Without the corpus, the test is skipped."""
    __tracebackhide__ = True
    if CORPUS.is_dir():
        return CORPUS.joinpath(*parts)
    if _NAMED:
        missing(f"GSLBDNS_CORPUS is {_NAMED}, which is not a folder; correct it, or unset it")
    pytest.skip(NO_CORPUS, allow_module_level=True)
