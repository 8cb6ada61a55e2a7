"""Keeps the fences and `exclusive` of a strategy that has a mistake, so the mistake lifts none.

Salvaging drops what it cannot read, and that may be a fence or a part of one. So a key that is
spelt like a restriction, anywhere in the strategy or beside it, counts as one.
"""

from collections.abc import Iterator
from difflib import get_close_matches

from msgspec.structs import replace

from gslbdns.claims.salvage import attempt
from gslbdns.model.policy import CLOSED_FENCE, Fence, Policy
from gslbdns.policy.steps.place import RegionSpec, fence_of

_RESTRICTIONS = ("strict", "unlistedsites", "exclusive")
_TAG_KEYED = ("weight", "locations")
_NOT_STEERING = ("ingress", "resourceRef", "probe", "targets", "views")
_MAX_DEPTH = 4


def with_salvaged_restrictions(policy: Policy, spec: object) -> Policy:
    """Add the restrictions of the invalid `spec` to `policy`, which was salvaged from it.

    A salvaged fence for every client is safe to keep: dropping an invalid site only narrows it.
    """
    given = (
        {k: v for k, v in spec.items() if k not in _NOT_STEERING} if isinstance(spec, dict) else {}
    )
    fences: list[Fence] = [fence for fence in policy.fences if fence.binds_everyone]
    exclusive, has_unlisted = policy.exclusive, bool(fences)
    for name, parent in _restrictions(given, _MAX_DEPTH):
        if name == "exclusive":
            exclusive = exclusive or "Manual"
        elif name == "strict":
            region = attempt(parent, RegionSpec, strict=True)
            fences += [CLOSED_FENCE] if region is None else [fence_of(region)] * region.strict
        elif not has_unlisted:
            fences.append(CLOSED_FENCE)
    return replace(policy, fences=tuple(dict.fromkeys(fences)), exclusive=exclusive)


def tightened(last: Policy, salvaged: Policy) -> Policy:
    """The last good policy, with the readable fences that a mistaken edit adds.

    An exclusive host falls back to manual promotion if that is what the edit was salvaged as.
    """
    had_unlisted = any(fence.binds_everyone for fence in last.fences)
    new = (f for f in salvaged.fences if f.sites and not (had_unlisted and f.binds_everyone))
    exclusive = "Manual" if last.exclusive and salvaged.exclusive == "Manual" else last.exclusive
    return replace(last, fences=tuple(dict.fromkeys((*last.fences, *new))), exclusive=exclusive)


def _restrictions(value: object, depth: int) -> Iterator[tuple[str, object]]:
    """Each restriction that a key resembles and does not switch off, and the key's mapping."""
    if depth and isinstance(value, list):
        for item in value:
            yield from _restrictions(item, depth - 1)
    elif depth and isinstance(value, dict):
        for key, member in value.items():
            if member is not False and member not in (None, "Allowed"):
                word = str(key)[:40].lower()
                near = get_close_matches(word, _RESTRICTIONS, n=1, cutoff=0.76)
                yield from ((name, value) for name in near if name[0] == word[0])
            if key not in _TAG_KEYED:
                yield from _restrictions(member, depth - 1)
