"""Applies a Kind's namespace and label selector, as the API server would."""

import re

from gslbdns.model.objects import Key, Kind, Object

_COMMA_OUTSIDE_SETS = re.compile(r",(?![^(]*\))")
_TERM = re.compile(r"(!?)\s*([\w./-]+)\s*(?:(!=|==?|in\b|notin\b)\s*\(?([^)]*)\)?)?")


def selects(kind: Kind, key: Key, obj: Object) -> bool:
    if (kind.group, kind.name) != key[:2] or kind.namespace not in ("", key.namespace):
        return False
    if not kind.label_selector:
        return True
    labels = obj["metadata"].get("labels")
    terms = _COMMA_OUTSIDE_SETS.split(kind.label_selector)
    return all(_holds(term, labels if isinstance(labels, dict) else {}) for term in terms)


def _holds(term: str, labels: dict[str, str]) -> bool:
    match = _TERM.fullmatch(term.strip())
    if not match:
        raise ValueError(f"{term!r} is not a term of a label selector")
    negated, label, operator, values = match.groups()
    if not operator:
        return (label in labels) != bool(negated)
    among = labels.get(label) in [value.strip() for value in values.split(",")]
    return among != (operator in ("!=", "notin"))
