"""A film as every reader returns it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from lungseg_monai.io.grid import Grid
from lungseg_monai.io.layout import AS_STORED, Layout

if TYPE_CHECKING:
    from pydicom import Dataset


@dataclass(frozen=True, eq=False)
class Radiograph:
    """A decoded film.

    Attributes:
        pixels: 2D, finite, bone bright and upright (head at the top, the patient's right on the left) as
            far as the file says. uint8, uint16 or float32, on no fixed scale. Smaller than the film when
            decoded at reduced size. It may be read-only, or share memory with a source array.
        shape: rows and columns of the full film as its format defines them. Masks are written like this.
        spacing: millimetres between rows and between columns of `shape`, or None when unknown.
        spacing_source: the tag or header that gave the spacing; empty when unknown.
        doubts: what the file leaves open, and only the pixels can settle.
        layout: the steps from the file's layout to upright.
        grid: the source's place in space, which a NIfTI mask needs in order to overlay it.
        header: the attributes of a DICOM source, patient details included, without its pixels.
    """

    pixels: np.ndarray = field(repr=False)
    shape: tuple[int, int]
    spacing: tuple[float, float] | None = None
    spacing_source: str = ""
    doubts: tuple[str, ...] = ()
    layout: Layout = AS_STORED
    grid: Grid | None = field(default=None, repr=False)
    header: Dataset | None = field(default=None, repr=False)

    @property
    def upright_shape(self) -> tuple[int, int]:
        return self.layout.turn_pair(self.shape)

    def to_upright(self, array: np.ndarray) -> np.ndarray:
        """Turn an array in the file's layout, such as its mask, like `pixels`."""
        return self.layout.to_upright(array)

    def to_stored(self, array: np.ndarray) -> np.ndarray:
        """Turn an upright array into the file's layout."""
        return self.layout.to_stored(array)
