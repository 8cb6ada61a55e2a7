"""Unbound, BIND and Knot Resolver, validating from the root of a signed `dns_world`.

All three cache aggressively (RFC 8198), keep to the TTLs that they are given, and send their
queries from the address that they listen on.
"""

import re

import dns.flags

from tests.lab.dnsworld import BIND, KNOT_RESOLVER, UNBOUND
from tests.lab.processes import run

ADDRESSES = {"unbound": UNBOUND, "bind": BIND, "knot-resolver": KNOT_RESOLVER}


class Validator:
    def __init__(self, name, server, failure):
        self.name, self.address, self.server = name, server.address, server
        self._failure = re.compile(failure)

    def ask(self, name, rdtype="A"):
        return self.server.ask(name, rdtype, want_dnssec=True)

    def failures(self):
        """The log's lines about responses that it rejected, even if another server's then did."""
        return list(filter(self._failure.search, self.server.process.output().splitlines()))


def is_secure(response):
    return bool(response.flags & dns.flags.AD)


def start_validators(world):
    """Each by its name in ADDRESSES, with an empty cache."""
    validators = _unbound(world), _bind(world), _knot_resolver(world)
    return {validator.name: validator for validator in validators}


def spread(nameservers, over=None):
    """Send each of the validators' queries for `nameservers` to one of `over`, at random.

    Left alone, a resolver keeps to the quickest server. By default, `over` is all of them.
    """
    over = over or nameservers
    choices = ", ".join(f"{number} : {address}" for number, address in enumerate(over))
    rules = f"""
        table ip spread
        flush table ip spread
        table ip spread {{
            chain output {{
                type nat hook output priority -100
                ip saddr {{ {", ".join(ADDRESSES.values())} }} \
                    ip daddr {{ {", ".join(nameservers)} }} \
                    dnat to numgen random mod {len(over)} map {{ {choices} }}
            }}
        }}
    """
    run("nft", "-f", "-", input=rules)


def _unbound(world):
    settings = [
        'module-config: "validator iterator"',
        f'trust-anchor: ". DS {world.anchor}"',
        f"outgoing-interface: {UNBOUND}",
        "do-ip6: no",
        "aggressive-nsec: yes",
        "val-log-level: 2",
        "val-max-restart: 0",  # It logs only the last try, so it gets one.
        "val-bogus-ttl: 1",
    ]
    return Validator("unbound", world.unbound(settings=settings), "validation failure")


def _bind(world):
    options = f"query-source address {BIND}; synth-from-dnssec yes; servfail-ttl 0;"
    # Each rejected response gets a line such as "no valid RRSIG resolving 'NAME': SERVER". Its
    # lines "validating NAME: no valid signature found" also come from a signed zone with no DS.
    failure = "(?<!timed out) resolving '"
    return Validator("bind", world.bind(options=options, validating=True), failure)


def _knot_resolver(world):
    settings = [
        f"net.outgoing_v4('{KNOT_RESOLVER}')",
        "net.ipv6 = false",
        "cache.min_ttl(0)",  # By default it keeps everything for 5 s.
        "modules.load('bogus_log')",
        "log_groups({'select', 'valdtr'})",  # Only these show a failure that a retry hides.
    ]
    failure = "validation failure|DNSSEC_ERROR|bogus|bad (keys|NODATA|NXDOMAIN)"
    return Validator("knot-resolver", world.knot_resolver(settings=settings), failure)
