import copy

import pytest
from msgspec.structs import replace

from gslbdns.controller.plan import Owned, Release, Removal, Status, condition
from gslbdns.controller.writing.backlog import WATCH_LAG_SECONDS, Backlog, Slot
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.model.objects import Change

KEY = key_for(SERVICE, "shop", "web")
BODY = {"spec": {"ports": [{"port": 80}], "selector": {"app": "web"}, "externalIPs": []}}
THEN, NOW = "2030-01-01T00:00:00Z", "2030-01-02T00:00:00Z"


class Bench:
    def __init__(self, *objects):
        self.backlog = Backlog()
        self.plans = self.backlog.planner("test", [SERVICE], [SERVICE])
        for obj in objects:
            self.see(obj)

    def see(self, obj, now=0.0, key=KEY):
        self.backlog.observe([Change(key, obj)], now)

    def want(self, *plans):
        self.plans.set("subject", plans)
        return self.writes()

    def writes(self):
        return [self.backlog.write_for(slot, NOW) for slot in self.backlog.due]

    def verbs(self):
        return [write.verb for write in self.writes()]


def stored(obj, version="5", uid="u1"):
    obj = copy.deepcopy(obj)
    obj.setdefault("metadata", {}).update(uid=uid, resourceVersion=version)
    return obj


@pytest.fixture
def made():
    """BODY as the server holds it, with defaults added and empty values dropped."""
    obj = stored(Bench().want(Owned(SERVICE, KEY, BODY))[0].object)
    obj["spec"]["ports"][0]["protocol"] = "TCP"
    obj["spec"]["clusterIP"] = "10.96.0.9"
    del obj["spec"]["externalIPs"]
    return obj


def test_a_restart_writes_nothing(made):
    assert Bench(made).want(Owned(SERVICE, KEY, BODY)) == []


def test_drift_is_repaired_on_the_version_that_was_seen(made):
    bench = Bench(made)
    bench.want(Owned(SERVICE, KEY, BODY))
    made["spec"]["ports"][0]["port"] = 81
    bench.see(stored(made, "6"))
    [write] = bench.writes()
    assert write.verb == "update"
    assert write.object["spec"]["ports"] == [{"port": 80}]
    assert {"uid": "u1", "resourceVersion": "6"}.items() <= write.object["metadata"].items()


def test_a_plan_that_only_loses_a_field_is_written(made):
    [write] = Bench(made).want(Owned(SERVICE, KEY, {"spec": {"ports": [{"port": 80}]}}))
    assert write.verb == "update"


def test_a_deleted_object_is_made_again(made):
    bench = Bench(made)
    bench.want(Owned(SERVICE, KEY, BODY))
    bench.see(None)
    assert bench.verbs() == ["create"]


@pytest.mark.parametrize(
    "plan", [Owned(SERVICE, KEY, BODY), Removal(SERVICE, KEY), Release(SERVICE, KEY, {})]
)
def test_another_s_object_is_never_touched(plan):
    bench = Bench(stored({"spec": {}}))
    bench.plans.prune()
    assert bench.want(plan) == []


def test_a_taken_name_is_reported_until_it_is_free():
    bench = Bench(stored({"spec": {}}))
    bench.want(Owned(SERVICE, KEY, BODY))
    assert bench.plans.take_changed() == {KEY}
    assert bench.plans.problem(KEY).reason == "NameTaken"
    bench.see(None)
    assert bench.plans.take_changed() == {KEY}
    assert bench.plans.problem(KEY) is None
    assert bench.verbs() == ["create"]


def test_a_copy_of_our_object_is_not_ours(made):
    bench = Bench()
    bench.see(made, key=replace(KEY, name="copy"))
    bench.plans.prune()
    assert bench.writes() == []


def test_unplanned_objects_go_only_once_pruning_is_on(made):
    bench = Bench(made)
    assert bench.writes() == []
    bench.plans.prune()
    [write] = bench.writes()
    assert (write.verb, write.object["metadata"]["uid"]) == ("delete", "u1")
    bench.plans.prune(False)
    assert bench.writes() == []


def test_one_planner_does_not_prune_another_s_objects(made):
    backlog = Backlog()
    backlog.planner("test", [SERVICE], [])
    backlog.planner("other", [SERVICE], []).prune()
    backlog.observe([Change(KEY, made)], 0)
    assert not backlog.due


def test_a_terminating_object_is_left_alone(made):
    made["metadata"]["deletionTimestamp"] = THEN
    assert Bench(made).want(Removal(SERVICE, KEY)) == []


def test_a_release_drops_the_marks_and_never_creates(made):
    release = Release(SERVICE, KEY, {"spec": {"ports": [{"port": 80}]}})
    assert Bench().want(release) == []
    bench = Bench(made)
    bench.plans.prune()
    [write] = bench.want(release)
    assert write.verb == "update"
    assert write.object["metadata"].keys() == {"name", "namespace", "uid", "resourceVersion"}
    bench.backlog.written(write, stored(write.object, "6"), 0)
    assert bench.writes() == []
    assert not bench.plans.owns(KEY)


def test_a_removal_by_uid_is_sent_once():
    bench = Bench()
    [write] = bench.want(Removal(SERVICE, KEY, "u9"))
    assert write.object["metadata"]["uid"] == "u9"
    bench.backlog.written(write, None, 0)
    assert bench.writes() == []


def test_what_a_webhook_makes_of_a_plan_is_accepted(made):
    bench = Bench()
    [write] = bench.want(Owned(SERVICE, KEY, BODY))
    made["spec"]["ports"].append({"port": 15000})
    bench.backlog.written(write, made, 0)
    bench.see(made)
    assert bench.writes() == []


def test_a_late_watch_does_not_undo_a_write_but_a_restored_etcd_does():
    old = stored({"status": {"a": 1}}, "5")
    bench = Bench(stored({}, "4"))
    [write] = bench.want(Status(SERVICE, KEY, {"a": 2}))
    bench.backlog.written(write, stored({"status": {"a": 2}}, "6"), 0)
    bench.see(old, now=1)
    assert bench.writes() == []
    bench.see(old, now=WATCH_LAG_SECONDS + 1)
    assert bench.verbs() == ["status"]


def test_a_refusal_stands_until_the_plan_changes():
    bench = Bench()
    [write] = bench.want(Owned(SERVICE, KEY, BODY))
    bench.backlog.refused(write, "no")
    bench.want(Owned(SERVICE, KEY, BODY))
    assert bench.plans.problem(KEY).message == "no"
    bench.want(Owned(SERVICE, KEY, {"spec": {}}))
    assert bench.plans.problem(KEY) is None


def test_a_status_waits_for_its_object_and_is_bound_to_it():
    bench = Bench()
    assert bench.want(Status(SERVICE, KEY, {"a": 1})) == []
    bench.see(stored({}))
    assert list(bench.backlog.due) == [Slot(KEY, status=True)]
    assert bench.writes()[0].object["metadata"]["uid"] == "u1"


def test_a_status_that_loses_an_entry_is_written():
    bench = Bench(stored({"status": {"records": {"a": ["1"], "b": ["2"]}}}))
    assert bench.want(Status(SERVICE, KEY, {"records": {"a": ["1"], "b": ["2"]}, "x": []})) == []
    assert len(bench.want(Status(SERVICE, KEY, {"records": {"a": ["1"]}}))) == 1


def test_a_condition_keeps_its_time_until_its_status_changes():
    ready, fine = condition("Ready", True, "Up", "", 1), condition("Fine", True, "Up", "", 1)
    live = [{**each, "lastTransitionTime": THEN} for each in (fine, ready)]
    bench = Bench(stored({"status": {"conditions": live}}))
    assert bench.want(Status(SERVICE, KEY, {"conditions": [ready, fine]})) == []
    turned = [condition("Ready", False, "Down", "", 2), condition("Fine", True, "Still", "", 2)]
    [write] = bench.want(Status(SERVICE, KEY, {"conditions": turned}))
    assert [c["lastTransitionTime"] for c in write.object["status"]["conditions"]] == [NOW, THEN]
