"""Gathers a replica's state into one archive. The slow part runs off the event loop."""

import asyncio
import io
import tarfile
import time
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from gslbdns.kube.store import StoreError
from gslbdns.model.objects import Kind, Object
from gslbdns.web.bundle.redaction import clean_object, clean_text, clean_value
from gslbdns.web.context import WebContext
from gslbdns.web.host_metrics import render_metrics
from gslbdns.web.listing import ledger

LIST_SECONDS = 30.0


async def support_bundle(replica: WebContext) -> bytes:
    files = await _state(replica)
    missing: list[str] = []
    for kind in _kinds(replica):
        try:
            async with asyncio.timeout(LIST_SECONDS):
                objects = await replica.store.list(kind)
        except (StoreError, TimeoutError) as error:
            status = error.status if isinstance(error, StoreError) else 0
            if status != 404:
                missing.append(f"{kind.plural}: {str(error) or 'the source does not answer'}")
            if not status:
                missing.append("The source is out of reach, so no more kinds were asked for.")
                break
        else:
            if objects:
                name = f"{kind.plural}.{kind.group}".rstrip(".")
                files[f"objects/{name}.json"] = await asyncio.to_thread(_objects, objects)
    if missing:
        files["missing.txt"] = _lines(missing)
    return await asyncio.to_thread(_pack, f"gslbdns-{replica.config.cluster}", files)


async def _state(replica: WebContext) -> dict[str, bytes]:
    view, info = replica.engine.view, replica.info()
    # Frozen values, taken in one moment. Decoded entries only: a relayed one may hold anything.
    documents = {"config": replica.config, "info": info, "drains": ledger(view)}
    lists: dict[str, Sequence[object]] = {
        "decisions": list(view.decisions.values()),
        "peers": info.peers,
        "imports": list(replica.imports()),
        "changes": list(replica.journal.recent),
        **{
            f"reports/{tag}": list(view.cluster(tag).entries.values())
            for tag in replica.config.clusters
        },
    }
    lines, metrics = list(replica.log_lines), []
    for part in render_metrics(replica):
        metrics.append(part)
        await asyncio.sleep(0)

    def render() -> dict[str, bytes]:
        return {
            **{f"{name}.json": _pretty(each) for name, each in documents.items()},
            **{f"{name}.json": _array(map(_plain, each)) for name, each in lists.items()},
            "metrics.txt": b"".join(metrics),
            "logs.txt": _lines(lines),
        }

    return await asyncio.to_thread(render)


def _kinds(replica: WebContext) -> Iterator[Kind]:
    """Each that is watched, once. A ConfigMap is a declared resolver's config."""
    seen = {("", "ConfigMap")}
    for kind in replica.kinds:
        if kind.group_kind not in seen:
            seen.add(kind.group_kind)
            yield kind


def _plain(value: object) -> object:
    return clean_value(msgspec.to_builtins(value))


def _pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_plain(value))) + b"\n"


def _array(items: Iterable[object]) -> bytes:
    """An item on each line, for grep."""
    return b"[\n%b\n]\n" % b",\n".join(map(msgspec.json.encode, items))


def _objects(objects: Sequence[Object]) -> bytes:
    return _array(map(clean_object, objects))


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{clean_text(line)}\n" for line in lines).encode(errors="backslashreplace")


def _pack(folder: str, files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=3) as archive:
        for name, data in sorted(files.items()):
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mtime = len(data), int(time.time())
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()
