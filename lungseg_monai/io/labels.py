"""The values of masks, as read from files and as written to them."""

import numpy as np

from lungseg_monai.io.raster import Raster
from lungseg_monai.io.tones import look_up


def mask_values(raster: Raster) -> np.ndarray:
    """Return (rows, columns) values, or (rows, columns, 3) uint8 for a coloured mask."""
    values, alpha = raster.colour_and_alpha()
    if raster.palette is not None:
        values = _tones_or_indices(values, raster.palette)
    if values.ndim == 3 and all(np.array_equal(values[..., 0], values[..., i]) for i in (1, 2)):
        values = values[..., 0]
    if alpha is not None:
        drawn = np.where(alpha > 0 if values.ndim == 2 else alpha[..., None] > 0, values, 0)
        values = alpha if (values == values[0, 0]).all() or not drawn.any() else drawn
    if values.ndim == 3 and values.dtype != np.uint8:
        peak = values.max()
        values = np.rint(values * (255 / peak if peak > 255 or values.dtype.kind == "f" else 1))
        return values.astype(np.uint8)
    dtype = np.dtype(np.uint8) if values.dtype == bool else values.dtype.newbyteorder("=")
    return np.require(values, dtype, requirements=["C", "W"])


def _tones_or_indices(indices: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Only the entries in use count: writers fill the rest of a palette with anything."""
    in_use = np.zeros(int(indices.max()) + 1, dtype=bool)
    # Every index but the first follows a different one, and a mask has few such edges.
    flat = indices.ravel()
    in_use[flat[0]] = in_use[flat[1:][flat[1:] != flat[:-1]]] = True
    colours = palette.take(np.flatnonzero(in_use), axis=0, mode="clip")
    grey = (colours == colours[:, :1]).all()
    one_tone_for_all = len(colours) > 1 and (colours == colours[0]).all()
    return look_up(palette[:, 0], indices) if grey and not one_tone_for_all else indices


def as_labels(labels: np.ndarray) -> np.ndarray:
    """Return a mask as uint8, refusing values that the conversion would change."""
    converted = labels.astype(np.uint8, copy=False)
    if labels.ndim != 2 or (labels.dtype not in (bool, np.uint8) and not np.array_equal(converted, labels)):
        raise ValueError(f"labels must be 2D whole numbers from 0 to 255, not {labels.dtype} {labels.shape}")
    return converted
