"""Everything that follows for one name: its answers, its objects and its notices."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from gslbdns.config.multicluster import MulticlusterConfig
from gslbdns.config.schema import Config
from gslbdns.controller.plan import Owned, Plan
from gslbdns.model.fault import Notice
from gslbdns.model.imports import ImportView
from gslbdns.model.objects import Key
from gslbdns.multicluster import kinds, modes, planning
from gslbdns.multicluster.exchange import Exchange
from gslbdns.multicluster.inventory import Inventory
from gslbdns.multicluster.merging import ExportConflict, merge
from gslbdns.multicluster.objects import ClusterService, ImportPolicy, Name, ready_addresses
from gslbdns.multicluster.producers import Offer, find_offer
from gslbdns.multicluster.records import Target


@dataclass(slots=True)
class Resolution:
    clusterset: Target | None = None
    cluster_local: Target | None = None
    view: ImportView | None = None
    conflict: ExportConflict | None = None
    needs_override: bool = False
    plans: list[Plan] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


@dataclass(slots=True)
class Resolver:
    config: Config
    settings: MulticlusterConfig
    inventory: Inventory
    exchange: Exchange
    problem: Callable[[Key], Notice | None] | None
    """Why a planned object cannot be written. None where nothing is written at all."""
    overrides: dict[Name, bool]
    """Whether the cluster's DNS was seen to leave a name to gslbdns."""

    @property
    def writes(self) -> bool:
        return self.problem is not None

    def resolve(self, name: Name, policy: ImportPolicy) -> Resolution:
        result = Resolution()
        local = self.inventory.local_service(name)
        if local and local.adopted:
            result.plans.append(planning.release(name, local))
        offer = self._offer(name, result)
        if offer is None:
            # CoreDNS hides a labelled Service, so its answer must outlive the import.
            if local and local.overridden:
                result.cluster_local = modes.local_target(local, self.inventory.local_slices(name))
            return result
        result.clusterset = modes.offer_target(offer)
        shadowed = False
        if local:
            shadowed = self._share(name, offer, local, policy, result)
        else:
            self._stand_in(name, offer, policy, result)
        if not (self.settings.cluster_local or (local and local.overridden)):
            result.cluster_local = None
        if self.problem:
            keys = (plan.key for plan in result.plans if isinstance(plan, Owned))
            result.notices += filter(None, map(self.problem, keys))
        result.view = ImportView(
            *name,
            "Headless" if offer.traits.headless else "ClusterSetIP",
            offer.producer,
            policy.mode,
            offer.addresses,
            len(ready_addresses(offer.slices)),
            offer.clusters,
            shadowed,
            tuple(result.notices),
        )
        return result

    def _offer(self, name: Name, result: Resolution) -> Offer | None:
        imported, offer = self.inventory.imports.get(name), None
        if exports := self.exchange.exports_of(name):
            offer, result.conflict = merge(exports)
        if imported and not imported.ours:
            if offer:
                message = f"the ServiceImport {name} is another controller's; it hides the fleet's"
                result.notices.append(Notice("NameTaken", message))
            offer = find_offer(self.inventory, name, imported)
        elif offer and name.namespace in self.inventory.namespaces:
            if result.conflict:
                result.notices.append(result.conflict.notice)
            if self.writes:
                offer = self._write_import(name, offer, result)
        else:
            return None
        if not (offer.traits.headless or offer.addresses or offer.awaits_address):
            result.notices += _untranslated_ports(name, offer)
        return offer

    def _write_import(self, name: Name, offer: Offer, result: Resolution) -> Offer:
        """A ServiceImport for the fleet's exports, with a Service to give it an address."""
        helper = planning.helper_name(name, "clusterset")
        if not offer.traits.headless:
            addresses = self._addresses_of(helper)
            offer = replace(offer, addresses=addresses, awaits_address=not addresses)
        result.plans += planning.service_import(name, offer, self.inventory.imports.get(name))
        if dependents := self._dependents(name):
            if offer.traits.headless:
                result.plans += dependents.mcs_slices("", offer.slices)
            else:
                result.plans.append(dependents.service(helper, offer, None))
                result.plans += dependents.mcs_slices(helper.name, offer.slices)
        return offer

    def _stand_in(self, name: Name, offer: Offer, policy: ImportPolicy, result: Resolution) -> None:
        """No local Service has the name."""
        result.cluster_local = result.clusterset
        existing, dependents = self.inventory.services.get(name), self._dependents(name)
        if not (self.settings.objects and dependents and policy.create_service):
            return
        if (existing and not existing.ours) or self._is_passed_on(name, offer):
            return
        if modes.has_endpoints_to_copy(offer):
            result.plans.append(dependents.service(name, offer, existing))
        # Slices wait for the Service, lest they join one that a user has just created.
        if existing and modes.has_endpoints_to_copy(offer):
            result.plans += dependents.attach(name.name, offer.traits.ports, offer.slices)

    def _share(
        self,
        name: Name,
        offer: Offer,
        local: ClusterService,
        policy: ImportPolicy,
        result: Resolution,
    ) -> bool:
        """A local Service has the name. Return whether it shadows the import."""
        dependents = self._dependents(name) if self.settings.objects else None
        second = planning.helper_name(name, "remote")
        situation = modes.Situation(
            name,
            offer,
            policy.mode,
            local,
            self.inventory.local_slices(name),
            frozenset((self.config.cluster, self.settings.cluster_name or self.config.cluster)),
            objects=dependents is not None,
            exported=self.inventory.exports.get(name) is not None,
            passed_on=self._is_passed_on(name, offer)
            # Two clusters that each added the other's load balancer would send calls in circles.
            or (policy.mode == "LocalAndRemote" and self._exports_balancer(name)),
            second_addresses=self._addresses_of(second),
        )
        arranged = modes.arrange(situation)
        result.cluster_local = arranged.target
        result.notices += arranged.notices
        result.needs_override = arranged.needs_override
        if arranged.needs_override and not self.overrides.get(name, local.overridden):
            result.notices.append(_override_missing(name, local))
        if dependents:
            result.plans += dependents.attach(name.name, local.traits.ports, arranged.attached)
        if dependents and arranged.second is not None:
            virtual = replace(offer, traits=replace(offer.traits, headless=False))
            result.plans.append(dependents.service(second, virtual, None))
            result.plans += dependents.attach(second.name, offer.traits.ports, arranged.second)
        return arranged.shadowed

    def _dependents(self, name: Name) -> planning.Dependents | None:
        owner = self.inventory.imports.get(name)
        return planning.Dependents(name, owner) if self.writes and owner and owner.uid else None

    def _addresses_of(self, name: Name) -> tuple[str, ...]:
        service = self.inventory.services.get(name)
        return service.addresses if service and service.ours else ()

    def _is_passed_on(self, name: Name, offer: Offer) -> bool:
        """Other producers export every slice that bears the name of an exported Service."""
        return offer.producer != "gslbdns" and self.inventory.exports.get(name) is not None

    def _exports_balancer(self, name: Name) -> bool:
        return self.settings.network == "LoadBalancer" and name in self.inventory.exports.values


def _untranslated_ports(name: Name, offer: Offer) -> list[Notice]:
    if modes.listens_on_service_ports(offer.traits.ports, offer.slices):
        return []
    message = (
        f"the import {name} has no virtual address, so clients get its endpoints, which listen "
        "on other ports than the Service; make targetPort equal to port, or look up SRV records"
    )
    return [Notice("PortsNotTranslated", message)]


def _override_missing(name: Name, local: ClusterService) -> Notice:
    remedy = "add the blocks that `gslbdns corefile` prints"
    if not local.overridden:
        label = f"kubectl label -n {name.namespace} service {name.name} {kinds.OVERRIDE}=true"
        remedy += f", and run `{label}`"
    return Notice("OverrideMissing", f"CoreDNS still answers for the Service {name}; {remedy}")
