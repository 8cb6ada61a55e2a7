"""The source state that a replica reports while its catalog is catching up."""

from msgspec.structs import replace

from gslbdns.claims.catalog import Catalog
from gslbdns.config.schema import ZoneConfig
from gslbdns.engine.engine import Engine
from gslbdns.runtime.inputs import GSLBS_PER_STEP, Inputs
from gslbdns.runtime.supervisor import Supervisor
from tests.lab.objects import application, changes
from tests.lab.virtual import STALE, SYNCED, WALL, ZONE, config_for, parts_of

HOSTS = [f"h{number}.{ZONE}" for number in range(GSLBS_PER_STEP + 1)]


class Parts:
    def __init__(self, zone):
        self.config = config_for("eu", ["eu"], zones=(ZoneConfig(zone),))
        self.catalog, self.engine = Catalog(self.config), Engine(self.config, "a", 0)
        self.inputs = Inputs(self.catalog, self.engine, {}, Supervisor(), lambda: None)
        self.observe(ready=1)
        list(self.steps(SYNCED))

    def observe(self, ready):
        for host in HOSTS:
            objects = application(host.partition(".")[0], host, ["192.0.2.1"], ready=ready)
            self.catalog.observe(changes(*objects))

    def steps(self, source):
        self.inputs.source_changed(source)
        busy = True
        while busy:
            self.inputs.flush()
            busy = self.engine.step(0, WALL).busy or self.inputs.busy
            yield self.engine.view


def test_no_name_of_a_new_zone_is_denied_while_its_gslbs_are_read_again():
    parts = Parts("other.test")
    config = replace(parts.config, zones=(ZoneConfig(ZONE),))
    parts.catalog.configure(config)
    parts.engine.configure(config)
    assert {len(v.decisions) for v in parts.steps(SYNCED) if v.state.complete} == {len(HOSTS)}


def test_a_report_stays_stale_until_it_holds_all_that_changed_in_the_outage():
    parts = Parts(ZONE)
    list(parts.steps(STALE))
    parts.observe(ready=0)
    own = parts_of(parts.engine).fleet.clusters["eu"]
    fresh = (view for view in parts.steps(SYNCED) if not own.stale)
    assert {view.claims(host)["eu"].site.ready for view in fresh for host in HOSTS} == {False}
