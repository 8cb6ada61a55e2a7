"""The gslbdns chart values that a conversion produces, and its notes for the user."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from gslbdns.documents.fields import FieldPath, format_path


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Quote strings that Helm, unlike PyYAML, reads as other types: `y`, `1e3`, `0o7`."""
        ambiguous = text.lower() in ("y", "n") or not text[:1].isalpha()
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if ambiguous else None)


_Dumper.add_representer(str, _Dumper.represent_text)


class Note(NamedTuple):
    key: str
    """The key in k8gb's values that the note is about."""
    text: str


@dataclass
class ChartValues:
    values: dict[str, Any] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def put(self, key: str, value: object) -> None:
        if value not in (None, "", (), [], {}):
            *sections, last = key.split(".")
            section = self.values
            for name in sections:
                section = section.setdefault(name, {})
            section[last] = value

    def note(self, path: FieldPath, text: str) -> None:
        self.notes.append(Note(format_path(path), text))

    def as_yaml(self) -> str:
        return yaml.dump(self.values, Dumper=_Dumper, sort_keys=False)
