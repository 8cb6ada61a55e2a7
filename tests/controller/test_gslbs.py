"""The Gslb planner, which runs some time after the decisions that it reports."""

from gslbdns.claims.parsers import CATALOG_PARSERS
from gslbdns.controller.planners.gslbs import GslbPlanner, PlannerSettings
from gslbdns.controller.writing.backlog import Backlog
from gslbdns.kube.kinds import GSLB, GSLB_KINDS, INGRESS
from gslbdns.kube.objects.parsing import parse_changes
from tests.claims.world import World, config
from tests.controller.test_status import HOST, decision
from tests.lab.objects import application, changes


def test_every_failover_before_a_new_gslb_s_first_plan_is_an_event():
    world, events = World(), []
    plans = Backlog().planner("gslbs", (INGRESS, GSLB), GSLB_KINDS)
    planner = GslbPlanner(plans, world.catalog, PlannerSettings(config()), events.append)
    assert not planner.plan({}, 1)

    objects = application("web", HOST, ["192.0.2.1"], metadata={"uid": "1"})
    world.apply(*objects)
    planner.accept(list(parse_changes(changes(*objects), CATALOG_PARSERS)))
    first = decision(tier=0, eu="Serving", us="Standby")
    second = decision("Standby", tier=1, eu="Down", us="Serving")
    planner.decided([(None, first), (first, second), (second, first)])
    while planner.plan({HOST: first}, 1):
        pass
    assert [event.reason for event in events] == ["FailedOver", "FailedBack"]
    assert not planner.has_work
