"""What must hold for any config or manifest.

A fault has a place and a remedy, the way of saving does not matter, and removing every object
leaves nothing behind.
"""

from pathlib import Path

import yaml

from gslbdns.claims.catalog import Catalog
from gslbdns.claims.parsers import CATALOG_PARSERS
from gslbdns.config.reader import parse_config
from gslbdns.documents.reader import read_documents
from gslbdns.kube.directory import read_manifests
from gslbdns.kube.objects.parsing import parse_changes
from gslbdns.model.fault import FaultError
from gslbdns.model.objects import Change
from gslbdns.multicluster.inventory import Inventory
from gslbdns.multicluster.parsing import PARSERS
from tests.lab.objects import application
from tests.lab.programs import ROOT
from tests.shipping.formats import FORMATS

SAMPLES = ROOT / "config/samples"
CONFIG = parse_config((SAMPLES / "gslbdns.yaml").read_bytes(), Path("gslbdns.yaml"))
SEEDS = [
    *(path.read_bytes() for path in sorted(SAMPLES.iterdir())),
    (FORMATS / "resources.yaml").read_bytes(),
    yaml.safe_dump_all(application("web", "web.cloud.example.com", ["192.0.2.1"])).encode(),
]


def check_faults(faults):
    for fault in faults:
        assert fault.place and fault.problem and fault.remedy, fault
        assert "fault in gslbdns" not in fault.remedy, fault


def values(data):
    try:
        return [document.value for document in read_documents(data, "f")]
    except FaultError as error:
        check_faults(error.faults)
        return None


def check_catalog(changes):
    catalog, inventory = Catalog(CONFIG), Inventory()
    parsed = list(parse_changes(changes, CATALOG_PARSERS | PARSERS))
    catalog.accept(parsed)
    check_faults(inventory.accept(parsed))
    entries = catalog.flush().entries
    list(catalog.views())
    check_faults(catalog.faults())
    catalog.observe(Change(change.key, None) for change in changes)
    entries |= catalog.flush().entries
    left = {type(entry).__name__ for entry in entries.values() if entry}
    assert left <= {"Glue"} and not catalog.faults() and not list(catalog.views())


def check(data):
    try:
        parse_config(data, Path("f"))
    except FaultError as error:
        check_faults(error.faults)
    whole = values(data)
    if whole is not None and data.isascii() and not {0, 13} & set(data):
        assert values(data.decode().replace("\n", "\r\n").encode("utf-16")) == whole
    changes, faults = read_manifests(data, "f")
    check_faults(faults)
    assert whole is not None or faults
    check_catalog(changes)
