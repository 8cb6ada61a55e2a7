"""The model gives the documented answers, and the judge refuses others."""

import itertools
import sys

from soak.judge import Judge, Phase
from soak.model import Model, right_answers
from soak.schedule import steps
from soak.script import DETECTION, SITES, SURVIVOR, EmptyNonTerminal, Host, Step
from tests.lab.processes import run
from tests.lab.programs import ROOT

ORDER = "eu", "us", "ap"
PLAIN, PROBED = Host("failover", ORDER, False), Host("failover", ORDER, True)
ALL, WEIGHTED = Host("all", ORDER, False), Host("weighted", ORDER, False)
EU, US, AP = (frozenset([address]) for address in SITES.values())


def flip(what, site):
    return Step(f"flip-{what}", site, hosts=frozenset([PLAIN, PROBED, ALL, WEIGHTED]))


def after(*taken, at="us", host=PLAIN):
    model = Model()
    for step in taken:
        model.take(step)
    return right_answers([model.views[at]], host)


def test_it_imports_nothing_of_the_product():
    code = "import sys, soak.judge, soak.schedule; print(*sys.modules)"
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
    alone = Step("cut", "eu", "us"), Step("cut", "us", "ap"), Step("kill", "us")
    alone += (Step("corrupt", "us"),)
    start, parent = Step("start", "us"), EmptyNonTerminal()
    assert after(host=parent) == after(*alone, start, host=parent) == {frozenset()}
    assert after(*alone, Step("stop-api", "us"), start, host=parent) == {"SERVFAIL"}


def test_a_replica_that_starts_alone_has_only_its_saved_state():
    alone = Step("cut", "eu", "us"), Step("cut", "us", "ap"), Step("kill", "us")
    assert after(*alone, Step("start", "us")) == {EU}
    assert after(*alone, Step("corrupt", "us"), Step("start", "us")) == {US}
    blind = Step("corrupt", "us"), Step("stop-api", "us")
    assert after(*alone, *blind, Step("start", "us")) == {"SERVFAIL"}


def judging(step):
    """The step is taken at 10 s, and its detection time ends at 11 s."""
    model = Model()
    judge = Judge(model.views, 0)
    judge.phases += [Phase(10, step, model.take(step), 10), Phase(11, step, [model.views])]
    return judge


def is_wrong(step, answer, at):
    judge = judging(step)
    judge.replied("us", PLAIN, answer, at, at + 0.01)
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


def test_a_lost_query_counts_unless_its_nameserver_is_down():
    judge = judging(Step("kill", "eu"))
    for server, sent in ("eu", 1), ("us", 12), ("eu", 9), ("eu", 12), ("eu", 13):
        judge.unanswered(server, sent, sent + 2)
    assert (judge.lost, judge.lost_while_down) == (2, 3)


def test_a_seed_fixes_the_steps_and_they_cover_every_fault():
    def taken(seed):
        model = Model()
        return [step for step in itertools.islice(steps(model, seed), 150) if model.take(step)]

    first = taken(1)
    assert first == taken(1) != taken(2)
    assert {step.action for step in first} == DETECTION.keys()
    assert not {Step("kill", SURVIVOR), Step("lose", SURVIVOR)} & set(first)
