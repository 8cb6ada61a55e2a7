"""Finds the uid of the Namespace kube-system, which distinguishes this cluster from a clone."""

import asyncio
import logging
from collections.abc import Sequence
from http import HTTPStatus

from gslbdns.feature.first_read import first_read
from gslbdns.feature.interface import Context, Feature
from gslbdns.kube.kinds import NAMESPACE, key_for
from gslbdns.kube.objects.namespace import Namespace, parse_namespace
from gslbdns.kube.objects.parsing import ParsedChange, parse_change
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Change

KUBE_SYSTEM = key_for(NAMESPACE, "", "kube-system")
RULE = '{apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}'

log = logging.getLogger(__name__)


class Identity(Feature):
    """Gets the Namespace from the API. With a directory source, watches Namespaces instead."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._fault: Fault | None = None
        self.loading = context.config.source.kubernetes is not None
        self.kinds = () if self.loading else (NAMESPACE,)
        self.parsers = {NAMESPACE.group_kind: parse_namespace}

    def accept(self, changes: Sequence[ParsedChange]) -> None:
        for change in changes if self.kinds else ():
            if change.key == KUBE_SYSTEM:
                self._identify(change)

    def faults(self) -> Sequence[Fault]:
        return (self._fault,) if self._fault else ()

    async def run(self) -> None:
        context = self._context
        while self.loading or self._fault:
            if self._fault:
                await asyncio.sleep(context.config.controller.heartbeat_seconds)
            try:
                obj = await first_read(context, NAMESPACE, KUBE_SYSTEM)
                self._identify(parse_change(Change(KUBE_SYSTEM, obj), parse_namespace))
                self._fault = None
            except StoreError as error:
                if (fault := _fault_of(error)) != self._fault:
                    log.warning("%s", fault)
                self._fault = fault
            self.loading = False
            context.wake()

    def _identify(self, change: ParsedChange) -> None:
        if isinstance(namespace := change.value, Namespace) and namespace.uid:
            self._context.engine.identify(namespace.uid)


def _fault_of(error: StoreError) -> Fault:
    problem = f"it cannot be read (HTTP {error.status}), so this cluster has no identity"
    remedy = "check the API server's health"
    if error.status == HTTPStatus.FORBIDDEN:
        remedy = f"add the rule {RULE} to this account's ClusterRole"
    return Fault(str(KUBE_SYSTEM), f"{problem} to tell it from a clone", remedy)
