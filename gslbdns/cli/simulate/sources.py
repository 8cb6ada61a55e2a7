"""Reads each cluster's settings and objects, from files or from its API."""

import asyncio
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from gslbdns.config.reader import MAX_CONFIG_BYTES, parse_config
from gslbdns.config.schema import Config, KubernetesConfig
from gslbdns.controller.kinds import ZONE_DELEGATION
from gslbdns.documents.fields import quote
from gslbdns.documents.reader import MAX_FILE_BYTES, read_documents
from gslbdns.kube.directory import read_directory, read_manifests
from gslbdns.kube.directory.listing import unreadable
from gslbdns.kube.directory.parsing import is_config
from gslbdns.kube.kinds import KINDS
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import canonical_tag
from gslbdns.model.objects import Change, Key

_KINDS = (*KINDS, ZONE_DELEGATION)

Objects = dict[Key, Change]


@dataclass
class Source:
    """One cluster, or a change to it."""

    config: Config | None = None
    objects: Objects | None = None
    observed: bool = False
    """The objects are what a replica reads, so what they lack is really missing."""


class Given(NamedTuple):
    """An argument: `PATH`, `TAG=PATH` or `TAG,TAG=PATH`."""

    tags: tuple[str, ...]
    where: str

    @classmethod
    def parse(cls, text: str) -> "Given":
        tags, equals, where = text.partition("=")
        if not equals or "/" in tags:
            return cls((), text)
        try:
            if not where:
                raise ValueError("nothing follows the =")
            return cls(tuple(map(canonical_tag, tags.split(","))), where)
        except ValueError as error:
            raise FaultError(Fault(text, str(error), "write it like eu=clusters/eu")) from None


@dataclass
class Files:
    """Reads each path once: standard input cannot be read twice."""

    namespace: str | None = None
    """For the objects that would be in `default`."""
    _read: dict[str, Config | Objects] = field(default_factory=dict)

    def sources(self, arguments: Iterable[str]) -> dict[str, Source]:
        """Of two paths for one cluster that hold one object, the later counts."""
        sources: dict[str, Source] = {}
        faults: list[Fault] = []
        for argument in arguments:
            try:
                self._add(Given.parse(argument), sources)
            except FaultError as error:
                faults += error.faults
        if faults:
            raise FaultError(dict.fromkeys(faults))
        return sources

    def _add(self, given: Given, sources: dict[str, Source]) -> None:
        if given.where not in self._read:
            self._read[given.where] = read_path(given.where)
        content = self._read[given.where]
        if isinstance(content, Config):
            source = sources.setdefault(content.cluster, Source())
            if given.tags not in ((), (content.cluster,)) or source.config not in (None, content):
                problem = f"this is a config for the cluster {quote(content.cluster)}"
                raise FaultError(Fault(given.where, problem, "give each cluster one of its own"))
            source.config = content
        elif not given.tags:
            remedy = f"say whose manifests these are, as in eu={given.where}"
            raise FaultError(Fault(given.where, "this is no config file", remedy))
        else:
            objects = {each.key: each for each in map(self._placed, content.values())}
            for tag in given.tags:
                source = sources.setdefault(tag, Source())
                source.objects = (source.objects or {}) | objects

    def _placed(self, change: Change) -> Change:
        key, obj, place = change
        if not (self.namespace and obj and key.namespace == "default"):
            return change
        metadata = obj["metadata"] | {"namespace": self.namespace}
        return Change(key._replace(namespace=self.namespace), obj | {"metadata": metadata}, place)


def read_path(where: str) -> Config | Objects:
    path = Path(where)
    if where != "-" and path.is_dir():
        return _directory(path)
    try:
        if where == "-":
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FaultError(unreadable(where, error)) from None
    may_be_config = len(data) <= MAX_CONFIG_BYTES and data.count(b"apiVersion") < 2
    if may_be_config and any(is_config(each.value) for each in read_documents(data, where)):
        return parse_config(data, path)
    # What a failed `helm template` leaves must not pass as a change that alters nothing.
    if not (objects := _whole(*read_manifests(data, where, _KINDS))):
        raise FaultError(Fault(where, "it holds no object", "check what was to write it"))
    return objects


def _directory(path: Path) -> Objects:
    return _whole(*read_directory(path, _KINDS))


def _whole(changes: Sequence[Change], faults: Sequence[Fault]) -> Objects:
    """A prediction from half of the objects would mislead."""
    if faults:
        raise FaultError(faults)
    return {change.key: change for change in changes}


def with_own_directory(source: Source) -> Source:
    """Where no manifests were given, those that the config names."""
    if source.objects is None and source.config and source.config.source.directory:
        return Source(source.config, _directory(Path(source.config.source.directory)), True)
    return source


def complete(
    sources: dict[str, Source], contexts: Iterable[str], kubeconfig: str | None
) -> dict[str, Source]:
    """Add the live clusters, and what configs name as their source."""
    logins: dict[str, KubernetesConfig] = {}
    for text in contexts:
        tag, context = _tagged_context(text)
        if tag in logins or sources.get(tag, Source()).objects is not None:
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
        found[tag] = replace(sources.get(tag, Source()), objects=objects, observed=True)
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
                except NotInstalledError:
                    continue
                objects |= {(key := key_of(obj, kind)): Change(key, obj) for obj in listed}
        except StoreError as error:
            faults.append(
                msgspec.structs.replace(error.fault, place=f"cluster {tag}: {error.fault.place}")
            )
        finally:
            await store.close()
        return objects

    found = dict(zip(logins, await asyncio.gather(*map(read, logins)), strict=True))
    if faults:
        raise FaultError(faults)
    return found
