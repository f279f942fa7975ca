"""Other people's programs, against which the DICOM objects and the node are checked."""

import os
import shutil
from pathlib import Path

import pytest


def program(name, package):
    """Return a program's path, or skip the test. Not from a Python environment: pynetdicom has a storescu."""
    folders = [*os.get_exec_path(), "/usr/sbin"]
    system = [folder for folder in folders if not (Path(folder).parent / "pyvenv.cfg").exists()]
    return shutil.which(name, path=os.pathsep.join(system)) or pytest.skip(
        f"needs {name}, from the Debian package {package}"
    )
