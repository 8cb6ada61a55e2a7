"""What must hold for any update: it needs a right signature, and stays within the key's hosts.

An input is three bytes that say what to change after signing, and then a packet with no signature.
"""

import hmac
import re
import struct
import time

import dns.flags
import dns.message

from gslbdns.acme.tokens import Tokens
from gslbdns.acme.updates import RefusedUpdateError, ScopedKey, Update
from gslbdns.config.schema import ZoneConfig
from gslbdns.dns.node_lookup import NodeLookup
from gslbdns.dns.query import is_for_updates
from gslbdns.fleet.codec import decode_entry, encode
from tests.acme.signing import KEY, SHOP, message
from tests.fleet import frames
from tests.lab.virtual import WALL, ZONE, config_for

KEYS = {KEY.name: ScopedKey(KEY, (SHOP, f"*.apps.{ZONE}"))}
COVERED = re.compile(rf"_acme-challenge\.(shop|([^.]+\.)*apps)\.{re.escape(ZONE)}")
CONFIG = config_for("eu", ["eu"], zones=(ZoneConfig(ZONE), ZoneConfig("example.org")))
_VIEW = frames.check([]).view
_PACKETS = [
    message(add=["one", "two"], remove=["old"], key=None),
    message(add=["t"], name=f"_acme-challenge.a.apps.{ZONE}", key=None),
    message(add=["t"], name=f"_acme-challenge.bank.{ZONE}", key=None),
    message(add=["t"], name="_acme-challenge.shop.example.org", zone="example.org", key=None),
    message(add=["t"], name=SHOP, key=None),
    dns.message.make_query(SHOP, "SOA", use_edns=0),
]
SEEDS = [b"\0\x30\x01" + b"id" + packet.to_wire()[2:] for packet in _PACKETS]


def signed(packet, secret):
    """RFC 8945, 4.3, by hand, since dnspython signs only what it can write itself."""
    name, algorithm = KEY.name.to_wire() + b"\0\xff\0\0\0\0", KEY.algorithm.to_wire()
    timers, no_error = int(time.time()).to_bytes(6) + (300).to_bytes(2), bytes(4)
    mac = hmac.digest(secret, packet + name + algorithm + timers + no_error, "sha256")
    data = algorithm + timers + len(mac).to_bytes(2) + mac + packet[:2] + no_error
    record = KEY.name.to_wire() + struct.pack("!HHIH", 250, 255, 0, len(data)) + data
    additional = (int.from_bytes(packet[10:12]) + 1) % 65536
    return packet[:10] + additional.to_bytes(2) + packet[12:] + record


def accepted(packet):
    """The update, or None. Either way, the sender gets a response that says which."""
    if not is_for_updates(packet):
        return None
    try:
        update = Update(packet, KEYS, CONFIG)
    except RefusedUpdateError as refusal:
        assert str(refusal).isprintable()
        update, response = None, refusal.response
    else:
        lookup = NodeLookup(_VIEW.nodes, _VIEW.state)
        response = update.soa_response(lookup) if update.is_query else update.response()
    flags = int.from_bytes(response[2:4])
    assert response[:2] == packet[:2] and flags & dns.flags.QR and KEY.secret not in response
    assert update or flags & 15
    return update


def check(data):
    """Returns the signed update, if it is accepted."""
    packet = data[3:]
    if len(packet) < 12:
        return None
    assert not accepted(packet) and not accepted(signed(packet, b"another secret"))

    update = accepted(good := signed(packet, KEY.secret))
    if update:
        assert all(COVERED.fullmatch(change.name) for change in update.changes)
        for token in Tokens().versions_for(update.changes, "acme", update.signature, WALL, 60):
            assert decode_entry(encode(token)) == token, "the other replicas would drop it"

    # The signature leaves out the id, and the case of its own names. Nothing else may change.
    changed, at = bytearray(good), int.from_bytes(data[:2]) % len(good)
    changed[at] ^= data[2] or 1
    if other := accepted(bytes(changed)):
        assert not 2 <= at < len(packet) and update and other.changes == update.changes
    return update
