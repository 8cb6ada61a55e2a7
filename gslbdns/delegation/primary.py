"""Reads and updates the parent zone on its primary, by RFC 2136 with TSIG, over TCP."""

from collections.abc import Iterator
from contextlib import contextmanager

import dns.rcode
import dns.tsig
import dns.update

from gslbdns.config.section import Endpoint
from gslbdns.delegation.client import (
    DnsClient,
    DnsResponse,
    NoReplyError,
)
from gslbdns.delegation.plan import ParentRecords, RRsetKey, UpdatePlan
from gslbdns.delegation.records import ADDRESS_TYPES, Delegation, RecordSet, listed
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import is_within, name_and_ancestors

_UNMET = (dns.rcode.YXDOMAIN, dns.rcode.YXRRSET, dns.rcode.NXDOMAIN, dns.rcode.NXRRSET)
"""The response codes of an update whose prerequisites are not met (RFC 2136, 3.2)."""
_RIGHT_SERVER = "give the parent zone's primary as --primary"


class Primary:
    """Queries are signed as well as updates, since the key may select the server's view.

    With GSS-TSIG only updates are, as Active Directory may not sign the reply to a query.
    """

    def __init__(self, server: Endpoint, key: dns.tsig.Key, timeout: float) -> None:
        self._is_gss = key.algorithm == dns.tsig.GSS_TSIG
        self._writer = DnsClient(server, timeout, tcp=True, key=key)
        self._client = DnsClient(server, timeout, tcp=True, key=None if self._is_gss else key)

    def read(self, wanted: Delegation) -> ParentRecords:
        with self._no_reply_as_fault("check --primary, and that its TCP port is open"):
            return self._read(wanted, self._parent_of(wanted))

    def apply(self, wanted: Delegation, plan: UpdatePlan) -> None:
        """Apply the plan atomically. Prerequisites make it fail if the records have changed."""
        update = dns.update.UpdateMessage(plan.before.parent)
        for (name, rdtype), current in plan.before.records.items():
            if current:
                update.present(f"{name}.", rdtype, *current.values)
            else:
                update.absent(f"{name}.", rdtype)
        for (name, rdtype), record in plan.changes.items():
            update.delete(f"{name}.", rdtype)
            if record:
                update.add(f"{name}.", record.ttl, rdtype, *record.values)
        with self._no_reply_as_fault("the update may have been made: run this again to see"):
            if not self._write(update):
                problem = f"{wanted.zone} has changed since the plan was made: nothing was written"
                raise self._fault(problem, "run this again for a new plan")
            after = self._read(wanted, plan.before.parent).records
        # A server may drop part of an update, and still report success.
        if lost := {key[0] for key, new in plan.changes.items() if after.get(key, new) != new}:
            problem = f"it accepted the update, but does not serve {listed(lost)} as planned"
            raise self._fault(problem, "read its log, and run `gslbdns delegation verify`")

    def _parent_of(self, wanted: Delegation) -> str:
        parent = self._client.first_served(name_and_ancestors(wanted.zone)[1:])
        if parent is None:
            raise self._fault(f"it serves no zone above {wanted.zone}", _RIGHT_SERVER)
        if wanted.parent not in (None, parent):
            problem = f"it holds {wanted.zone} in {parent}, not in {wanted.parent}"
            raise self._fault(problem, f"check --primary, or pass --parent {parent}")
        return parent

    def _read(self, wanted: Delegation, parent: str) -> ParentRecords:
        zone = wanted.zone
        reply = self._ask(zone, "NS")
        cut = reply.referral
        if cut not in (None, zone):
            raise self._fault(f"{zone} lies in {cut}, which is delegated onwards", _RIGHT_SERVER)
        if reply.answer.find(zone, "NS"):
            raise self._fault(f"it serves {zone} itself", "remove that zone from it first")
        records: dict[RRsetKey, RecordSet | None] = {(zone, "NS"): reply.authority.find(zone, "NS")}
        records[zone, "DS"] = self._ask(zone, "DS").answer.find(zone, "DS") if cut else None
        if not cut:
            records |= self._own_records(zone, parent, ("CNAME",)) or {}
        delegated, out_of_zone = reply.authority.values(zone, "NS"), set()
        for name in sorted(delegated | wanted.nameservers.keys()):
            if is_within(name, zone):
                # Glue appears only in a referral, and only for the names in its NS set.
                if name in delegated:
                    records |= {(name, t): reply.additional.find(name, t) for t in ADDRESS_TYPES}
            elif own := self._own_records(name, parent, (*ADDRESS_TYPES, "CNAME")):
                records |= own
            else:
                out_of_zone.add(name)
        would_hide = not cut and reply.rcode == dns.rcode.NOERROR and self._exists(zone, parent)
        return ParentRecords(parent, records, frozenset(out_of_zone), would_hide)

    def _own_records(
        self, name: str, parent: str, types: tuple[str, ...]
    ) -> dict[RRsetKey, RecordSet | None] | None:
        """The RRsets that `parent` holds at `name`, or None if the name is in another zone."""
        if not is_within(name, parent):
            return None
        replies = {rdtype: self._ask(name, rdtype) for rdtype in types}
        if any(reply.referral for reply in replies.values()):
            return None
        if self._client.first_served(name_and_ancestors(name)) != parent:
            return None
        found = {(name, t): reply.answer.find(name, t) for t, reply in replies.items()}
        if any(found.values()) and not self._exists(name, parent):
            return dict.fromkeys(found)
        return found

    def _exists(self, name: str, parent: str) -> bool:
        """Whether `name` exists itself, rather than being synthesized from a wildcard."""
        wildcard = f"*.{name.partition('.')[2]}"
        if name == parent or self._ask(wildcard, "CNAME").rcode == dns.rcode.NXDOMAIN:
            return True
        # Prerequisites ignore wildcards (RFC 2136, 1.1.3). This update changes nothing.
        check = dns.update.UpdateMessage(parent)
        check.present(f"{name}.")
        return self._update(check)

    def _ask(self, name: str, rdtype: str) -> DnsResponse:
        reply = self._client.ask(name, rdtype)
        if not (reply.is_authoritative or reply.referral or reply.answer.find(name, "CNAME")):
            problem = f"it answers {name} {rdtype} with {reply.rcode.name}, without authority"
            raise self._fault(problem, _RIGHT_SERVER)
        if not self._is_gss:
            self._require_signature(reply)
        return reply

    def _write(self, update: dns.update.UpdateMessage) -> bool:
        try:
            return self._update(update)
        except NoReplyError as error:
            # Active Directory's reply may fail to verify after an update. The read back decides.
            if self._is_gss and isinstance(error.__cause__, dns.tsig.BadSignature):
                return True
            raise

    def _update(self, update: dns.update.UpdateMessage) -> bool:
        """Send the update. Returns False if a prerequisite is not met."""
        reply = DnsResponse(self._writer.send(update))
        if reply.rcode not in (dns.rcode.NOERROR, *_UNMET):
            raise self._fault(
                f"it answers the update with {reply.rcode.name}",
                "it must be the primary, and let the key change these names (update-policy)",
            )
        self._require_signature(reply)
        return reply.rcode == dns.rcode.NOERROR

    def _require_signature(self, reply: DnsResponse) -> None:
        if not reply.is_signed:
            raise self._fault("its reply is not signed", "add the key to that server")

    @contextmanager
    def _no_reply_as_fault(self, remedy: str) -> Iterator[None]:
        try:
            yield
        except NoReplyError as error:
            if isinstance(error.__cause__, dns.tsig.PeerBadTime | dns.tsig.BadTime):
                raise self._fault("its clock and ours differ", "set both clocks") from None
            if isinstance(error.__cause__, dns.tsig.PeerError | dns.tsig.BadSignature):
                remedy = "the key's name, algorithm and secret must be the same as on the server"
                raise self._fault(f"the key is not accepted ({error})", remedy) from None
            raise self._fault(f"no reply ({error})", remedy) from None

    def _fault(self, problem: str, remedy: str) -> FaultError:
        return FaultError(Fault(str(self._client), problem, remedy))
