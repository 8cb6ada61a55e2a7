"""Which keys stay when their files change."""

from gslbdns.acme.keyring import TsigKeyring
from gslbdns.config.acme import AcmeKeyConfig
from tests.acme.signing import KEY, SHOP, key_text


def test_a_key_outlasts_a_folder_that_cannot_be_read_but_not_its_deletion(tmp_path):
    folder, keyring = tmp_path / "keys", TsigKeyring()
    configs = [AcmeKeyConfig(str(folder / "acme.key"), (SHOP,))]
    folder.mkdir()
    (folder / "acme.key").write_text(key_text())
    keyring.read(configs)
    folder.rename(tmp_path / "moved")
    folder.symlink_to(folder)  # Even root cannot read through a loop.
    keyring.read(configs)
    assert (len(keyring.faults), list(keyring.keys(configs))) == (1, [KEY.name])
    folder.unlink()
    keyring.read(configs)
    assert (len(keyring.faults), keyring.keys(configs)) == (1, {})
