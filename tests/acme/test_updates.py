"""What one real replica takes, and what it refuses."""

import socket
import time
from unittest.mock import patch

import dns.exception
import dns.message
import dns.query
import dns.rcode
import dns.rrset
import dns.tsig
import dns.update
import pytest

from gslbdns.acme import tokens
from gslbdns.nameserver import updates
from tests.acme.signing import KEY, NAME, SECRET, SHOP, acme_config, key_text, message, quoted, send
from tests.cli.running import cli, unpack
from tests.lab.netns import private_network
from tests.lab.objects import application, dns_endpoint
from tests.lab.processes import run
from tests.lab.replica import ZONE, Replica

OTHER_SECRET = "YW5vdGhlciBzZWNyZXQsIGZvciB0aGUgdGVzdHMgb25seQ=="
APPS = f"apps.{ZONE}"


def replica_in(folder, acme=None, **config):
    replica = Replica(folder, acme=acme_config(folder, **acme or {}), **config)
    static = (f"_acme-challenge.mixed.{APPS}", "TXT", "static")
    alias = (f"_acme-challenge.alias.{APPS}", "CNAME", "elsewhere.example.org")
    wildcard = application("apps", f"*.{APPS}", ["192.0.2.1"])
    replica.write("all", *wildcard, dns_endpoint("records", static, alias))
    return replica


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    with replica_in(tmp_path_factory.mktemp("acme"), dns={"workers": 2}) as replica:
        yield replica


@pytest.mark.parametrize("tcp", [False, True])
def test_tokens_stand_together_until_each_is_removed(replica, tcp):
    assert send(replica, add=["one"], tcp=tcp) == "NOERROR"
    as_lego = dns.update.UpdateMessage(ZONE, keyring=KEY)
    as_lego.replace(f"{NAME.upper()}.", 120, "TXT", "Two/2")
    assert send(replica, as_lego, tcp=tcp) == "NOERROR"
    replica.expect(NAME, quoted("one", "Two/2"), "TXT")
    replica.expect(NAME, set(), "A")  # The other worker may be an update behind.
    assert "has 2 ACME tokens" in cli("explain", NAME, "--server", replica.url).out
    assert send(replica, remove=["one"], tcp=tcp) == "NOERROR"
    replica.expect(NAME, quoted("Two/2"), "TXT")
    assert send(replica, remove=["Two/2", "unknown"], tcp=tcp) == "NOERROR"
    replica.expect(NAME, "NXDOMAIN", "TXT")


def test_a_token_changes_no_other_names_answer(replica):
    name = f"_acme-challenge.web.{APPS}"
    others = [f"web.{APPS}", f"x.web.{APPS}", f"x.{name}", SHOP]
    before = [replica.answer(each) for each in others]
    assert before == [{"192.0.2.1"}] * 3 + ["NXDOMAIN"]
    for each in (name, NAME):
        assert send(replica, add=["t"], name=each) == "NOERROR"
        replica.expect(each, quoted("t"), "TXT")
    assert [replica.answer(each) for each in others] == before
    send(replica, remove=["t"])


def test_a_token_joins_the_static_records_of_its_name(replica):
    name = f"_acme-challenge.mixed.{APPS}"
    send(replica, add=["t"], name=name)
    replica.expect(name, quoted("t", "static"), "TXT")
    send(replica, remove=["static", "t"], name=name)
    replica.expect(name, quoted("static"), "TXT")


def changed(change):
    update = message(add=["refused"])
    change(update)
    return update


CHAOS = dns.rrset.from_text(f"{NAME}.", 60, "CH", "TXT", "x")
REFUSED = [
    (message(add=["refused"], key=None), "REFUSED", "it is not signed"),
    (message(add=["refused"], name=SHOP), "REFUSED", f"{SHOP}. TXT is not a TXT record of"),
    (message(add=["refused"], name=f"_acme-challenge.x.{SHOP}"), "REFUSED", "do not cover"),
    (message(add=["refused"], name=f"_acme-challenge.x{APPS}"), "REFUSED", "do not cover"),
    (message(add=["refused"], name=f"_acme-challenge.a\\010b.{APPS}"), "REFUSED", "a\\010b"),
    (message(add=["refused"], name=f"_acme-challenge.alias.{APPS}"), "REFUSED", "has a CNAME"),
    (message(add=["refused"], name="_acme-challenge.example.org"), "NOTZONE", "not in the zone"),
    (message(add=["refused"], zone="example.com"), "NOTAUTH", "example.com. is not served"),
    (message(add=["refused", "a b"]), "REFUSED", "visible ASCII"),
    (message(add=map(str, range(33))), "REFUSED", "over 32 changes"),
    (changed(lambda u: u.add(f"{NAME}.", 60, "A", "192.0.2.9")), "REFUSED", f"{NAME}. A is not"),
    (changed(lambda u: u.delete(f"{NAME}.")), "REFUSED", f"{NAME}. ANY is not"),
    (changed(lambda u: u.update.append(CHAOS)), "FORMERR", "not of the class IN"),
    (changed(lambda u: u.present(f"{NAME}.")), "REFUSED", "prerequisites"),
]


@pytest.mark.parametrize(("update", "rcode", "why"), REFUSED)
def test_anything_else_is_refused_whole_and_logged(replica, update, rcode, why):
    before = len(replica.log())
    assert send(replica, update, tcp=True) == rcode
    replica.wait_until(lambda: why in replica.log()[before:], why)
    assert '"refused"' not in replica.answer(NAME, "TXT")


@pytest.mark.parametrize(
    ("key", "skew", "error"),
    [
        (dns.tsig.Key("stranger", SECRET), 0, dns.tsig.PeerBadKey),
        (dns.tsig.Key("acme", SECRET, "hmac-sha512"), 0, dns.tsig.PeerBadKey),
        (dns.tsig.Key("acme", OTHER_SECRET), 0, dns.tsig.PeerBadSignature),
        (KEY, -400, dns.tsig.PeerBadTime),
    ],
)
def test_a_wrong_key_or_time_gets_its_tsig_error(replica, key, skew, error):
    with patch("time.time", return_value=time.time() + skew):
        packet = message(add=["refused"], key=key).to_wire()
    with socket.create_connection(replica.endpoint(), 30) as client, pytest.raises(error):
        dns.query.send_tcp(client, packet)
        dns.query.receive_tcp(client, keyring=key)
    assert '"refused"' not in replica.answer(NAME, "TXT")


def test_no_damaged_update_is_taken_or_breaks_anything(replica):
    packet = message(add=["refused"]).to_wire()
    flipped = (packet[:n] + bytes([packet[n] ^ 1]) + packet[n + 1 :] for n in range(4, 150, 9))
    with (
        socket.create_connection(replica.endpoint(), 30) as client,
        client.makefile("rb") as reader,
    ):
        for each in (packet[:12], packet[:-1], packet + b"x", *flipped):
            dns.query.send_tcp(client, each)
            assert reader.read(int.from_bytes(reader.read(2)))[3] & 15
    assert "Traceback" not in replica.log()


def test_a_replayed_addition_does_not_bring_its_token_back(replica):
    name = f"_acme-challenge.replayed.{APPS}"
    packet = message(add=["t"], name=name).to_wire()
    with (
        socket.create_connection(replica.endpoint(), 30) as client,
        client.makefile("rb") as reader,
    ):

        def send_packet():
            dns.query.send_tcp(client, packet)
            assert reader.read(int.from_bytes(reader.read(2)))[3] & 15 == 0

        send_packet()
        replica.expect(name, quoted("t"), "TXT")
        send(replica, remove=["t"], name=name)
        replica.expect(name, set(), "TXT")
        send_packet()
    # An answer that has a later token also has whatever the replay did.
    send(replica, add=["later"], name=name)
    replica.expect(name, quoted("later"), "TXT")
    send(replica, add=["t"], name=name)
    replica.expect(name, quoted("later", "t"), "TXT")


def test_a_packet_that_is_slow_to_parse_never_reaches_the_main_process(replica):
    query = dns.message.make_query("a." * 120, "SOA")
    query.question *= 300
    query.use_tsig(KEY)
    before = replica.metric("gslbdns_dns_updates_limited_total")
    with socket.create_connection(replica.endpoint(), 30) as client:
        dns.query.send_tcp(client, query.to_wire(max_size=4096))
        assert dns.query.receive_tcp(client)[0].rcode() == dns.rcode.REFUSED
    replica.wait_until(lambda: replica.metric("gslbdns_dns_updates_limited_total") > before)


def test_too_many_tokens_are_refused(replica):
    name, texts = f"_acme-challenge.full.{APPS}", [f"t{n}" for n in range(tokens.MAX_FOR_NAME)]
    assert send(replica, add=texts, name=name) == "NOERROR"
    assert send(replica, add=["more"], name=name) == "REFUSED"
    assert send(replica, add=["more"], remove=["t0"], name=name) == "NOERROR"


def test_a_flood_is_turned_away_by_the_worker_and_tcp_still_works(tmp_path):
    unsigned, count = message(add=["x"], key=None).to_wire(), 40 * updates.PER_SECOND
    with replica_in(tmp_path) as replica, socket.socket(type=socket.SOCK_DGRAM) as client:
        client.connect(replica.endpoint())
        began = time.monotonic()
        for _ in range(count):
            client.send(unsigned)
            assert replica.answer(f"a.{APPS}") == {"192.0.2.1"}
        assert send(replica, add=["t"], tcp=True) == "NOERROR"
        seen = replica.metric("gslbdns_acme_updates_total", outcome="refused")
        assert 0 < seen <= updates.PER_NETWORK * (time.monotonic() - began + 2)
        assert replica.metric("gslbdns_dns_updates_limited_total") > 0


def test_nsupdate_is_answered_from_the_address_that_it_asked(tmp_path):
    with private_network() as network:
        network.add("192.0.2.53", "2001:db8::53")
        with replica_in(tmp_path, listen={"dns": ["0.0.0.0:53", "[::]:53"]}) as replica:
            for text, address in (("four", "192.0.2.53"), ("six", "2001:db8::53")):
                local = "::1" if ":" in address else "127.0.0.1"
                script = f"server {address}\nlocal {local}\nupdate add {NAME} 60 TXT {text}\nsend\n"
                run("nsupdate", "-k", tmp_path / "acme.key", input=script)
            assert replica.metric("gslbdns_acme_tokens") == 2


@pytest.mark.parametrize("config", [{}, {"stateDirectory": "state"}])
def test_a_lone_replica_keeps_a_token_on_disk_until_it_expires(tmp_path, config):
    with replica_in(tmp_path, **config) as replica:
        assert send(replica, add=["kept"]) == "NOERROR"
        replica.kill()
        replica.configure(acme=replica.config["acme"] | {"tokenSeconds": 2})
        replica.start()
        assert send(replica, add=["forgotten"]) == "NOERROR"
        replica.expect(NAME, quoted("kept"), "TXT")


def test_keys_follow_the_config_and_their_files_and_no_secret_is_shown(tmp_path):
    def outcome(secret):
        try:
            return send(replica, add=["t"], key=dns.tsig.Key("acme", secret), tcp=True)
        except (dns.tsig.PeerError, dns.exception.FormError):  # The response is not signed.
            return "NOTAUTH"

    with Replica(tmp_path) as replica:
        assert send(replica, add=["t"], key=None) == "NOTIMP"
        replica.configure(acme=acme_config(tmp_path))
        replica.wait_until(lambda: outcome(SECRET) == "NOERROR", "the key")
        (tmp_path / "acme.key").write_text(key_text(f"{OTHER_SECRET}!"))
        replica.wait_until(lambda: "not base64" in str(replica.faults()), "a fault")
        assert outcome(SECRET) == "NOERROR"
        cli("supportbundle", "--server", replica.url, "-f", tmp_path / "bundle.tgz")
        (tmp_path / "acme.key").write_text(key_text(OTHER_SECRET))
        replica.wait_until(lambda: outcome(OTHER_SECRET) == "NOERROR", "the new key")
        assert outcome(SECRET) == "NOTAUTH"
        (tmp_path / "acme.key").unlink()
        replica.wait_until(lambda: outcome(OTHER_SECRET) == "NOTAUTH", "the revocation")
        replica.configure(acme={})
        replica.wait_until(lambda: send(replica, add=["t"], key=None) == "NOTIMP", "no key")
    for text in (replica.log(), *unpack(tmp_path / "bundle.tgz").values()):
        assert SECRET[:20] not in text and OTHER_SECRET[:20] not in text
