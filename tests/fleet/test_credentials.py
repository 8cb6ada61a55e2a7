import asyncio

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

from gslbdns.fleet.transport import network
from gslbdns.fleet.transport.credentials import FILES, CredentialsFolder
from gslbdns.fleet.transport.identity import identify
from gslbdns.model.fault import FaultError
from tests.fleet.certificates import issue, member, mount
from tests.fleet.members import World, still_flowing
from tests.lab.waiting import async_wait_for

ROOT = issue("root", ca=True)
OTHER = issue("other", ca=True)


@pytest.fixture(autouse=True)
def quick_refresh(monkeypatch):
    monkeypatch.setattr(network, "REFRESH_SECONDS", 0.05)


@pytest.mark.parametrize(
    ("common", "names", "tag"),
    [
        ("us", ["EU.fleet.gslbdns.io", "localhost"], "eu"),
        ("us", ["eu-west-1", "gslb.example.com"], "eu-west-1"),
        ("eu", [], "eu"),
        ("eu", ["gslb.example.com"], None),
        ("eu", ["*.fleet.gslbdns.io"], None),
        ("eu", ["eu.fleet.gslbdns.io.example.com"], None),
        ("eu", ["eu.fleet.gslbdns.io", "us.fleet.gslbdns.io"], None),
    ],
)
def test_a_certificate_names_exactly_one_tag(common, names, tag):
    certificate = issue(common, ROOT, names=names).certificate
    if tag:
        assert identify(certificate).tag == tag
    else:
        with pytest.raises(ValueError, match="the certificate names"):
            identify(certificate)


async def test_the_shapes_that_cert_manager_writes_link_with_each_other(tmp_path):
    middle = issue("middle", ROOT, ca=True)
    pkcs1 = {"key_format": PrivateFormat.TraditionalOpenSSL}
    async with World(tmp_path) as world:
        eu, us, za = world.add("eu"), world.add("us"), world.add("za")
        leaf = member("eu", middle, key=rsa.generate_private_key(65537, 2048))
        mount(eu.folder, leaf, [OTHER, ROOT], chain=[middle], **pkcs1)
        mount(us.folder, issue("us", OTHER), [ROOT, OTHER], **pkcs1)
        leaf = member("za", middle, key=ed25519.Ed25519PrivateKey.generate())
        mount(za.folder, leaf, [middle], chain=[middle])
        await us.start(eu=None)
        await za.start(eu=None)
        await eu.start(us=us.endpoint, za=za.endpoint)
        assert (await eu.linked("us")).received[0] == us.boot
        assert (await eu.linked("za")).received[0] == za.boot


def test_files_saved_on_windows_load(tmp_path):
    leaf = member("eu", ROOT)
    mount(tmp_path, leaf, [ROOT])
    for path in (tmp_path / name for name in FILES):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert CredentialsFolder(tmp_path, "eu").current.expiry <= leaf.certificate.not_valid_after_utc


def _key(encryption):
    return OTHER.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption)


BROKEN = {
    "is for 'us', but this cluster is 'eu'": (member("us", ROOT), {}),
    "not accepted under ca.crt": (member("eu", OTHER), {}),
    "purpose": (member("eu", ROOT, purposes=[ExtendedKeyUsageOID.SERVER_AUTH]), {}),
    "belongs to tls.crt": (member("eu", ROOT), {"tls_key": _key(serialization.NoEncryption())}),
    "unencrypted": (
        member("eu", ROOT),
        {"tls_key": _key(serialization.BestAvailableEncryption(b"password"))},
    ),
    "ca.crt: is not a list": (member("eu", ROOT), {"ca_crt": b""}),
    "tls.crt: is not a list": (member("eu", ROOT), {"tls_crt": ROOT.pem[:200]}),
    "larger than": (member("eu", ROOT), {"ca_crt": bytes(2**21)}),
}


@pytest.mark.parametrize("words", BROKEN)
def test_a_broken_set_stops_a_start_but_never_replaces_a_good_one(tmp_path, words):
    folder = CredentialsFolder(mount(tmp_path, member("eu", ROOT), [ROOT]), "eu")
    good = folder.current
    leaf, files = BROKEN[words]
    mount(tmp_path, leaf, [ROOT], **files)
    with pytest.raises(FaultError, match=words):
        CredentialsFolder(tmp_path, "eu")
    folder.refresh()
    assert folder.current is good
    assert words in str(folder.faults()[0])

    mount(tmp_path, member("eu", ROOT), [ROOT])
    folder.refresh()
    assert folder.current is not good and folder.faults() == []


def test_every_missing_file_is_named(tmp_path):
    with pytest.raises(FaultError) as raised:
        CredentialsFolder(tmp_path, "eu")
    assert [fault.place for fault in raised.value.faults] == [str(tmp_path / f) for f in FILES]


@pytest.mark.parametrize(("valid", "words"), [((-20, -10), "expired"), ((600, 900), "not yet")])
def test_a_set_outside_its_dates_will_do_for_a_start_only(tmp_path, valid, words):
    running = CredentialsFolder(mount(tmp_path, member("eu", ROOT), [ROOT]), "eu")
    good = running.current
    mount(tmp_path, member("eu", ROOT, valid=valid), [ROOT])
    running.refresh()
    assert running.current is good
    for folder in (running, CredentialsFolder(tmp_path, "eu")):
        assert [words in fault.problem for fault in folder.faults()] == [True]


async def test_a_set_that_is_not_yet_valid_is_taken_up_when_its_time_comes(tmp_path):
    folder = CredentialsFolder(mount(tmp_path, member("eu", ROOT), [ROOT]), "eu")
    old, faults = folder.current, []
    watching = asyncio.create_task(folder.watch(0.05, lambda: faults.extend(folder.faults())))
    try:
        mount(tmp_path, member("eu", ROOT, valid=(6, 900)), [ROOT])
        await async_wait_for(lambda: folder.current is not old)
    finally:
        watching.cancel()
    assert "not yet" in faults[0].problem and folder.faults() == []


async def test_a_new_ca_takes_over_and_the_old_one_is_shut_out(tmp_path):
    async with World(tmp_path) as world:
        old, new = world.root, issue("new", ca=True)
        eu, us, za = world.add("eu"), world.add("us"), world.add("za", roots=[old, new])
        await us.start(eu=None, za=None)
        await eu.start(us=us.endpoint)
        await za.start(us=us.endpoint)
        sessions = await us.linked("eu"), await us.linked("za")

        for each in (eu, us):
            before = each.fleet.certificate_expiry
            mount(each.folder, member(each.tag, new, valid=(-10, 1000)), [old, new])
            await async_wait_for(lambda e=each, b=before: e.fleet.certificate_expiry < b)
        assert all([await still_flowing(session) for session in sessions])

        mount(us.folder, member("us", new), [new])
        await async_wait_for(lambda: all(session.closed for session in sessions))
        await us.linked("eu")
        await za.fails("us", "does it trust")
        assert us.live("za") == []


async def test_a_link_ends_with_its_certificate_and_returns_with_a_new_one(tmp_path):
    async with World(tmp_path) as world:
        us = world.add("us")
        await us.start(eu=None)
        eu = world.add("eu", valid=(-10, 8))
        await eu.start(us=us.endpoint)
        session = await us.linked("eu")
        await async_wait_for(lambda: session.closed and eu.fleet.faults())
        assert "expired" in eu.fleet.faults()[0].problem
        mount(eu.folder, member("eu", world.root), [world.root])
        await us.linked("eu")
        await async_wait_for(lambda: not eu.fleet.faults())
