"""Judges files with the readers that `serve` uses, with no cluster and no network."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gslbdns.claims.catalog import Catalog
from gslbdns.claims.parsers import CATALOG_PARSERS
from gslbdns.config.reader import MAX_CONFIG_BYTES, parse_config
from gslbdns.config.schema import Config
from gslbdns.documents.reader import MAX_FILE_BYTES, read_documents
from gslbdns.fleet.transport.credentials import CredentialsFolder
from gslbdns.kube.directory import read_directory, read_manifests
from gslbdns.kube.directory.listing import list_manifests, read_file, unreadable
from gslbdns.kube.directory.parsing import is_config
from gslbdns.kube.kinds import KINDS, NAMESPACE
from gslbdns.kube.objects.parsing import parse_changes
from gslbdns.model.entries import Claim
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Change, Key
from gslbdns.multicluster import kinds as multicluster
from gslbdns.multicluster.inventory import Inventory
from gslbdns.multicluster.parsing import PARSERS
from gslbdns.policy import claims

_KINDS = (
    *KINDS,
    multicluster.SERVICE_IMPORT,
    multicluster.SERVICE_EXPORT,
    multicluster.IMPORT_POLICY,
    NAMESPACE,
)
_CLASH = "HostClaimedElsewhere"
_WRONG_SETTINGS = frozenset(
    {
        _CLASH,
        "DefaultProbeTooLarge",
        "FallbackIgnored",
        "HostForbidden",
        "HostOutsideZones",
        "HostReserved",
        "NoBackend",
        "SettingsTooLarge",
        "TargetIgnored",
        "TooManyHosts",
    }
)
"""Notices that nothing in a live cluster would mend. The others are warnings."""
_NOT_NEWS = ("InvalidSpec", "HostnameUnresolved")
"""The first repeats a fault, and nothing is looked up here."""


@dataclass
class Findings:
    configs: dict[Path, Config | None] = field(default_factory=dict)
    objects: set[tuple[Key, str]] = field(default_factory=set)
    errors: dict[str, None] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def refuse(self, faults: Iterable[Fault | str]) -> None:
        self.errors |= dict.fromkeys(map(str, faults))

    def warn(self, warning: Fault | str) -> None:
        self.warnings[str(warning)] = None


def check(paths: Sequence[Path]) -> Findings:
    findings = Findings()
    files, directories = _find_configs(dict.fromkeys(paths), findings)
    sources = [
        source
        for config in findings.configs.values()
        if config and (source := _check_surroundings(config, findings))
    ]
    readings = [_read_objects(data, place, findings) for place, data in files.items()]
    readings += (read_directory(directory, _KINDS, skip=sources) for directory in directories)

    config = next(iter(findings.configs.values())) if len(findings.configs) == 1 else None
    for changes, faults in readings:
        findings.refuse(faults)
        if len(readings) > 1:
            _judge(changes, config, findings, _WRONG_SETTINGS, warn=False)
    # Together the paths resolve each other's references, but they may also be alternatives.
    together = {change.key: change for changes, _ in readings for change in changes}
    wrong = _WRONG_SETTINGS - {_CLASH} if len(readings) > 1 else _WRONG_SETTINGS
    _judge(list(together.values()), config, findings, wrong)
    return findings


def _find_configs(paths: Iterable[Path], findings: Findings) -> tuple[dict[str, bytes], list[Path]]:
    """Read the configs among `paths` and under them. Return the other files, and directories."""
    files, directories = {}, []
    for path in paths:
        try:
            if path.is_dir():
                listing = list_manifests(str(path))
                directories.append(path)
                if not listing.files:
                    findings.warn(f"{path}: it holds no .yaml, .yml or .json file")
                for name, stamp in sorted(listing.files.items()):
                    if stamp and 0 < stamp[1] <= MAX_CONFIG_BYTES:
                        _take_config(read_file(name).data, Path(name), findings)
            elif not _take_config(data := _read(path), path, findings):
                files[str(path)] = data
        except OSError as error:
            findings.refuse([unreadable(str(error.filename or path), error)])
    return files, directories


def _read(path: Path) -> bytes:
    if str(path) == "-":
        return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def _read_objects(data: bytes, place: str, findings: Findings) -> tuple[list[Change], list[Fault]]:
    changes, faults = read_manifests(data, place, _KINDS)
    if not changes and not faults:
        findings.warn(Fault(place, "it holds no config and no object", "check what wrote it"))
    return changes, faults


def _take_config(data: bytes, path: Path, findings: Findings) -> bool:
    """Return whether `data` is meant as a config."""
    try:
        if len(data) > MAX_CONFIG_BYTES or data.count(b"\napiVersion:") > 1:
            return False
        if not any(is_config(document.value) for document in read_documents(data, str(path))):
            return False
    except FaultError:
        return False  # it is reported when it is read as manifests
    findings.configs[path] = None
    try:
        findings.configs[path] = parse_config(data, path)
    except FaultError as error:
        findings.refuse(error.faults)
    return True


def _check_surroundings(config: Config, findings: Findings) -> Path | None:
    """Check the files that a config names. Return its source directory."""
    if config.fleet:
        folder = Path(config.fleet.credentials)
        try:
            if folder.exists():
                findings.refuse(CredentialsFolder(folder, config.cluster).faults())
            else:
                findings.warn(Fault(str(folder), "no credentials yet", "run `gslbdns fleet init`"))
        except FaultError as error:
            findings.refuse(error.faults)
    for named in (config.geoip and config.geoip.database, config.dns.cookie_secret_file):
        if named and not Path(named).is_file():
            findings.warn(Fault(named, "there is no such file here", "serve will need it"))
    if not config.source.directory:
        return None
    source = Path(config.source.directory)
    changes, faults = read_directory(source, _KINDS)
    findings.refuse(faults)
    _judge(changes, config, findings, _WRONG_SETTINGS)
    return source


def _judge(
    changes: Sequence[Change],
    config: Config | None,
    findings: Findings,
    wrong: frozenset[str],
    *,
    warn: bool = True,
) -> None:
    catalog, inventory = Catalog(config), Inventory()
    for change in parse_changes(changes, CATALOG_PARSERS | PARSERS):
        # The catalog judges the Services and slices, in its own words.
        (catalog if change.key[:2] in CATALOG_PARSERS else inventory).accept([change])
    entries = catalog.flush().entries
    findings.refuse([*catalog.faults(), *inventory.faults()])
    places = {change.key: change.place for change in changes}
    findings.objects.update(places.items())
    for view in catalog.views():
        for notice in view.notices:
            line = f"{places[view.key]}: {view.key}: {notice.message}"
            if notice.reason in wrong:
                findings.refuse([line])
            elif warn and notice.reason not in _NOT_NEWS:
                findings.warn(line)
    if config and warn:
        for claim in (entry for entry in entries.values() if isinstance(entry, Claim)):
            for notice in claims.notices({config.cluster: claim}, config.cluster, config.clusters):
                findings.warn(f"{places[claim.owner]}: {claim.owner}: {notice.message}")
