"""The files under a folder."""

import os
from collections.abc import Iterable
from pathlib import Path


def find_files(root: Path | str, exclude: Iterable[Path | str] = ()) -> list[Path]:
    """Return every regular file under `root`, sorted."""
    left_out = {Path(folder).resolve() for folder in exclude}
    found = []
    for folder, folders, names in os.walk(root):
        folders[:] = [f for f in folders if f[0] != "." and Path(folder, f).resolve() not in left_out]
        found += [Path(folder, name) for name in names if name[0] != "."]
    return sorted(found)
