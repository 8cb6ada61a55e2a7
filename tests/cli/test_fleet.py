import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from cryptography import x509

from gslbdns.cli.main import cli
from gslbdns.fleet.transport.credentials import CredentialsFolder
from gslbdns.model.fault import FaultError
from tests.lab.programs import require


def init(out, *arguments):
    command = ["fleet", "init", "--out", str(out), *arguments]
    return CliRunner().invoke(cli, command, catch_exceptions=False).output


def files(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_it_writes_private_keys_and_certificates_that_a_strict_verifier_accepts(tmp_path):
    out = tmp_path / "new/fleet"
    init(out, "eu", "US", "eu")
    assert set(files(out)) == {"ca.crt", "ca.key"} | {
        f"{tag}/{name}" for tag in ("eu", "us") for name in ("ca.crt", "tls.crt", "tls.key")
    }
    assert {key.stat().st_mode & 0o777 for key in out.rglob("*.key")} == {0o600}
    certificate = x509.load_pem_x509_certificate((out / "us/tls.crt").read_bytes())
    assert certificate.not_valid_before_utc < datetime.now(UTC) - timedelta(hours=12)
    for purpose in ("sslclient", "sslserver"):
        verify = [require("openssl"), "verify", "-x509_strict", "-purpose", purpose]
        verify += ["-verify_hostname", "us.fleet.gslbdns.io", "-CAfile", out / "eu/ca.crt"]
        subprocess.run([*verify, out / "us/tls.crt"], check=True)


def test_a_later_run_adds_tags_and_changes_nothing_else(tmp_path):
    init(tmp_path, "eu")
    before = files(tmp_path)
    output = init(tmp_path, "eu", "za")
    assert before.items() < files(tmp_path).items()
    assert f"kept {tmp_path}/eu" in output and "--renew" in output
    assert files(tmp_path)["za/ca.crt"] == before["ca.crt"]
    assert CredentialsFolder(tmp_path / "za", "za").faults() == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_renew_replaces_one_tags_key_and_keeps_added_roots(tmp_path, line_end):
    init(tmp_path / "a", "eu", "us")
    init(tmp_path / "b", "eu")
    bundle = tmp_path / "a/eu/ca.crt"
    bundle.write_text(bundle.read_text() + (tmp_path / "b/ca.crt").read_text(), newline=line_end)
    before = files(tmp_path / "a")
    init(tmp_path / "a", "--renew", "eu")
    changed = {name for name, _ in files(tmp_path / "a").items() - before.items()}
    assert changed == {"eu/tls.crt", "eu/tls.key"}
    assert CredentialsFolder(tmp_path / "a/eu", "eu").faults() == []


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("ca.key", None, "ca.key: is missing"),
        ("ca.key", b"junk", "is not the unencrypted EC key"),
        ("ca.key", "eu/tls.key", "is not the unencrypted EC key"),
        ("ca.crt", None, "ca.crt: is missing"),
        ("eu/tls.crt", None, "--renew"),
        ("za", b"a file", "is not a folder"),
    ],
)
def test_a_damaged_folder_is_refused_untouched(tmp_path, name, content, words):
    init(tmp_path, "eu")
    if content is None:
        (tmp_path / name).unlink()
    else:
        (tmp_path / name).write_bytes(files(tmp_path).get(content, content))
    before = files(tmp_path)
    with pytest.raises(FaultError, match=words):
        init(tmp_path, "us", "eu", "za")
    assert files(tmp_path) == before


def test_every_bad_tag_is_named_and_nothing_is_written(tmp_path):
    command = [sys.executable, "-m", "gslbdns", "fleet", "init", "--out", tmp_path / "out"]
    done = subprocess.run([*command, "eu", "../up", "e u"], capture_output=True, text=True)
    assert done.returncode == 1
    assert [line.split(" is ")[0] for line in done.stderr.splitlines()] == [
        "error: TAG: '../up'",
        "error: TAG: 'e u'",
    ]
    assert list(tmp_path.iterdir()) == []
