"""The questions that take more than one replica's word, or more than one try."""

from http import HTTPStatus

from msgspec.structs import replace

from gslbdns.cli.session import EVERY, Session
from gslbdns.kube.store import StoreError
from gslbdns.model.explanation import Agreement, Explanation
from gslbdns.model.info import Info
from gslbdns.model.trace import TraceSpec


def explain(session: Session, host: str, client: str = "") -> Explanation:
    """A host is one name in the whole fleet, so without `-n` it is looked for in every
    namespace, where the user may."""
    spec, namespace = TraceSpec(host=host, client=client), session.namespace()
    if session.where.namespace or namespace == EVERY:
        return _explain(session, spec, namespace)
    try:
        return _explain(session, spec, EVERY)
    except StoreError as error:
        if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            raise
    return _explain(session, spec, namespace)


def infos(session: Session) -> list[Info]:
    """Of each replica that replies."""
    first = session.ask(TraceSpec("Info"), Info)
    if session.where.server:
        return [first]
    tracer = session.tracer
    return [tracer.read(reply.result, Info) for reply in tracer.replies if not reply.error]


def _explain(session: Session, spec: TraceSpec, namespace: str) -> Explanation:
    found = session.ask(spec, Explanation, namespace)
    if session.where.server or not found.matched:
        return found
    # Replicas of one cluster need not be linked, so their replies are compared here.
    first, *others = session.tracer.replies
    siblings = {
        reply.boot: reply.result.get("answer") == first.result["answer"] if reply.ready else None
        for reply in others
        if reply.resolver == first.resolver
    }
    agreement = (
        *(each for each in found.agreement if each.boot not in siblings),
        *(Agreement(found.cluster, boot, agrees) for boot, agrees in siblings.items()),
    )
    return replace(found, agreement=tuple(sorted(agreement, key=lambda a: (a.cluster, a.boot))))
