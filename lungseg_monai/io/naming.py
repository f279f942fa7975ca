"""Output names that mirror an input tree."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath

# File systems allow 255 bytes. The rest is room for a number and for any format's ending.
_LONGEST_STEM = 235


def mask_names(inputs: Sequence[PurePath], taken: Iterable[str] = ()) -> list[PurePath]:
    """Return a relative `.png` path for each relative input, distinct even where letter case is ignored.

    The input's own ending is kept (`x.dcm.png`), since it may be all that tells two films apart. A name
    that is in use, by another input or among `taken`, gets a number (`x~2.png`).
    """
    paths = [path.as_posix() for path in inputs]
    used = {_folded(name) for name in taken}
    used.update(_folded(folder) for path in paths for folder in _folders(path))
    clashes: Counter[str] = Counter()
    names = [PurePath()] * len(paths)
    for index in sorted(range(len(paths)), key=lambda i: (not paths[i].endswith(".png"), paths[i])):
        stem = _stem(paths[index])
        name = f"{stem}.png"
        while _folded(name) in used:
            clashes[_folded(stem)] += 1
            name = f"{stem}~{clashes[_folded(stem)] + 1}.png"
        used.add(_folded(name))
        names[index] = PurePath(name)
    return names


def _stem(path: str) -> str:
    folder, slash, stem = path.removesuffix(".png").rpartition("/")
    while len(os.fsencode(stem)) > _LONGEST_STEM:
        stem = stem[:-1]
    return folder + slash + stem


def _folders(path: str) -> Iterable[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _folded(name: str) -> str:
    """Return what macOS and Windows take a name for."""
    return unicodedata.normalize("NFD", name).casefold()
