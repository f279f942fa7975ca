"""From a film to the network's square."""

from typing import NamedTuple

import cv2
import numpy as np

from lungseg_monai.processing.intensity import percentiles

_PROBE_SIZE = 256
_FLAT_TOLERANCE = 0.02  # of the film's range: above JPEG noise, below any anatomy
_FLAT_SHARE = 0.97  # of a line: a label or a marker may lie in the border
_LEAST_OWN_RANGE = 0.4  # of the range with the border
_SMALLEST_CONTENT = 0.15  # of a side


class Box(NamedTuple):
    """Part of a film, in fractions of its sides, so that it holds at any resolution."""

    top: float = 0.0
    left: float = 0.0
    bottom: float = 1.0
    right: float = 1.0

    def aspect(self, shape: tuple[int, ...]) -> float:
        """Return this part's width over its height, in a film of `shape`."""
        return shape[1] * (self.right - self.left) / (shape[0] * (self.bottom - self.top))

    def slices(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        def span(start: float, stop: float, length: int) -> slice:
            first = min(round(start * length), length - 1)
            return slice(first, max(round(stop * length), first + 1))

        return span(self.top, self.bottom, shape[0]), span(self.left, self.right, shape[1])


def find_content(pixels: np.ndarray) -> Box:
    """Return the part of a film inside its flat borders, of any tone and however nested."""
    steps = [max(1, side // _PROBE_SIZE) for side in pixels.shape]
    probe = pixels[:: steps[0], :: steps[1]].astype(np.float32)
    tolerance = _FLAT_TOLERANCE * _tonal_range(probe[::2, ::2])
    rows, columns = slice(0, probe.shape[0]), slice(0, probe.shape[1])
    while True:
        inner_rows = _trim_flat_lines(probe[:, columns], rows, tolerance)
        inner_columns = _trim_flat_lines(probe[inner_rows].T, columns, tolerance)
        if (inner_rows, inner_columns) == (rows, columns):
            break
        rows, columns = inner_rows, inner_columns
    height, width = probe.shape
    return Box(rows.start / height, columns.start / width, rows.stop / height, columns.stop / width)


def _tonal_range(tones: np.ndarray) -> float:
    """A border far outside the film's own tones, as 65535 is around 12 bits, does not count."""
    tones = np.sort(tones, axis=None)
    low, high = percentiles(tones, 0.5)
    between = tones[(tones > low) & (tones < high)]
    own = float(np.ptp(percentiles(between, 0.5))) if between.size else 0.0
    return own if 0 < own < _LEAST_OWN_RANGE * (high - low) else float(high - low)


def _trim_flat_lines(lines: np.ndarray, span: slice, tolerance: float) -> slice:
    if (_spreads(lines[[span.start, span.stop - 1]]) > tolerance).all():  # no border, as on most films
        return span
    content = np.flatnonzero(_spreads(lines[span]) > tolerance)
    if not content.size or content[-1] - content[0] < _SMALLEST_CONTENT * len(lines):
        return span
    return slice(span.start + int(content[0]), span.start + int(content[-1]) + 1)


def _spreads(lines: np.ndarray) -> np.ndarray:
    """Return the narrowest range of tones that holds nearly all of each line."""
    ordered = np.sort(lines, axis=1)
    kept = max(1, round(_FLAT_SHARE * ordered.shape[1]))
    return (ordered[:, kept - 1 :] - ordered[:, : ordered.shape[1] - kept + 1]).min(axis=1)


def resize(pixels: np.ndarray, size: int) -> np.ndarray:
    """Stretch to `size` × `size` as float32, antialiased and without a shift. Masks become fractions."""
    if pixels.dtype == bool:
        return resize(pixels.astype(np.uint8) * np.uint8(255), size) / np.float32(255)
    # Large films are averaged in their own type; small ones as floats, which keeps tones between levels.
    if pixels.dtype not in (np.uint8, np.uint16, np.int16) or max(pixels.shape) <= 2 * size:
        pixels = pixels.astype(np.float32)
    if min(pixels.shape) > 2 * size:
        pixels = _shrink_by_halves(pixels, size)
    # OpenCV only averages areas when neither axis grows.
    shrunk = cv2.resize(
        pixels, (min(size, pixels.shape[1]), min(size, pixels.shape[0])), interpolation=cv2.INTER_AREA
    ).astype(np.float32)
    return cv2.resize(shrunk, (size, size), interpolation=cv2.INTER_LINEAR)


def _shrink_by_halves(pixels: np.ndarray, size: int) -> np.ndarray:
    """OpenCV averages 2×2 blocks twenty times as fast as areas of any other size."""
    while min(pixels.shape) >= 8 * size:
        pixels = _halve(pixels)  # odd lines are lost: under a quarter of a final pixel in all
    # Interpolation that shrinks by less than half leaves no pixel out.
    sides = [size << ((side // size).bit_length() - 1) for side in pixels.shape]
    pixels = cv2.resize(pixels, sides[::-1], interpolation=cv2.INTER_LINEAR)
    while min(pixels.shape) > size:
        pixels = _halve(pixels)
    return pixels


def _halve(pixels: np.ndarray) -> np.ndarray:
    rows, columns = (side // 2 for side in pixels.shape)
    return cv2.resize(pixels[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
