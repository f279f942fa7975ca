"""Bring the tones of any film to one range."""

import numpy as np

_MARGIN = 1 / 6  # of each side, where air, labels and collimation lie
_DARK, _BRIGHT = 0.1, 0.9


def normalise(pixels: np.ndarray) -> np.ndarray:
    """Return float32 from 0 to 1, in which the middle of the film runs from 0.1 to 0.9.

    The middle holds lungs and mediastinum on every film, so it sets the scale better than the whole does.
    """
    middle = tuple(slice(int(side * _MARGIN), side - int(side * _MARGIN)) for side in pixels.shape)
    low, high = percentiles(np.sort(pixels[middle], axis=None), 1)
    if high <= low:
        low, high = float(pixels.min()), float(pixels.max())
    scale = (_BRIGHT - _DARK) / (high - low) if high > low else 0.0
    return np.clip(_DARK + (pixels - low) * scale, 0, 1).astype(np.float32, copy=False)


def percentiles(ordered: np.ndarray, margin: float) -> tuple[float, float]:
    """Equal `np.percentile(ordered, (margin, 100 - margin))`, which is several times slower than sorting."""
    index, share = divmod((len(ordered) - 1) * margin / 100, 1)
    low, high = (end[int(index) : int(index) + 2].tolist() for end in (ordered, ordered[::-1]))
    return low[0] + share * (low[-1] - low[0]), high[0] + share * (high[-1] - high[0])
