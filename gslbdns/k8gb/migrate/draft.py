"""Our chart's values while they are being worked out, and what to tell the user about them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from gslbdns.documents.fields import FieldPath, spell


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Helm takes more words for booleans and numbers than PyYAML does: `y`, `1e3`, `0o7`."""
        doubtful = text.lower() in ("y", "n") or not text[:1].isalpha()
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if doubtful else None)


_Dumper.add_representer(str, _Dumper.represent_text)


class Note(NamedTuple):
    key: str
    """Among k8gb's values."""
    text: str


@dataclass
class Draft:
    values: dict[str, Any] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def put(self, key: str, value: object) -> None:
        """Set a dotted key, unless there is nothing to set."""
        if value not in (None, "", (), [], {}):
            *sections, last = key.split(".")
            section = self.values
            for name in sections:
                section = section.setdefault(name, {})
            section[last] = value

    def note(self, path: FieldPath, text: str) -> None:
        self.notes.append(Note(spell(path), text))

    def as_yaml(self) -> str:
        return yaml.dump(self.values, Dumper=_Dumper, sort_keys=False)
