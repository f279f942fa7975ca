from pathlib import Path

import numpy as np
from PIL import Image

from lungseg_monai.datasets import make_phantom
from tests.io.dicoms import levels


def phantom(rows=128, columns=128, seed=5):
    """A film from 0 to 1 and its labels. The tiny model does well on this seed."""
    film, labels = make_phantom(seed, 256)
    film = np.array(Image.fromarray(film).resize((columns, rows), Image.Resampling.BILINEAR), dtype=float)
    labels = np.array(Image.fromarray(labels).resize((columns, rows), Image.Resampling.NEAREST))
    return (film - film.min()) / np.ptp(film), labels


def save_film(path, seed=5, kind="PNG"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(levels(make_phantom(seed, 64)[0], 255)).save(path, kind)
    return path


def read_png(path):
    with Image.open(path) as image:
        return np.array(image)


def worse_dice(first, second):
    """The Dice of the lung that agrees less."""
    assert first.shape == second.shape
    sides = [(first == side, second == side) for side in (1, 2)]
    return min(2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in sides)


def contents(folder):
    """Every file but the journals, whose lines may come in any order."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {
        path.relative_to(folder): path.read_bytes()
        for path in files
        if path.suffix != ".jsonl" and path.name != "lock"
    }
