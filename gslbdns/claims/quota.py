"""How much of the cluster's report Gslbs may fill. Peers refuse a report that is too large."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.json import encode
from msgspec.structs import replace

from gslbdns.claims import notices
from gslbdns.claims.gslbs import Gslb
from gslbdns.claims.ingresses.interface import HostBinding
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key
from gslbdns.model.report import MAX_FRAME_BYTES

FREE_BYTES = 2048
"""Of each claim, which no limit counts: a neighbour's bulk never touches an ordinary Gslb."""
GSLB_BYTES = 16 * 2**20
NAMESPACE_BYTES = 48 * 2**20
CLUSTER_BYTES = 96 * 2**20
"""With FREE_BYTES for each of MAX_NAMES, this stays below MAX_REPORT_BYTES."""
ROOM = ("room",)
"""The topic of a Gslb that has been cut down."""
_CLAIM_BYTES, _BACKEND_BYTES, _ADDRESS_BYTES = 520, 128, 42


class Quota:
    def __init__(self) -> None:
        self._sizes: dict[Key, int] = {}
        self._namespaces: Counter[str] = Counter()
        self._total = 0

    def room(self, key: Key) -> int:
        """Never less than it holds, so one Gslb's growth takes nothing from another."""
        free = min(NAMESPACE_BYTES - self._namespaces[key.namespace], CLUSTER_BYTES - self._total)
        return min(GSLB_BYTES, self._sizes.get(key, 0) + free)

    def record(self, key: Key, size: int) -> bool:
        """Returns whether room was freed."""
        growth = size - self._sizes.pop(key, 0)
        if size:
            self._sizes[key] = size
        self._total += growth
        self._namespaces[key.namespace] += growth
        if not self._namespaces[key.namespace]:
            del self._namespaces[key.namespace]
        return growth < 0


class Fitted(NamedTuple):
    gslb: Gslb
    bindings: Sequence[HostBinding]
    size: int
    notices: tuple[Notice, ...] = ()


def fit(gslb: Gslb, bindings: Sequence[HostBinding], room: int, served: Collection[str]) -> Fitted:
    """Each claim repeats the settings. The bulkiest go first, then hosts that are not `served`."""
    if (size := size_of(gslb, bindings)) <= room:
        return Fitted(gslb, bindings, size)
    found = []
    if (lean := replace(gslb.policy, probe=None, regions=())) != gslb.policy:
        found.append(notices.too_large(len(bindings)))
        gslb = replace(gslb, policy=lean, policy_salvaged=True)
    shared, size, kept, first = _shared_size(gslb), 0, set(), set(served)
    for each in sorted(bindings, key=lambda each: each.host not in first):
        if (grown := size + _size(each, shared)) <= room:
            size = grown
            kept.add(each.host)
    if left_out := [each.host for each in bindings if each.host not in kept]:
        found.insert(0, notices.no_room(left_out))
    return Fitted(gslb, [each for each in bindings if each.host in kept], size, tuple(found))


def size_of(gslb: Gslb, bindings: Sequence[HostBinding]) -> int:
    shared = _shared_size(gslb)
    return sum(_size(each, shared) for each in bindings)


def _shared_size(gslb: Gslb) -> int:
    return _CLAIM_BYTES + len(encode((gslb.policy, gslb.exposure.targets)))


def _size(binding: HostBinding, shared: int) -> int:
    places = len(binding.balancer.addresses) + 4 * len(binding.balancer.hostnames)
    own = len(binding.backends) * _BACKEND_BYTES + places * _ADDRESS_BYTES
    own += sum(len(name) + len('"",') for name in binding.balancer.hostnames)
    own += len(binding.liveness_probe.path) if binding.liveness_probe else 0
    if shared + own > MAX_FRAME_BYTES // 2:  # A claim travels whole, so no room would do.
        return GSLB_BYTES + 1
    return max(0, shared + own - FREE_BYTES)
