"""Packs a replica's state into a tar archive. Encoding and compression run in threads."""

import asyncio
import io
import tarfile
import time
from collections.abc import Iterable, Sequence

import msgspec

from gslbdns.kube.store import StoreError
from gslbdns.web.bundle.redaction import clean_object, clean_text, clean_value
from gslbdns.web.context import WebContext
from gslbdns.web.host_metrics import render_metrics
from gslbdns.web.listing import ledger

LIST_SECONDS = 30.0


async def support_bundle(replica: WebContext) -> bytes:
    files = await _state(replica)
    missing: list[str] = []
    # The watched ConfigMaps are left out: they hold the configs of declared resolvers.
    seen = {("", "ConfigMap")}
    for kind in replica.kinds:
        if kind.group_kind in seen:
            continue
        seen.add(kind.group_kind)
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
                cleaned = map(clean_object, objects)
                files[f"objects/{name}.json"] = await asyncio.to_thread(_array, cleaned)
    if missing:
        files["missing.txt"] = _lines(missing)
    return await asyncio.to_thread(_pack, f"gslbdns-{replica.config.cluster}", files)


async def _state(replica: WebContext) -> dict[str, bytes]:
    view, info = replica.engine.view, replica.info()
    # These frozen values are collected without awaiting, so that they are consistent. Entries
    # that this release only relays are left out, because their secrets cannot be redacted.
    documents = {"config": replica.config, "info": info, "drains": ledger(view)}
    lists: dict[str, Sequence[object]] = {
        "decisions": list(view.decisions.values()),
        "peers": info.peers,
        "imports": list(replica.imports()),
        "changes": list(replica.decision_log.recent),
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


def _plain(value: object) -> object:
    return clean_value(msgspec.to_builtins(value))


def _pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_plain(value))) + b"\n"


def _array(items: Iterable[object]) -> bytes:
    """A JSON array with one item on each line, for grep."""
    return b"[\n%b\n]\n" % b",\n".join(map(msgspec.json.encode, items))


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
