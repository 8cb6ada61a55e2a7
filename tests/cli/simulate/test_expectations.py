"""An expectation passes, misses or is refused. None passes by checking nothing."""

from pathlib import Path

import pytest

from gslbdns.model.fault import FaultError
from tests.cli.simulate.git import HOST, ZONE, app, report, simulate, write
from tests.lab import objects

BLOG = f"blog.{ZONE}"
WORDS = "eu=a.yaml us=b.yaml --expect e.yaml"


@pytest.fixture(autouse=True)
def fleet(in_tmp_path):
    wild = objects.ingress("wild", f"*.apps.{ZONE}", services=["shop"])
    write(a=app() + app("blog") + [objects.gslb("wild"), wild], b=app())


@pytest.mark.parametrize(
    ("text", "miss"),
    [
        (f"{{host: {HOST.upper()}., sites: EU, status: NOERROR}}", ""),
        (f"{{host: {HOST}, sites: [eu, us]}}", "expected sites eu+us, got eu at eu+us"),
        (f"{{host: {HOST}, when: {{lose: eu}}, sites: us, healthy: true}}", ""),
        (f"{{host: {HOST}, when: {{isolate: us}}, sites: eu}}", "expected sites eu, got us at us"),
        (f"{{host: {HOST}, when: {{isolate: us}}, at: eu, sites: eu}}", ""),
        (f"{{host: {HOST}, when: {{cut: 'us:eu'}}, client: 192.0.2.9, sites: eu}}", ""),
        (f"{{host: {HOST}, addresses: 192.0.2.1}}", "expected addresses 192.0.2.1, got <eu>"),
        (f"{{host: {HOST}, cname: a.example}}", "expected cname a.example, got none"),
        (f"{{host: {HOST}, when: {{lose: [eu, us]}}, healthy: false}}", "no nameserver is left"),
        (f"{{host: {BLOG}, when: {{lose: eu}}, healthy: true}}", "got SERVFAIL"),
        (f"{{host: {BLOG}, when: {{lose: eu}}, sites: []}}", "expected sites none, got SERVFAIL"),
        (f"{{host: {BLOG}, when: {{lose: eu}}, status: SERVFAIL}}", ""),
        (f"{{host: x.apps.{ZONE}, status: NOERROR}}", ""),
        (f"{{host: all, except: [{BLOG}, '*.apps.{ZONE}'], when: {{drain: eu}}, sites: us}}", ""),
    ],
)
def test_a_pass_or_a_miss(text, miss):
    Path("e.yaml").write_text(f"# ours\n- {text}\n")
    *misses, summary = simulate(WORDS, status=bool(miss)).stdout.splitlines()
    assert summary == f"1 checked, {int(bool(miss))} missed"
    assert [line.startswith("miss: e.yaml:2: ") and miss in line for line in misses] == (
        [True] if miss else []
    )


def test_a_host_that_a_change_removes_is_a_miss():
    Path("e.yaml").write_text(f"- {{host: all, except: '*.apps.{ZONE}', healthy: true}}")
    assert report(WORDS)["checked"] == 2
    misses = report(f"{WORDS} --replace eu=b.yaml", status=1)["misses"]
    assert [(miss["host"], "NXDOMAIN" in miss["message"]) for miss in misses] == [(BLOG, True)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "nothing is expected"),
        ("[]", "nothing is expected"),
        ("- \n", "'host' is missing"),
        ("- {host: [], healthy: true}", "host"),
        (f"- {{host: {HOST}, sites: }}", "nothing is expected"),
        (f"- {{host: {HOST}, site: eu}}", "did you mean 'sites'"),
        (f"- {{host: {HOST}, when: {{loose: eu}}, sites: eu}}", "did you mean 'lose'"),
        (f"- {{host: {HOST}, when: {{lose: }}, sites: eu}}", "names nothing"),
        (f"- {{host: shp.{ZONE}, status: NXDOMAIN}}", f"e.yaml:1: .*the nearest are {HOST}"),
        (f"- {{host: all, except: shp.{ZONE}, healthy: true}}", "no cluster serves the host"),
        (f"- {{host: {HOST}, except: {HOST}, healthy: true}}", "leaves no host"),
        (f"- {{host: {HOST}, when: {{lose: ue}}, sites: eu}}", "no site 'ue'"),
        (f"- {{host: {HOST}, when: {{cut: 'eu:ap'}}, sites: eu}}", "no cluster 'ap'"),
        (f"- {{host: {HOST}, at: ap, sites: eu}}", "no cluster 'ap'"),
        (f"- {{host: {HOST}, sites: ap}}", "no site 'ap'"),
        (f"- {{host: {HOST}, when: {{lose: eu}}, at: eu, sites: us}}", "cannot be asked"),
        (f"- {{host: {HOST}, client: nobody, sites: eu}}", "describes no client"),
    ],
)
def test_what_could_pass_in_silence_is_refused(text, message):
    Path("e.yaml").write_text(text)
    with pytest.raises(FaultError, match=message):
        simulate(WORDS)
