"""DNS constants, as plain integers because enums would slow every query."""

from dnslib import QTYPE, RCODE

A = 1
NS = 2
CNAME = 5
SOA = 6
MX = 15
TXT = 16
AAAA = 28
SRV = 33
OPT = 41
DS = 43
RRSIG = 46
NSEC = 47
DNSKEY = 48
CDS = 59
CDNSKEY = 60
SVCB = 64
HTTPS = 65
NXNAME = 128
MAILB = 253
MAILA = 254
ANY = 255
CAA = 257
OTHER = 0
"""Replaces any type not in TYPE_NAMES, so that no query can grow a cache or a metric."""

_LOOKED_UP = (A, NS, CNAME, SOA, MX, TXT, AAAA, SRV, DS, SVCB, HTTPS, ANY, CAA)
_OF_DNSSEC = (RRSIG, NSEC, DNSKEY, CDS, CDNSKEY)
_ONLY_COUNTED = (QTYPE.PTR, QTYPE.IXFR, QTYPE.AXFR)
TYPE_NAMES = {qtype: QTYPE[qtype] for qtype in _LOOKED_UP + _OF_DNSSEC + _ONLY_COUNTED}
TYPE_NAMES[OTHER] = "other"

NOERROR = 0
FORMERR = 1
SERVFAIL = 2
NXDOMAIN = 3
NOTIMP = 4
REFUSED = 5
BADVERS = 16

RCODE_NAMES = {rcode: RCODE[rcode] for rcode in range(REFUSED + 1)} | {BADVERS: "BADVERS"}

IN = 1

QR = 0x8000
OPCODE = 0x7800
UPDATE = 5 << 11
AA = 0x0400
TC = 0x0200
RD = 0x0100
CD = 0x0010
DO = 0x8000
CO = 0x4000

HEADER_SIZE = 12
MAX_LABEL = 63
MAX_NAME = 255
MIN_UDP_SIZE = 512
MAX_UDP_SIZE = 1232
"""The largest payload that crosses any IPv6 path without fragmentation."""
