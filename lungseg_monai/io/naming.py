"""Output names that mirror an input tree."""

from collections.abc import Sequence
from pathlib import PurePath


def mask_names(inputs: Sequence[PurePath]) -> list[PurePath]:
    """Return a relative `.png` path for each relative input, distinct even where letter case is ignored.

    The input's own ending is kept (`x.dcm.png`), since it may be all that tells two films apart.
    """
    taken = {str(folder).casefold() for path in inputs for folder in path.parents}
    names = {}
    for path in sorted(inputs, key=lambda path: (path.suffix != ".png", path)):
        name = str(path) if path.suffix == ".png" else f"{path}.png"
        while name.casefold() in taken:
            name += ".png"
        taken.add(name.casefold())
        names[path] = PurePath(name)
    return [names[path] for path in inputs]
