import pytest
import yaml
from click.testing import CliRunner

from gslbdns.cli.main import cli
from gslbdns.model.fault import FaultError
from tests.lab.programs import ROOT

SHIPPED = (ROOT / "config/coredns/Corefile").read_text()
PLAIN = SHIPPED.partition("# begin")[0]

SUBMARINER = (
    "#lighthouse-start\nclusterset.local:53 {\n    forward . 192.0.2.42\n}\n#lighthouse-end\n"
)


def managed(folder="/etc/coredns/custom"):
    """k3s names the folder in full, and AKS as `custom`."""
    overrides = PLAIN.replace("    loop\n", f"    loop\n    import {folder}/*.override\n")
    return f"{overrides}import {folder}/*.server\n"


def corefile(text, *options, address="10.96.0.53"):
    arguments = ["-", "--address", address, *options]
    return CliRunner().invoke(cli, ["corefile", *arguments], input=text, catch_exceptions=False)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        SHIPPED,
        SHIPPED.replace("0.53:", "0.99:"),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        SHIPPED.replace("\n", "\r\r\n"),
        PLAIN.replace("\n", "\r\r\r\n"),
    ],
    ids=["plain", "again", "moved", "windows", "converted twice", "converted three times"],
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
        ('.:53 {\n log "\n kubernetes cluster.local\n}\n', ":2: this quote is never closed"),
        ("# begin gslbdns\n" + PLAIN, ":1: `# begin gslbdns` has no end"),
        (f"# begin gslbdns\n{PLAIN}# begin gslbdns\n# end gslbdns\n", ":1: `# begin gslbdns` has"),
        ("a {\n" * 50, ":11: a stray '{'"),
        (PLAIN + "clusterset.local {\n whoami\n}", ":20: there is a block for clusterset.local:53"),
        (PLAIN + "a.test:5399 {\n whoami\n}", ":20: this block has port 5399"),
        ("#" * 2**21, "larger than 1 MiB"),
    ],
    ids=[
        "empty",
        "unclosed",
        "stray",
        "quote",
        "no end",
        "two starts",
        "deep",
        "taken",
        "port",
        "huge",
    ],
)
def test_a_corefile_that_cannot_take_the_blocks_is_refused(text, expected_text):
    with pytest.raises(FaultError) as caught:
        corefile(text)
    assert expected_text in str(caught.value)


def test_the_address_must_be_an_address():
    result = corefile(PLAIN, address="gslbdns.example:53")
    assert (result.exit_code, "CoreDNS forwards to no names" in result.stderr) == (2, True)


@pytest.mark.parametrize("folder", ["/etc/coredns/custom", "custom", "./custom"])
def test_a_corefile_that_its_platform_restores_is_printed_with_a_warning(folder):
    result = corefile(managed(folder))
    assert result.stdout.startswith(managed(folder) + "# begin gslbdns\n")
    assert ":21: AKS and k3s put this Corefile back" in result.stderr
    assert "--custom" in result.stderr and "coredns-custom" in result.stderr
    assert corefile(PLAIN).stderr == ""


@pytest.mark.parametrize(
    ("text", "overrides"),
    [
        (managed(), "/etc/coredns/custom/*.override"),
        ("\ufeff" + managed().replace("\n", "\r\n"), "/etc/coredns/custom/*.override"),
        (managed("custom"), "*.override"),
        (managed("./custom"), "*.override"),
    ],
    ids=["k3s", "windows", "aks", "dot"],
)
def test_custom_prints_the_blocks_alone_in_a_config_map(text, overrides):
    result = corefile(text, "--custom")
    blocks = SHIPPED.partition("# begin gslbdns\n")[2].removesuffix("# end gslbdns\n")
    blocks = blocks.replace("    cache 30\n", f"    cache 30\n    import {overrides}\n")
    assert yaml.safe_load(result.stdout) == {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "coredns-custom", "namespace": "kube-system"},
        "data": {"gslbdns.server": blocks},
    }
    assert "gslbdns.server: |\n" in result.stdout
    assert "lighthouse.server, add --no-clusterset" in result.stderr


def test_custom_is_refused_where_coredns_would_ignore_it_or_get_the_blocks_twice():
    with pytest.raises(FaultError, match=r"imports no `\*.server` files"):
        corefile(PLAIN, "--custom")
    with pytest.raises(FaultError, match=":22: it has gslbdns's blocks already"):
        corefile(corefile(managed()).stdout, "--custom")


@pytest.mark.parametrize(
    "text",
    [
        SUBMARINER + PLAIN,
        PLAIN + SUBMARINER,
        SUBMARINER + SHIPPED,
        SUBMARINER.replace("-start", "-start AUTO-GENERATED SECTION. DO NOT EDIT") + PLAIN,
        SUBMARINER.replace("}\n", "}\nsupercluster.local:53 {\n forward . 192.0.2.42\n}\n") + PLAIN,
        (SUBMARINER + PLAIN).replace(":53 ", ":5353 "),
    ],
    ids=["first", "last", "joined-later", "operator", "custom-domain", "port"],
)
def test_submariners_block_stays_the_only_one_for_its_zone(text):
    result = corefile(text)
    before, _, added = result.stdout.partition("# begin gslbdns\n")
    assert before == text.partition("# begin")[0]
    assert added.startswith("cluster.local:53") and "clusterset" not in added
    assert "Submariner's block is left alone" in result.stderr
    assert corefile(result.stdout).stdout == result.stdout


def test_custom_leaves_submariners_zone_alone_too():
    for result in (
        corefile(SUBMARINER + managed(), "--custom"),
        corefile(managed(), "--custom", "--no-clusterset"),
    ):
        assert "cluster.local:53" in result.stdout and "clusterset" not in result.stdout
        assert "--no-clusterset" not in result.stderr


def test_anybody_elses_block_for_the_zone_is_kept_only_on_request():
    text = "#lighthouse-start\n#lighthouse-end\nclusterset.local {\n whoami\n}\n" + PLAIN
    with pytest.raises(FaultError, match="to keep it, add --no-clusterset"):
        corefile(text)
    assert corefile(text, "--no-clusterset").stdout.count("clusterset.local") == 1
