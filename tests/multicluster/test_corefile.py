import pytest
from click.testing import CliRunner

from gslbdns.cli.main import cli
from gslbdns.model.fault import FaultError
from tests.lab.programs import ROOT

SHIPPED = (ROOT / "config/coredns/Corefile").read_text()
PLAIN = SHIPPED.partition("# begin")[0]


def corefile(text, *options, address="10.96.0.53"):
    arguments = ["-", "--address", address, *options]
    return CliRunner().invoke(cli, ["corefile", *arguments], input=text, catch_exceptions=False)


@pytest.mark.parametrize(
    "text",
    [PLAIN, SHIPPED, SHIPPED.replace("0.53:", "0.99:"), "\ufeff" + PLAIN.replace("\n", "\r\n")],
    ids=["plain", "again", "moved", "windows"],
)
def test_the_command_prints_the_shipped_corefile(text):
    assert corefile(text).stdout == SHIPPED


def test_the_users_port_domain_options_and_selector_carry_over():
    text = """(common) {
  errors
}
example.org { # { not a brace
  forward . 192.0.2.1
}
dns://.:{$PORT} {
  template IN A x {
    answer "{{ .Name }} # A 192.0.2.1"
  }
  kubernetes K8S.example. in-addr.arpa {
    labels app in (a, b)
  }
  autopath @kubernetes
}"""
    result = corefile(text, "--cluster-domain", "k8s.example", address="[fd00::53]:5354")
    before, _, added = result.stdout.partition("\n# begin gslbdns\n")
    assert before == text
    assert added.startswith("k8s.example:{$PORT} {")
    assert 'answer "{{ .Name }} # A 192.0.2.1"' in added
    assert "labels app in (a, b),!networking.gslbdns.io/override" in added
    assert "forward . [fd00::53]:5354 127.0.0.1:5399" in added
    assert ":14: check `autopath`" in result.stderr
    assert "autopath" not in added


def test_what_would_stop_coredns_or_take_our_queries_is_not_copied():
    text = """(common) {
  log
  forward . 192.0.2.1
}
. {
  import common
  import custom/*.override
  file db.root
  kubernetes cluster.local clusterset.local {
    multicluster clusterset.local
    fallthrough
  }
}"""
    result = corefile(text)
    added = result.stdout.partition("# begin gslbdns")[2]
    assert [w for w in ("common", "192.0.2.1", "file", "multicluster") if w in added] == []
    assert "cluster.local:53 {\n    log\n    import custom/*.override\n" in added
    warned = [line.split("`")[1] for line in result.stderr.splitlines()]
    assert warned == ["import", "multicluster", "fallthrough"]


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("", "no server block has the `kubernetes` plugin for cluster.local"),
        (".:53 {\n kubernetes cluster.local\n", ":1: this block is never closed"),
        (PLAIN + "}", ":20: a stray '}'"),
        ("a {\n" * 50, ":11: a stray '{'"),
        (PLAIN + "clusterset.local {\n whoami\n}", ":20: there is a block for clusterset.local:53"),
        (PLAIN + "a.test:5399 {\n whoami\n}", ":20: this block has port 5399"),
        ("#" * 2**21, "larger than 1 MiB"),
    ],
    ids=["empty", "unclosed", "stray", "deep", "taken", "port", "huge"],
)
def test_a_corefile_that_cannot_take_the_blocks_is_refused(text, expected_text):
    with pytest.raises(FaultError) as caught:
        corefile(text)
    assert expected_text in str(caught.value)


def test_the_address_must_be_an_address():
    result = corefile(PLAIN, address="gslbdns.example:53")
    assert (result.exit_code, "CoreDNS forwards to no names" in result.stderr) == (2, True)
