"""The keys in the configured files. A bad file keeps its last good key until deleted."""

from collections.abc import Sequence
from pathlib import Path

import dns.name
import dns.tsig

from gslbdns.acme.updates import ScopedKey
from gslbdns.config.acme import AcmeKeyConfig
from gslbdns.config.tsig_keys import read_key
from gslbdns.model.fault import Fault, FaultError


class TsigKeyring:
    def __init__(self) -> None:
        self.faults: Sequence[Fault] = ()
        self._by_file: dict[str, dns.tsig.Key] = {}

    def read(self, configs: Sequence[AcmeKeyConfig]) -> None:
        """Blocks."""
        by_file, faults = dict[str, dns.tsig.Key](), list[Fault]()
        for file in dict.fromkeys(each.file for each in configs):
            try:
                key = read_key(Path(file))
            except FaultError as error:
                faults += error.faults
                if file not in self._by_file or _is_deleted(file):
                    continue
                key = self._by_file[file]
            if any(other.name == key.name and other != key for other in by_file.values()):
                faults.append(Fault(file, "another file's key has this name", "rename one"))
            else:
                by_file[file] = key
        self._by_file, self.faults = by_file, faults

    def keys(self, configs: Sequence[AcmeKeyConfig]) -> dict[dns.name.Name, ScopedKey]:
        """A change of the config's hosts, or a key's removal from it, counts at once."""
        found: dict[dns.name.Name, ScopedKey] = {}
        for each in configs:
            if key := self._by_file.get(each.file):
                earlier = found[key.name].hosts if key.name in found else ()
                found[key.name] = ScopedKey(key, (*earlier, *each.hosts))
        return found


def _is_deleted(file: str) -> bool:
    try:
        Path(file).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False
