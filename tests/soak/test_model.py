"""The model gives the documented answers, and the judge refuses others."""

import itertools
import sys

from soak.answers import right_answers
from soak.judge import Judge
from soak.model import Model
from soak.schedule import steps
from soak.script import DETECTION, SITES, SURVIVOR, Drain, EmptyNonTerminal, Host, Step, UnknownName
from tests.lab.processes import run
from tests.lab.programs import ROOT

ORDER = "eu", "us", "ap"
PLAIN, PROBED = Host("failover", ORDER, False), Host("failover", ORDER, True)
ALL, WEIGHTED = Host("all", ORDER, False), Host("weighted", ORDER, False)
EU, US, AP = (frozenset([address]) for address in SITES.values())
ALONE = Step("cut", "eu", "us"), Step("cut", "us", "ap")


def flip(what, site):
    return Step(f"flip-{what}", site, hosts=frozenset([PLAIN, PROBED, ALL, WEIGHTED]))


def after(*taken, at="us-0", host=PLAIN):
    model = Model()
    for step in taken:
        model.take(step)
    return right_answers([model.views[at]], host)


def test_it_imports_nothing_of_the_product():
    code = "import sys, soak.judge, soak.load, soak.schedule; print(*sys.modules)"
    modules = run(sys.executable, "-c", code, cwd=ROOT).stdout.split()
    assert "soak.model" in modules
    assert not [name for name in modules if name.startswith("gslbdns")]


def test_strategies():
    assert (after(), after(host=ALL), after(host=WEIGHTED)) == ({EU}, {EU | US | AP}, {EU, US})
    assert after(flip("pods", "eu"), host=ALL) == {US | AP}
    assert after(flip("pods", "eu"), flip("pods", "us"), host=WEIGHTED) == {AP}


def test_a_dead_route_counts_only_where_something_probes_it():
    assert after(flip("routes", "eu")) == {EU}
    assert after(flip("routes", "eu"), host=PROBED) == {US}
    assert after(flip("routes", "eu"), Step("kill", "eu")) == {US}


def test_only_the_loss_of_a_whole_site_moves_traffic():
    for action in "kill", "freeze", "stop-api", "fill-disk":
        assert after(Step(action, "eu")) == {EU}
    assert after(Step("lose", "eu")) == {US}


def test_news_goes_round_one_cut_link_but_not_two():
    down, cuts = flip("pods", "eu"), [Step("cut", "eu", "us"), Step("cut", "eu", "ap")]
    assert after(down, cuts[0], down) == {EU}
    assert after(down, *cuts, down) == {US}


def test_failing_open_leaves_a_lost_site_out():
    assert after(*(flip("pods", site) for site in SITES)) == {EU}
    assert after(*(flip("pods", site) for site in SITES), Step("lose", "eu")) == {US}


def test_failing_open_prefers_ready_pods_with_a_failing_probe_to_no_pods():
    down = flip("pods", "eu"), flip("pods", "us")
    assert after(*down, flip("routes", "ap"), host=PROBED) == {AP}
    assert after(*down, flip("pods", "ap"), host=PROBED) == {EU}


def test_a_lost_site_that_was_unready_and_has_recovered_is_the_last_resort():
    recovered = flip("pods", "eu"), Step("kill", "eu"), flip("pods", "eu")
    assert after(*recovered) == {US}
    assert after(*recovered, flip("pods", "us"), flip("pods", "ap"), host=ALL) == {EU}
    assert after(*recovered[:2], flip("pods", "us"), flip("pods", "ap"), host=ALL) == {US | AP}


def test_a_stale_clusters_site_goes_on_a_503_but_not_on_a_timeout():
    assert after(Step("stop-api", "eu"), flip("routes", "eu")) == {US}
    dark = Step("lose", "eu"), Step("start", "eu")
    assert after(*dark, Step("stop-api", "eu")) == {EU}


def test_a_cluster_that_is_back_without_its_api_must_show_that_its_site_lives():
    back = Step("stop-api", "eu"), Step("lose", "eu"), Step("start", "eu")
    assert after(*back) == {US}
    assert after(*back, Step("restore-ingress", "eu")) == {EU}
    assert after(*back, flip("pods", "us"), flip("pods", "ap"), host=ALL) == {EU}


def test_losing_the_api_is_given_longer_only_where_it_uncovers_a_dead_route():
    model, step = Model(), Step("stop-api", "eu")
    assert model.detection(step) == 1
    model.take(flip("routes", "eu"))
    assert model.detection(step) == 5


def test_the_hosts_parent_exists_while_a_report_is_missing():
    alone = *ALONE, Step("kill", "us"), Step("corrupt", "us")
    start, parent = Step("start", "us"), EmptyNonTerminal()
    assert after(host=parent) == {frozenset()}
    assert after(*alone, start, host=parent) == {frozenset(), "an NSEC that lists types"}
    assert after(*alone, Step("stop-api", "us"), start, host=parent) == {"SERVFAIL"}


def test_a_replica_that_starts_alone_has_its_saved_state_or_else_the_stored_hosts():
    down = flip("pods", "eu"), *ALONE, flip("pods", "eu"), Step("kill", "us")
    corrupt, start = Step("corrupt", "us"), Step("start", "us")
    assert after(*down, start) == {US}
    assert after(*down, corrupt, start) == {EU}
    assert after(*down, corrupt, Step("lose", "eu"), start) == {US}
    assert after(*down, corrupt, Step("stop-api", "us"), start) == {"SERVFAIL"}


def test_a_replaced_pod_has_no_saved_state_but_its_sibling_does():
    down = flip("pods", "eu"), *ALONE, flip("pods", "eu"), Step("kill", "us"), Step("start", "us")
    replaced = *down, Step("replace", "us", replica="us-0")
    assert (after(*replaced), after(*replaced, at="us-1")) == ({EU}, {US})


def test_a_cluster_is_heard_while_one_of_its_replicas_runs():
    one, both = (Step("kill-replica", "eu", replica="eu-0"), Step("kill", "eu"))
    assert after(flip("routes", "eu"), one) == after(flip("routes", "eu"), one, at="eu-1") == {EU}
    assert after(flip("routes", "eu"), one, both) == {US}


def test_a_balancers_own_reply_does_not_keep_a_lost_site():
    for status in "404", "503":
        lost = Step("lose-behind-balancer", "eu", status=status)
        assert after(lost) == after(lost, host=PROBED) == {US}
        assert after(lost, Step("restore-ingress", "eu")) == {EU}


def draining(site, maker="ap", last_resort=False):
    drain = Drain(0, site, maker, last_resort)
    return Step("drain", maker, drain=drain), Step("undrain", maker, drain=drain)


def test_only_a_last_resort_drain_yields_when_nothing_else_is_healthy():
    rest_down = flip("pods", "us"), flip("pods", "ap")
    plain, last_resort = draining("eu")[0], draining("eu", last_resort=True)[0]
    assert after(plain) == after(last_resort) == after(plain, *rest_down) == {US}
    assert after(last_resort, *rest_down) == after(*draining("eu")) == {EU}
    assert after(last_resort, *rest_down, flip("pods", "eu")) == {US}


def test_a_drain_travels_only_over_links():
    drain, undrain = draining("eu")
    assert after(*ALONE, drain) == after(drain, *ALONE, undrain, Step("mend", "us", "ap")) == {EU}
    assert after(drain, *ALONE, undrain) == {US}


def test_a_drain_outlives_its_cluster_and_every_pod_of_another():
    drain, _ = draining("us", maker="eu")
    pods = [Step("replace", "us", replica=replica) for replica in ("us-0", "us-1")]
    assert after(drain, Step("lose", "eu"), *pods) == {AP}
    wiped = *ALONE, Step("kill", "us"), Step("corrupt", "us"), Step("start", "us")
    assert after(drain, *wiped, host=ALL) == {EU | AP}


def test_a_ledger_may_lack_a_drain_that_came_while_its_cluster_had_no_leader():
    leaderless = Step("kill-replica", "us", replica="us-1"), draining("us")[0]
    wiped = *ALONE[:1], Step("kill", "us"), ALONE[1], Step("corrupt", "us"), Step("start", "us")
    assert after(*leaderless, *wiped, host=ALL) == {EU | AP, EU | US | AP}


def test_an_unknown_name_is_denied_only_with_every_clusters_hosts():
    unknown, wiped = UnknownName(), (Step("kill", "us"), Step("corrupt", "us"))
    assert after(Step("lose", "eu"), *wiped, Step("start", "us"), host=unknown) == {"NXDOMAIN"}
    blind = *ALONE, *wiped, Step("stop-api", "us"), Step("start", "us")
    assert after(*blind, host=unknown) == {"SERVFAIL"}


def judging(step):
    """The step is taken at 10 s, and its detection time ends at 11 s."""
    model = Model()
    judge = Judge(model.views, 0)
    judge.begin(step, model.take(step), 10)
    judge.finish(10, 1)
    return judge


def is_wrong(step, answer, at):
    judge = judging(step)
    judge.replied("us-0", PLAIN, answer, at, at + 0.01)
    assert judge.right + judge.mistakes.total() == 1
    return bool(judge.mistakes)


def test_an_answer_may_be_old_only_during_the_detection_time_and_never_early():
    step, times = flip("pods", "eu"), (9, 10.5, 12)
    assert [is_wrong(step, EU, at) for at in times] == [False, False, True]
    assert [is_wrong(step, US, at) for at in times] == [True, False, False]


def test_a_detection_time_excuses_nothing_that_the_step_does_not_change():
    for answer in AP, EU | US, frozenset(), "NXDOMAIN", "SERVFAIL":
        assert is_wrong(flip("pods", "eu"), answer, 10.5)
    assert is_wrong(Step("kill", "eu"), US, 10.5)


def test_a_rollout_or_a_siblings_death_excuses_nothing():
    for step in Step("replace", "us", replica="us-0"), Step("kill-replica", "us", replica="us-1"):
        assert [is_wrong(step, each, 10.5) for each in (EU, US, "SERVFAIL")] == [False, True, True]
        judge = judging(step)
        judge.unanswered("us-0", 10, 12)
        assert judge.lost == 1


def test_a_drained_site_or_one_behind_a_balancer_alone_is_a_wrong_answer():
    for step in draining("eu")[0], Step("lose-behind-balancer", "eu", status="404"):
        assert (is_wrong(step, EU, 12), is_wrong(step, US, 12)) == (True, False)


def test_a_lost_query_counts_unless_its_nameserver_is_down():
    judge = judging(Step("kill", "eu"))
    for server, sent in ("eu-0", 1), ("us-0", 12), ("eu-0", 9), ("eu-0", 12), ("eu-1", 13):
        judge.unanswered(server, sent, sent + 2)
    assert (judge.lost, judge.lost_while_down) == (2, 3)


def test_a_seed_fixes_the_steps_and_they_cover_every_fault():
    def taken(seed):
        model = Model()
        return [step for step in itertools.islice(steps(model, seed), 150) if model.take(step)]

    first = taken(1)
    assert first == taken(1) != taken(2)
    assert {step.action for step in first} == DETECTION.keys()
    ends = "kill", "kill-replica", "replace", "lose", "lose-behind-balancer"
    assert not [step for step in first if step.action in ends and SURVIVOR in step.replicas]
