"""What a format's decoder returns, before it is taken as a film or as a mask."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from lungseg_monai.io.grid import Grid
from lungseg_monai.io.layout import AS_STORED, Layout

if TYPE_CHECKING:
    from pydicom import Dataset


@dataclass(frozen=True, eq=False)
class Raster:
    """Decoded samples. The fields that `Radiograph` also has mean the same there.

    Attributes:
        samples: (rows, columns), or with a last axis of grey and alpha, RGB or RGBA.
        palette: a row of 8-bit RGB for each value of `samples`.
        inverted: whether low values are white.
    """

    samples: np.ndarray
    shape: tuple[int, int]
    palette: np.ndarray | None = None
    inverted: bool = False
    spacing: tuple[float, float] | None = None
    spacing_source: str = ""
    doubts: tuple[str, ...] = ()
    layout: Layout = AS_STORED
    grid: Grid | None = None
    header: Dataset | None = field(default=None, repr=False)

    def turned(self, layout: Layout) -> Raster:
        """Apply a rotation that the format itself prescribes."""
        if layout == AS_STORED:
            return self
        # ITK ignores the rotation, so the grid leads each pixel back to its place in the file.
        flips = np.array([layout.flip_rows, layout.flip_columns])
        shape = layout.turn_pair(self.shape)
        steps, origin = np.diag(np.where(flips, -1.0, 1.0)[::-1]), (flips * (np.array(shape) - 1))[::-1]
        if layout.transpose:
            steps, origin = steps[:, ::-1], origin[::-1]
        grid = Grid.from_lps(shape[::-1], steps, origin.tolist())
        return replace(self, samples=layout.to_upright(self.samples), shape=shape, grid=grid)

    def colour_and_alpha(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Return grey (2D) or RGB samples, and the alpha channel if it varies."""
        if self.samples.ndim == 2:
            return self.samples, None
        channels = self.samples.shape[2]
        colour = self.samples[..., 0] if channels < 3 else self.samples[..., :3]
        alpha = self.samples[..., -1]
        return colour, alpha if channels in (2, 4) and alpha.min() != alpha.max() else None
