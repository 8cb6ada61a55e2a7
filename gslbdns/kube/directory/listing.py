"""Lists the manifest files under a directory, and reads them."""

# Uses os.path: Path.is_dir raises on a permission error, and a Path for each file slows a rescan.
# ruff: noqa: PTH112, PTH114

import os
import stat
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from gslbdns.aio.file_watcher import Stamp, has_writer, open_to_read, stamp_at, stamp_of
from gslbdns.documents.reader import MAX_FILE_BYTES
from gslbdns.kube.directory.file import FileContent
from gslbdns.model.fault import Fault

_SUFFIXES = (".yaml", ".yml", ".json")
_NOT_MANIFESTS = ("kustomization.yaml", "kustomization.yml")
_HIDDEN = (".", "#", "~")


def is_manifest_name(name: str) -> bool:
    """Skipping dot-files excludes editors' temporary files and a mounted ConfigMap's `..data`."""
    lower = name.lower()
    return lower.endswith(_SUFFIXES) and not (lower.startswith(_HIDDEN) or lower in _NOT_MANIFESTS)


@dataclass(slots=True)
class Listing:
    files: dict[str, Stamp | None] = field(default_factory=dict)
    """Each file's stamp, or None if `stat` fails."""
    folders: set[str] = field(default_factory=set)
    link_folders: set[str] = field(default_factory=set)
    """The folders that hold symlinks or their targets. A change there may affect another path."""
    unreadable: dict[str, Fault] = field(default_factory=dict)


def list_manifests(root: str, known_folders: Container[str] = ()) -> Listing:
    """Raises OSError if `root` cannot be listed. A file with several paths is listed once."""
    listing = Listing()
    if os.path.islink(root):
        listing.link_folders.add(str(Path(root).parent))
    seen: set[str] = set()
    # Symlinks are visited last, so that a file is listed under its real path if possible.
    pending, links = [root], list[str]()
    while pending or links:
        path = pending.pop() if pending else links.pop(0)
        real = os.path.realpath(path)
        if real in seen:
            continue
        if path == root or os.path.isdir(path):
            seen.add(real)
            try:
                _list_folder(path, real, listing, seen, pending, links)
            except OSError as error:
                if path == root:
                    raise
                listing.unreadable[path] = unreadable(path, error)
        elif is_manifest_name(Path(path).name):
            seen.add(real)
            listing.files[path] = stamp_at(path)
            listing.link_folders.add(str(Path(real).parent))
        elif path in known_folders and os.path.islink(path):
            listing.unreadable[path] = Fault(path, "the link leads nowhere", "mend or remove it")
    return listing


def _list_folder(
    folder: str, real: str, listing: Listing, seen: set[str], pending: list[str], links: list[str]
) -> None:
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    listing.folders.add(folder)
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "lost+found":
            continue
        if entry.is_symlink():
            listing.link_folders.add(folder)
            # A symlink to an ancestor would pull in the root's siblings.
            if not Path(real).is_relative_to(os.path.realpath(entry.path)):
                links.append(entry.path)
        elif entry.is_dir():
            pending.append(entry.path)
        elif is_manifest_name(entry.name) and f"{real}/{entry.name}" not in seen:
            seen.add(f"{real}/{entry.name}")
            listing.files[entry.path] = stamp_at(entry.path)


def read_file(path: str) -> FileContent:
    """Raises OSError. Reads one byte past the size limit, so that the parser rejects the file."""
    with open_to_read(path) as file:
        before = os.fstat(file.fileno())
        if not stat.S_ISREG(before.st_mode):
            raise OSError(0, "not a regular file")
        data = file.read(min(before.st_size, MAX_FILE_BYTES) + 1)
        writer = has_writer(file.fileno())
        changed = stamp_of(os.fstat(file.fileno())) != stamp_of(before)
    return FileContent(data, stamp_of(before), changed or writer)


def unreadable(path: str, error: OSError) -> Fault:
    return Fault(path, f"cannot be read ({error.strerror})", "check its path and permissions")
