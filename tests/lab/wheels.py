"""Installs gslbdns from a source tree, with no package index."""

import sys
import sysconfig
import venv
import zipfile

from tests.lab.processes import run


def install(source, folder):
    """The Python of a new environment with the wheel of `source`, and with this environment's
    dependencies but not its checkout."""
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=source)
    venv.create(folder / "venv", symlinks=True)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    with zipfile.ZipFile(*folder.glob("*.whl")) as wheel:
        wheel.extractall(packages)
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "venv/bin/python"
    found = run(python, "-I", "-c", "import gslbdns; print(gslbdns.__file__)").stdout
    assert found.startswith(str(packages))
    return python
