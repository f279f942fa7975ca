"""From samples of any type and colour to a film's grey tones."""

import numpy as np

from lungseg_monai.io.errors import NotARadiograph
from lungseg_monai.io.raster import Raster

_CONSTANT = "the image is constant: every pixel has the same value"


def film_tones(raster: Raster) -> np.ndarray:
    """Return finite grey tones, white high, as uint8, uint16 or float32."""
    colour, alpha = raster.colour_and_alpha()
    if raster.palette is None:
        pixels = _grey(_plain_type(colour))
    else:
        pixels = look_up(_grey(raster.palette[None])[0], colour)
    if raster.inverted:
        pixels = pixels.max() - pixels
    if alpha is not None:
        visible = alpha > 0
        pixels = np.where(visible, pixels, pixels.min(where=visible, initial=pixels.max()))
    # Nearly every film already varies along its middle row, which saves two passes over it.
    if np.ptp(pixels[len(pixels) // 2]) == 0 and np.ptp(pixels) == 0:
        raise NotARadiograph(_CONSTANT)
    return pixels


def _plain_type(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "b" or (samples.dtype.kind == "u" and samples.itemsize <= 2):
        return samples.astype(f"u{samples.itemsize}", copy=False)
    if samples.dtype.kind == "f":
        return _unit_range(samples)
    low, high = samples.min(), samples.max()
    if int(high) - int(low) < 2**16:
        # Both sides wrap around alike, so the difference is exact.
        return np.subtract(samples, low, dtype=np.uint16, casting="unsafe")
    return _unit_range(samples.astype(np.float64))


def _unit_range(samples: np.ndarray) -> np.ndarray:
    """Scale to 0..1, so that float32 holds any range. NaN becomes black."""
    samples = samples.astype(np.promote_types(samples.dtype, np.float32), copy=False)
    low, high = samples.min(), samples.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        finite = samples[np.isfinite(samples)]
        if not finite.size:
            raise NotARadiograph("the image holds no finite value")
        low, high = finite.min(), finite.max()
        samples = np.nan_to_num(samples, nan=low, neginf=low, posinf=high)
    # Halves, because the range itself may overflow.
    half_range = high / 2 - low / 2
    if half_range == 0:
        raise NotARadiograph(_CONSTANT)
    scaled = samples / 2
    scaled -= low / 2
    scaled /= half_range
    return scaled.astype(np.float32, copy=False)


def _grey(colour: np.ndarray) -> np.ndarray:
    if colour.ndim == 2:
        return colour
    import cv2

    return cv2.cvtColor(np.ascontiguousarray(colour), cv2.COLOR_RGB2GRAY)


def look_up(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    if indices.dtype != np.uint8:
        return table.take(indices, mode="clip")
    import cv2

    return cv2.LUT(np.ascontiguousarray(indices), table.take(np.arange(256), mode="clip"))
