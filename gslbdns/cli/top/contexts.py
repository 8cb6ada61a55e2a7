"""The contexts that a kubeconfig names."""

import os
from pathlib import Path

from gslbdns.documents.reader import MAX_FILE_BYTES, read_documents
from gslbdns.kube.api.login import find_kubeconfigs
from gslbdns.model.fault import Fault, FaultError


def context_names(kubeconfig: str | None) -> list[str]:
    """The current context, then the others by name. Empty without a kubeconfig, as in a pod."""
    paths = find_kubeconfigs(kubeconfig)
    names: set[str] = set()
    current = ""
    for path in paths:
        for document in read_documents(_read(path), str(path)):
            settings = document.value if isinstance(document.value, dict) else {}
            entries = settings.get("contexts")
            for entry in entries if isinstance(entries, list) else ():
                if isinstance(entry, dict) and entry.get("name"):
                    names.add(str(entry["name"]))
            current = current or str(settings.get("current-context") or "")
    if paths and not names:
        place = os.pathsep.join(map(str, paths))
        raise FaultError(Fault(place, "it has no context", "check it with `kubectl config view`"))
    return sorted(names, key=lambda name: (name != current, name))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        problem = f"cannot read the kubeconfig ({error.strerror})"
        raise FaultError(Fault(str(path), problem, "check its path and permissions")) from None
