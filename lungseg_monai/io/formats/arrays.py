"""Arrays in memory."""

import numpy as np

from lungseg_monai.io.errors import NotAnImage, NotARadiograph
from lungseg_monai.io.limits import checked_shape
from lungseg_monai.io.raster import Raster

_MOST_CHANNELS = 4


def from_array(array: np.ndarray) -> Raster:
    """Take grey or colour samples, with the channels first or last."""
    if array.dtype.kind not in "buif":
        raise NotAnImage(f"an array of {array.dtype.name}, not of real numbers")
    samples = array.squeeze()
    if samples.ndim == 3 and samples.shape[2] > _MOST_CHANNELS >= samples.shape[0]:
        samples = np.moveaxis(samples, 0, 2)
    if samples.ndim not in (2, 3) or (samples.ndim == 3 and samples.shape[2] > _MOST_CHANNELS):
        raise NotARadiograph(f"an array of shape {array.shape}, not a single grey or colour film")
    return Raster(samples, checked_shape(*samples.shape[:2]))
