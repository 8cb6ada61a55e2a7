"""Reads each cluster's settings and objects, from files or from its API."""

import asyncio
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from http import HTTPStatus
from pathlib import Path

from msgspec.structs import replace

from gslbdns.cli.config_files import NamedFile, config_of, form_of
from gslbdns.config.schema import Config, KubernetesConfig
from gslbdns.documents.fields import quote
from gslbdns.documents.reader import MAX_FILE_BYTES
from gslbdns.k8gb.zone_delegations import ZONE_DELEGATION
from gslbdns.kube.directory import read_directory, read_manifests
from gslbdns.kube.directory.listing import unreadable
from gslbdns.kube.kinds import KINDS
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import canonical_tag
from gslbdns.model.objects import Change, Key

_KINDS = (*KINDS, ZONE_DELEGATION)

Objects = dict[Key, Change]


@dataclass
class ClusterSource:
    config: Config | None = None
    objects: Objects | None = None
    observed: bool = False
    """The objects are the ones that a real replica reads, so nothing is assumed for them."""


Sources = dict[str, ClusterSource]
"""By the cluster's tag."""


class SourceReader:
    """`namespace` replaces the namespace `default` in the objects that are read."""

    def __init__(self, namespace: str | None, values: Sequence[NamedFile]) -> None:
        self._namespace = namespace
        # Standard input cannot be read twice.
        self._read = cache(partial(_read_path, shared_values=values))

    def sources(self, arguments: Iterable[str]) -> Sources:
        """If two of a cluster's paths hold the same object, the later path wins."""
        sources: Sources = {}
        faults: list[Fault] = []
        for argument in arguments:
            try:
                self._add(*_tagged_path(argument), sources)
            except FaultError as error:
                faults += error.faults
        if faults:
            raise FaultError(dict.fromkeys(faults))
        return sources

    def _add(self, tags: tuple[str, ...], path: str, sources: Sources) -> None:
        content = self._read(path)
        if isinstance(content, Config):
            source = sources.setdefault(content.cluster, ClusterSource())
            if tags not in ((), (content.cluster,)) or source.config not in (None, content):
                problem = f"this is a config for the cluster {quote(content.cluster)}"
                raise FaultError(Fault(path, problem, "give each cluster one of its own"))
            source.config = content
        elif not tags:
            remedy = f"say whose manifests these are, as in eu={path}"
            raise FaultError(Fault(path, "this is no config file", remedy))
        else:
            objects = {each.key: each for each in map(self._namespaced, content.values())}
            for tag in tags:
                source = sources.setdefault(tag, ClusterSource())
                source.objects = (source.objects or {}) | objects

    def _namespaced(self, change: Change) -> Change:
        key, obj, place = change
        if not (self._namespace and obj and key.namespace == "default"):
            return change
        metadata = obj["metadata"] | {"namespace": self._namespace}
        return Change(replace(key, namespace=self._namespace), obj | {"metadata": metadata}, place)


def _tagged_path(text: str) -> tuple[tuple[str, ...], str]:
    """Parse `PATH`, `TAG=PATH` or `TAG,TAG=PATH`."""
    tags, equals, path = text.partition("=")
    if not equals or "/" in tags:
        return (), text
    try:
        if not path:
            raise ValueError("nothing follows the =")
        return tuple(map(canonical_tag, tags.split(","))), path
    except ValueError as error:
        raise FaultError(Fault(text, str(error), "write it like eu=clusters/eu")) from None


def read_bytes(path: str, *, stdin: bool = False) -> bytes:
    """Reads one byte past the size limit, so that the parser rejects a file that is too large."""
    try:
        with nullcontext(sys.stdin.buffer) if stdin else Path(path).open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FaultError(unreadable(path, error)) from None


def _read_path(where: str, shared_values: Sequence[NamedFile]) -> Config | Objects:
    path = Path(where)
    if where != "-" and path.is_dir():
        return _objects_or_raise(*read_directory(path, _KINDS))
    data = read_bytes(where, stdin=where == "-")
    if form := form_of(data, where):
        config, warnings = config_of(data, path, form, shared_values)
        if warnings:
            raise FaultError(warnings)  # A prediction from part of the values would mislead.
        return config
    # The empty output of a failed `helm template` must not pass as a harmless change.
    if not (objects := _objects_or_raise(*read_manifests(data, where, _KINDS))):
        raise FaultError(Fault(where, "it holds no object", "check what was to write it"))
    return objects


def _objects_or_raise(changes: Sequence[Change], faults: Sequence[Fault]) -> Objects:
    """Raises FaultError for any fault, because a prediction from partial input would mislead."""
    if faults:
        raise FaultError(faults)
    return {change.key: change for change in changes}


def with_own_directory(source: ClusterSource) -> ClusterSource:
    if source.objects is None and source.config and source.config.source.directory:
        objects = _objects_or_raise(*read_directory(Path(source.config.source.directory), _KINDS))
        return ClusterSource(source.config, objects, observed=True)
    return source


def complete_sources(sources: Sources, contexts: Iterable[str], kubeconfig: str | None) -> Sources:
    """Add the objects of each `--context`, and of each config's own `source`."""
    logins: dict[str, KubernetesConfig] = {}
    for text in contexts:
        tag, context = _tagged_context(text)
        if tag in logins or sources.get(tag, ClusterSource()).objects is not None:
            remedy = f"give it one, and lay files over it with --apply {tag}=PATH"
            raise FaultError(Fault(text, f"{tag} has two sources of objects", remedy))
        logins[tag] = KubernetesConfig(kubeconfig, context)
    found = {tag: with_own_directory(each) for tag, each in sources.items() if tag not in logins}
    for tag, source in found.items():
        if source.objects is None and source.config:
            login = source.config.source.kubernetes or KubernetesConfig()
            # `kubernetes: {}` means the pod's own cluster, which the current context may not be.
            if not (login.kubeconfig or login.context):
                problem = "its config names no directory, kubeconfig or context"
                raise FaultError(Fault(tag, problem, f"add {tag}=PATH or --context {tag}=NAME"))
            logins[tag] = KubernetesConfig(login.kubeconfig or kubeconfig, login.context)
    for tag, objects in (asyncio.run(_read_live(logins)) if logins else {}).items():
        found[tag] = ClusterSource(sources.get(tag, ClusterSource()).config, objects, observed=True)
    return dict(sorted(found.items()))


def _tagged_context(text: str) -> tuple[str, str]:
    tag, equals, context = text.partition("=")
    try:
        if equals and not context:
            raise ValueError("nothing follows the =")
        return canonical_tag(tag), context or text
    except ValueError as error:
        remedy = "give the cluster's tag and its context, as in eu=NAME"
        raise FaultError(Fault(f"--context {text}", str(error), remedy)) from None


async def _read_live(logins: dict[str, KubernetesConfig]) -> dict[str, Objects]:
    from gslbdns.kube.api.codec import key_of
    from gslbdns.kube.api.store import KubernetesStore, NotInstalledError

    faults: list[Fault] = []

    async def read(tag: str) -> Objects:
        objects: Objects = {}
        store = KubernetesStore(logins[tag])
        try:
            for kind in _KINDS:
                try:
                    listed = await store.list(kind)
                except StoreError as error:
                    is_optional = kind.dispensable and error.status == HTTPStatus.FORBIDDEN
                    if is_optional or isinstance(error, NotInstalledError):
                        continue
                    raise
                objects |= {(key := key_of(obj, kind)): Change(key, obj) for obj in listed}
        except StoreError as error:
            faults.append(replace(error.fault, place=f"cluster {tag}: {error.fault.place}"))
        finally:
            await store.close()
        return objects

    found = dict(zip(logins, await asyncio.gather(*map(read, logins)), strict=True))
    if faults:
        raise FaultError(faults)
    return found
