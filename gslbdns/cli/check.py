"""`gslbdns check`: validates files offline, with the parsers that `serve` uses."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click

from gslbdns.claims.catalog import Catalog
from gslbdns.claims.notices import MissingObject
from gslbdns.claims.parsers import CATALOG_PARSERS
from gslbdns.cli.config_files import Form, NamedFile, config_of, form_of
from gslbdns.cli.output import say
from gslbdns.cli.values import values_option
from gslbdns.config.reader import MAX_CONFIG_BYTES
from gslbdns.config.schema import Config, KubernetesConfig
from gslbdns.documents.reader import MAX_FILE_BYTES
from gslbdns.fleet.transport.credentials import CredentialsFolder
from gslbdns.kube.directory import read_directory, read_manifests
from gslbdns.kube.directory.listing import list_manifests, read_file, unreadable
from gslbdns.kube.kinds import INGRESS_KINDS, KINDS, NAMESPACE
from gslbdns.kube.objects.parsing import parse_changes
from gslbdns.model.entries import Claim
from gslbdns.model.fault import Fault, FaultError, Notice
from gslbdns.model.objects import Change, GroupKind, Key
from gslbdns.model.text import counted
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
_HOST_CONFLICT = "HostClaimedElsewhere"
_ERROR_REASONS = frozenset(
    {
        _HOST_CONFLICT,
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
"""Notices that a live cluster's other objects could not resolve. All others are warnings."""
_IGNORED_REASONS = ("InvalidSpec", "HostnameUnresolved")
"""InvalidSpec repeats a fault, and `check` resolves no hostnames."""


@dataclass
class Findings:
    shared_values: list[NamedFile]
    configs: dict[Path, Config | None] = field(default_factory=dict)
    objects: set[tuple[Key, str]] = field(default_factory=set)
    errors: dict[str, None] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def add_errors(self, faults: Iterable[Fault | str]) -> None:
        self.errors |= dict.fromkeys(map(str, faults))

    def warn(self, warning: Fault | str) -> None:
        self.warnings[str(warning)] = None


@click.command("check")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@values_option
@click.option("--strict", is_flag=True, help="Exit with 1 on a warning too.")
def command(paths: tuple[Path, ...], values: list[NamedFile], strict: bool) -> None:
    """Validate config files, the chart's values and manifests.

    Each of PATHS is a file, a directory, or - for standard input. A config file brings in the
    manifests that it names. The exit status is 1 on an error, and 0 on warnings alone.
    """
    findings = _check(paths, values)
    for level, lines in (("warning", findings.warnings), ("error", findings.errors)):
        for line in lines:
            say(f"{level}: {line}", err=True)
    counts = {
        "config file": len(findings.configs),
        "object": len(findings.objects),
        "error": len(findings.errors),
        "warning": len(findings.warnings),
    }
    summary = ", ".join(counted(count, noun) for noun, count in counts.items())
    say(f"checked {summary}")
    sys.exit(1 if findings.errors or (strict and findings.warnings) else 0)


def _check(paths: Sequence[Path], values: list[NamedFile]) -> Findings:
    findings = Findings(values)
    files, directories = _find_configs(dict.fromkeys(paths), findings)
    if values and not findings.configs:
        *findings.shared_values, (place, data) = values
        _read_config(data, Path(place), "values", findings)
    sources = [
        source
        for config in findings.configs.values()
        if config and (source := _check_named_files(config, findings))
    ]
    inputs = [_read_objects(data, place, findings) for place, data in files.items()]
    inputs += (read_directory(directory, _KINDS, skip=sources) for directory in directories)

    config = next(iter(findings.configs.values())) if len(findings.configs) == 1 else None
    for changes, faults in inputs:
        findings.add_errors(faults)
        if len(inputs) > 1:
            _check_objects(changes, config, findings, _ERROR_REASONS, warn=False)
    # Merge the inputs to resolve references between them. They may also be alternatives, so a
    # host conflict between two inputs is only a warning.
    merged = {change.key: change for changes, _ in inputs for change in changes}
    error_reasons = _ERROR_REASONS - {_HOST_CONFLICT} if len(inputs) > 1 else _ERROR_REASONS
    _check_objects(list(merged.values()), config, findings, error_reasons)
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
                        _read_if_config(read_file(name).data, Path(name), findings)
            else:
                with click.open_file(str(path), "rb") as file:
                    data = file.read(MAX_FILE_BYTES + 1)
                if _read_if_config(data, path, findings) in (None, "release"):
                    files[str(path)] = data
        except OSError as error:
            findings.add_errors([unreadable(str(error.filename or path), error)])
    return files, directories


def _read_objects(data: bytes, place: str, findings: Findings) -> tuple[list[Change], list[Fault]]:
    changes, faults = read_manifests(data, place, _KINDS)
    if not (changes or faults or Path(place) in findings.configs):
        findings.warn(Fault(place, "it holds no config and no object", "check what wrote it"))
    return changes, faults


def _read_if_config(data: bytes, path: Path, findings: Findings) -> Form | None:
    if path.resolve() in (Path(name).resolve() for name, _ in findings.shared_values):
        return "values"
    if form := form_of(data, str(path)):
        _read_config(data, path, form, findings)
    return form


def _read_config(data: bytes, path: Path, form: Form, findings: Findings) -> None:
    findings.configs[path] = None
    try:
        findings.configs[path], warnings = config_of(data, path, form, findings.shared_values)
    except FaultError as error:
        findings.add_errors(error.faults)
        return
    for warning in warnings:
        findings.warn(warning)


def _check_named_files(config: Config, findings: Findings) -> Path | None:
    """Check the files that a config names. Return its source directory."""
    in_pod = config.source.kubernetes == KubernetesConfig()
    if config.fleet:
        folder = Path(config.fleet.credentials)
        try:
            if folder.exists():
                findings.add_errors(CredentialsFolder(folder, config.cluster).faults())
            elif not in_pod:
                findings.warn(Fault(str(folder), "no credentials yet", "run `gslbdns fleet init`"))
        except FaultError as error:
            findings.add_errors(error.faults)
    for named in (config.geoip and config.geoip.database, config.dns.cookie_secret_file):
        if named and not (in_pod or Path(named).is_file()):
            findings.warn(Fault(named, "there is no such file here", "serve will need it"))
    if not config.source.directory:
        return None
    source = Path(config.source.directory)
    changes, faults = read_directory(source, _KINDS)
    findings.add_errors(faults)
    _check_objects(changes, config, findings, _ERROR_REASONS, is_source=True)
    return source


def _check_objects(
    changes: Sequence[Change],
    config: Config | None,
    findings: Findings,
    error_reasons: frozenset[str],
    *,
    warn: bool = True,
    is_source: bool = False,
) -> None:
    """`is_source`: a replica reads just these objects, so no cluster adds to them."""
    catalog, inventory = Catalog(config), Inventory()
    for change in parse_changes(changes, CATALOG_PARSERS | PARSERS):
        # Both read Services and EndpointSlices. Only the catalog gets them, so faults print once.
        (catalog if change.key.group_kind in CATALOG_PARSERS else inventory).accept([change])
    entries = catalog.flush().entries
    findings.add_errors([*catalog.faults(), *inventory.faults()])
    places = {change.key: change.place for change in changes}
    findings.objects.update(places.items())
    scopes = {(key.group_kind, key.namespace) for key in places}
    for view in catalog.views():
        for notice in view.notices:
            line = f"{places[view.key]}: {view.key}: {notice.message}"
            if notice.reason in error_reasons:
                findings.add_errors([line])
            elif notice.reason in _IGNORED_REASONS or not warn:
                continue
            elif is_source or not _is_left_to_cluster(notice, scopes):
                findings.warn(line)
    configs = [config] if config else [*filter(None, findings.configs.values())]
    for claim in (entry for entry in entries.values() if isinstance(entry, Claim)):
        for message in _claim_warnings(claim, configs) if configs and warn else ():
            findings.warn(f"{places[claim.owner]}: {claim.owner}: {message}")


def _claim_warnings(claim: Claim, configs: Sequence[Config]) -> Iterator[str]:
    """With several configs, the claim may be meant for any of them."""
    tag, tags = configs[0].cluster, {tag for each in configs for tag in each.clusters}
    yield from (notice.message for notice in claims.notices({tag: claim}, tag, sorted(tags)))
    if not any(each.zone_of(claim.host) for each in configs):
        yield f"{claim.host} lies outside the zones of every config; correct it, or add its zone"


def _is_left_to_cluster(notice: Notice, scopes: set[tuple[GroupKind, str]]) -> bool:
    """A Gslb's ingress belongs with it. Any other missing object looks misspelt only if the files
    have others of its kind and namespace."""
    if isinstance(notice, MissingObject):
        is_ingress = notice.reason == "ReferenceNotFound" and notice.key.kind in INGRESS_KINDS
        return not is_ingress and (notice.key.group_kind, notice.key.namespace) not in scopes
    return notice.reason == "NoAddress"
