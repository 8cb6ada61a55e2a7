"""Asks each nameserver which keys it signs with, and so finds the DS that the parent may have."""

import time
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

import dns.exception
import dns.rdata
import dns.rdataset
import dns.rrset

from gslbdns.config.section import Endpoint
from gslbdns.delegation.client import PORT, DnsClient, NoReplyError, NoRouteError, RRsets
from gslbdns.delegation.records import listed
from gslbdns.delegation.referrals import THREADS
from gslbdns.dns.dnskey import DELETE_CDNSKEY, ds_text, key_tag, matching_ds
from gslbdns.dns.rrsets import RRset
from gslbdns.dns.rrsig import is_valid
from gslbdns.model.value import Value


class ServedKeys(Value, frozen=True):
    """Each key is a DNSKEY's RDATA."""

    published: frozenset[bytes] = frozenset()
    signing: frozenset[bytes] = frozenset()
    """Those with signatures of the DNSKEY and the SOA that are valid by this machine's clock."""
    offered: frozenset[bytes] = frozenset()
    """The CDNSKEY records. They speak for all the replicas behind every nameserver's address."""
    ttl: int = 0
    error: str = ""
    """Why the server could not be asked."""
    has_no_route: bool = False
    lacks_keys: bool = False
    """It answers for the zone, but fails every query for signatures."""

    def signs_under(self, zone: str, parent_ds: Iterable[str]) -> bool:
        return bool(matching_ds(zone, self.signing, parent_ds))


KeysByServer = Mapping[str, ServedKeys]
"""By `NAME (ADDRESS)`."""


class NoOfferError(Exception):
    """The message says why the parent's DS may not be changed now."""


def ask_for_keys(
    zone: str, nameservers: Mapping[str, Collection[str]], timeout: float
) -> KeysByServer:
    def of_nameserver(name: str) -> dict[str, ServedKeys]:
        """An address of a family that this machine lacks is left out, if the name has another."""
        clients = (DnsClient(Endpoint(a, PORT), timeout) for a in sorted(nameservers[name]))
        found = {f"{name} ({client})": served_keys(client, zone) for client in clients}
        routed = {place: keys for place, keys in found.items() if not keys.has_no_route}
        return routed or found or {name: ServedKeys(error="no address of it is known")}

    with ThreadPoolExecutor(THREADS) as pool:
        parts = pool.map(of_nameserver, sorted(nameservers))
        return {place: keys for part in parts for place, keys in part.items()}


def served_keys(client: DnsClient, zone: str) -> ServedKeys:
    try:
        reply = client.ask(zone, "SOA", dnssec=True)
        if not reply.is_authoritative:
            _answer(client, zone, "SOA", dnssec=False)
            return ServedKeys(lacks_keys=True)
        if (soa := reply.answer).rrset("RRSIG") is None:
            return ServedKeys()
        dnskey, cdnskey = (_answer(client, zone, each) for each in ("DNSKEY", "CDNSKEY"))
    except NoReplyError as error:
        return ServedKeys(error=str(error), has_no_route=isinstance(error, NoRouteError))
    if (keys := dnskey.rrset("DNSKEY")) is None:
        return ServedKeys()
    published, offered = _rdatas(keys), _rdatas(cdnskey.rrset("CDNSKEY"))
    signing = (
        key for key in published if _signs(key, dnskey, "DNSKEY") and _signs(key, soa, "SOA")
    )
    return ServedKeys(published, frozenset(signing), offered, keys.ttl)


def offered_ds(zone: str, servers: KeysByServer) -> tuple[str, ...]:
    """The DS records that every nameserver asks for. Empty if they all ask for none at all.

    Raises NoOfferError unless each of them signs with each of those keys.
    """
    for place, keys in servers.items():
        if keys.error:
            raise NoOfferError(f"{place} cannot be asked ({keys.error})")
    if unsigned := [place for place, keys in servers.items() if not keys.signing]:
        raise NoOfferError(f"there is no valid signature from {listed(unsigned)}")
    if silent := [place for place, keys in servers.items() if not keys.offered]:
        problem = "which does not hear that every replica of the fleet has the same keys"
        raise NoOfferError(f"there is no CDS from {listed(silent)}, {problem}")
    offers = {keys.offered for keys in servers.values()}
    if offers == {frozenset([DELETE_CDNSKEY])}:
        return ()
    if len(offers) != 1 or not all(keys.offered <= keys.signing for keys in servers.values()):
        raise NoOfferError("the nameservers' keys differ")
    return tuple(sorted(ds_text(zone, key) for key in offers.pop()))


def tags(keys: Iterable[bytes]) -> tuple[str, ...]:
    return tuple(sorted("delete" if key == DELETE_CDNSKEY else str(key_tag(key)) for key in keys))


def _answer(client: DnsClient, zone: str, rdtype: str, *, dnssec: bool = True) -> RRsets:
    reply = client.ask(zone, rdtype, dnssec=dnssec)
    if not reply.is_authoritative:
        raise NoReplyError(f"it answers {rdtype} with {reply.rcode.name}, without authority")
    return reply.answer


def _signs(dnskey: bytes, answer: RRsets, rdtype: str) -> bool:
    """Not by dns.dnssec, whose import of DSA prints a deprecation warning at every command."""
    if (found := answer.rrset(rdtype)) is None:
        return False
    rrset = RRset(found.name.to_digestable(), found.rdtype, found.ttl, [*_rdatas(found)])
    return any(
        is_valid(each, rrset, dnskey, time.time()) for each in _rdatas(answer.rrset("RRSIG"))
    )


def _rdatas(records: Iterable[dns.rdata.Rdata] | None) -> frozenset[bytes]:
    return frozenset(record.to_digestable() for record in records or ())
