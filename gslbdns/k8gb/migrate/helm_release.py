"""Reads and edits Helm's stored release, from which `helm uninstall` learns what to delete."""

import base64
import gzip
import json
import re
import zlib
from collections.abc import Collection
from typing import Any

import yaml

POLICY, KEEP = "helm.sh/resource-policy", "keep"
_SEPARATOR = re.compile(r"^(---[^\n]*\n)", re.MULTILINE)
_COMMENTS = re.compile(r"(?:\s*#[^\n]*\n)*")


def decode(text: str) -> dict[str, Any]:
    """Decode a release from base64 of gzipped JSON. Raises ValueError."""
    data = base64.b64decode(text, validate=True)
    try:
        release = json.loads(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(str(error)) from None
    if not isinstance(release, dict) or not isinstance(release.get("manifest", ""), str):
        raise ValueError("it has no manifest")
    return release


def encode(release: dict[str, Any]) -> str:
    return base64.b64encode(gzip.compress(json.dumps(release).encode())).decode()


def annotate_keep(manifest: str, crds: Collection[str]) -> tuple[str, list[str]]:
    """Annotate `crds` in the manifest to be kept. Returns the manifest, and the CRDs changed.

    Every other document is left byte for byte. Raises ValueError.
    """
    parts, marked = _SEPARATOR.split(manifest), []
    for index, text in enumerate(parts):
        if "CustomResourceDefinition" not in text:
            continue
        try:
            document = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except yaml.YAMLError:
            raise ValueError("its manifest is not YAML") from None
        if not isinstance(document, dict) or document.get("kind") != "CustomResourceDefinition":
            continue
        metadata = document.get("metadata") or {}
        annotations = metadata.get("annotations") or {}
        if metadata.get("name") in crds and annotations.get(POLICY) != KEEP:
            metadata["annotations"] = annotations | {POLICY: KEEP}
            source = match[0] if (match := _COMMENTS.match(text)) else ""
            parts[index] = source + yaml.safe_dump(document, sort_keys=False)
            marked.append(metadata["name"])
    return "".join(parts), marked
