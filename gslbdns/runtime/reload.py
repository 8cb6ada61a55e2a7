"""Watches and reloads the config file. An invalid file leaves the last good config in force."""

import logging
from collections.abc import Callable, Sequence
from contextlib import aclosing
from pathlib import Path

from msgspec.structs import replace

from gslbdns.aio.file_watcher import watch_files
from gslbdns.config.reader import read_config
from gslbdns.config.schema import Config
from gslbdns.model.fault import Fault, FaultError

log = logging.getLogger(__name__)

# These settings decide which components exist or what they bind, so a change needs a restart.
_FIXED = ("cluster", "source", "listen", "namespace", "state_directory", "shadow", "controller")
_OPTIONAL = ("multicluster", "k8gb")
"""These sections may be edited, but adding or removing one needs a restart."""


class Reloader:
    def __init__(self, path: Path, config: Config, apply: Callable[[Config], None]) -> None:
        self.faults: Sequence[Fault] = ()
        self._path = path
        self._config = config
        self._apply = apply

    async def run(self) -> None:
        async with aclosing(watch_files(lambda: [str(self._path)])) as checks:
            async for changed in checks:
                if changed:
                    self.reload()

    def reload(self) -> None:
        try:
            config, faults = self._reloadable(read_config(self._path))
        except FaultError as error:
            config, faults = self._config, list(error.faults)
            log.error("the config was not reloaded, and the last good one stays in force")
        for fault in faults:
            log.error("%s", fault)
        self.faults = faults
        if config != self._config:
            self._config = config
            self._apply(config)
            log.info("reloaded %s", self._path)

    def _reloadable(self, new: Config) -> tuple[Config, list[Fault]]:
        old = self._config
        fixed = [name for name in _FIXED if getattr(old, name) != getattr(new, name)]
        fixed += (n for n in _OPTIONAL if (getattr(old, n) is None) != (getattr(new, n) is None))
        if "cluster" in fixed:
            # The list of peers depends on the tag, so the whole file is rejected.
            raise FaultError(self._needs_restart("cluster"))
        if old.fleet is None and new.fleet is not None:
            fixed.append("fleet")
        kept = {name: getattr(old, name) for name in fixed}
        return replace(new, **kept), [self._needs_restart(name) for name in fixed]

    def _needs_restart(self, name: str) -> Fault:
        key = Config.__struct_encode_fields__[Config.__struct_fields__.index(name)]
        return Fault(f"{self._path}: {key}", "cannot change while running", "restart to apply it")
