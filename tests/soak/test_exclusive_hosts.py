"""Each rule for an exclusive host can fail."""

import pytest

from soak.judge import Judge
from soak.model import Model
from soak.script import EXCLUSIVE, SITES, Drain, Step

HOST = EXCLUSIVE[0]
EU, US, AP = (frozenset([address]) for address in SITES.values())
EU_FAILS = Step("flip-pods", "eu", hosts=frozenset([HOST]))


class Run:
    """The host is answered with eu from the start."""

    def __init__(self):
        self.model = Model()
        self.judge = Judge(self.model.views, 0)
        assert not self.flaw(EU, 1)

    def take(self, step, now):
        self.judge.begin(step, self.model.take(step), now)
        self.judge.finish(now, self.model.detection(step))

    def flaw(self, answer, sent, server="us-0", took=0.01):
        self.judge.mistakes.clear()
        self.judge.replied(server, HOST, answer, sent, sent + took)
        return "".join(map(str, self.judge.mistakes))


@pytest.fixture
def run():
    return Run()


@pytest.mark.parametrize(("later", "wrong"), [(1.9, True), (2.1, False)])
def test_two_sites_need_a_ttl_between_them_across_nameservers(run, later, wrong):
    run.take(EU_FAILS, 10)
    assert not run.flaw(EU, 10.5, "eu-1")
    assert ("within a TTL" in run.flaw(US, 10.5 + later, "ap-0")) == wrong


def test_a_reply_that_waited_in_a_frozen_socket_is_not_dated_by_its_query(run):
    run.take(EU_FAILS, 10)
    assert not run.flaw(EU, 10.5)
    assert not run.flaw(US, 11, "ap-0", took=1.9)


@pytest.mark.parametrize(
    ("step", "due"),
    [
        (EU_FAILS, 23),
        (Step("lose", "eu"), 22),
        (Step("drain", "ap", drain=Drain(0, "eu", "ap")), 23),
    ],
)
def test_servfail_must_end(run, step, due):
    run.take(step, 10)
    assert not run.flaw("SERVFAIL", due - 0.1)
    assert "has had the time" in run.flaw("SERVFAIL", due + 0.1)
    assert not run.flaw(US, due + 0.2)
    assert run.flaw(EU, due + 5)


def test_later_steps_that_do_not_concern_the_host_do_not_put_that_off(run):
    run.take(EU_FAILS, 10)
    run.take(Step("cut", "eu", "us"), 15)
    run.take(Step("fill-disk", "us"), 21)
    assert run.flaw("SERVFAIL", 23.1)


def test_a_standby_sites_failure_excuses_no_servfail(run):
    run.take(Step("flip-pods", "us", hosts=frozenset([HOST])), 10)
    assert run.flaw("SERVFAIL", 10.5)


def test_a_minority_must_give_servfail_and_the_majority_must_not(run):
    run.take(Step("cut", "eu", "us"), 10)
    run.take(Step("cut", "us", "ap"), 20)
    assert not run.flaw(EU, 24)
    assert run.flaw(EU, 26)
    assert not run.flaw("SERVFAIL", 100)
    assert run.flaw("SERVFAIL", 100, "ap-0")


def test_servfail_may_last_without_two_apis_or_a_healthy_site(run):
    run.take(Step("stop-api", "eu"), 10)
    run.take(Step("stop-api", "ap"), 20)
    assert not run.flaw("SERVFAIL", 100)
    run = Run()
    for now, site in enumerate(SITES, 1):
        run.take(Step("flip-pods", site, hosts=frozenset([HOST])), 10 * now)
    assert not run.flaw("SERVFAIL", 100)
    assert run.flaw(EU, 101)


def test_there_is_no_failback(run):
    run.take(EU_FAILS, 10)
    assert not run.flaw(US, 20)
    run.take(EU_FAILS, 30)
    assert not run.flaw(US, 40)
    assert "stayed healthy" in run.flaw(EU, 50)
