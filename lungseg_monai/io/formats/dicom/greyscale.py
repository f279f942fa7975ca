"""The greyscale pipeline of PS3.3 C.11: padding, modality transform, window or VOI table, polarity.

Tones matter only up to a linear scale, so a rescale with a linear window is one clip of the stored integers.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydicom import Dataset

from lungseg_monai.io.formats.dicom.tags import code, number, numbers, values

_PROBE_SIDE = 128
_LEAST_SHARE_SHOWN = 0.25


class _Rescale(NamedTuple):
    slope: float
    intercept: float

    def __call__(self, stored: np.ndarray) -> np.ndarray:
        return stored.astype(np.float64) * self.slope + self.intercept


class _Table(NamedTuple):
    low: float
    high: float
    entries: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return np.interp(inputs, self.low + np.arange(len(self.entries)), self.entries)


class _Window(NamedTuple):
    low: float
    high: float

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return np.clip(inputs, self.low, self.high)


class _Sigmoid(NamedTuple):
    """`low` and `high` lie one window width from the centre."""

    low: float
    high: float

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return np.tanh(4 * (inputs - (self.low + self.high) / 2) / (self.high - self.low))


_Voi = _Table | _Window | _Sigmoid


def polarity(dataset: Dataset) -> tuple[bool, bool]:
    """Return whether low values are white, and whether the two tags that say so disagree."""
    by_photometric = code(dataset, "PhotometricInterpretation") == "MONOCHROME1"
    shape = code(dataset, "PresentationLUTShape")
    by_shape = shape == "INVERSE"
    return by_photometric or by_shape, shape in ("IDENTITY", "INVERSE") and by_photometric != by_shape


def can_be_averaged(dataset: Dataset) -> bool:
    """Whether reduced decoding is safe: it would blend palette indices, or padding into the film."""
    indexed = code(dataset, "PhotometricInterpretation") == "PALETTE COLOR"
    return not indexed and not any(_padding(dataset))


def apply_tags(stored: np.ndarray, dataset: Dataset, inverted: bool) -> tuple[np.ndarray, bool]:
    """Return the tones that a viewer shows, and whether they are still to be inverted."""
    modality = next(_tables(dataset, "ModalityLUTSequence"), None) or _Rescale(
        number(dataset, "RescaleSlope", 1) or 1, number(dataset, "RescaleIntercept", 0)
    )
    descends = (
        modality.slope < 0 if isinstance(modality, _Rescale) else modality.entries[-1] < modality.entries[0]
    )
    stored = _without_padding(stored, dataset, high_is_black=inverted != descends)
    probe = modality(_probe(stored))
    voi = next((voi for voi in _vois(dataset) if _shows(voi, probe)), None)
    if isinstance(modality, _Rescale) and voi is None:
        return stored, inverted != descends
    if isinstance(modality, _Rescale) and isinstance(voi, _Window):
        low, high = sorted((edge - modality.intercept) / modality.slope for edge in voi)
        return _clip(stored, low, high), inverted != descends

    def show(inputs: np.ndarray) -> np.ndarray:
        return voi(modality(inputs)) if voi else modality(inputs)

    if stored.dtype.kind == "f" or stored.itemsize > 2:
        return show(stored), inverted
    # Once for each possible value instead of each pixel. Negative values index from the end.
    possible = np.arange(2 ** (8 * stored.itemsize)).astype(stored.dtype)
    tones = show(np.clip(possible, stored.min(), stored.max()))
    tones = np.interp(tones, (tones.min(), tones.max()), (0, 2**16 - 1))
    return np.rint(tones).astype(np.uint16)[stored], inverted


def _clip(stored: np.ndarray, low: float, high: float) -> np.ndarray:
    if stored.dtype.kind == "f":
        return np.clip(stored, low, high)
    limits = np.iinfo(stored.dtype)
    return np.clip(stored, max(round(low), limits.min), min(round(high), limits.max))


def _padding(dataset: Dataset) -> list[float]:
    return numbers(dataset, "PixelPaddingValue") + numbers(dataset, "PixelPaddingRangeLimit")


def _without_padding(stored: np.ndarray, dataset: Dataset, high_is_black: bool) -> np.ndarray:
    """Give padding the film's darkest tone."""
    if stored.dtype.kind == "f" or not (stated := _padding(dataset)):
        return stored
    limits = np.array(stated, dtype=np.int64).astype(stored.dtype)  # Writers confuse US and SS.
    low, high = int(limits.min()), int(limits.max())
    is_padding = (stored >= low) & (stored <= high)
    if not is_padding.any() or is_padding.all():
        return stored
    film = stored[~is_padding]
    least, most = film.min(), film.max()
    if low <= int(most) + 1 and high >= int(least) - 1 and low == high:
        return stored  # The film's own tones reach this value, so it may be anatomy.
    return np.where(is_padding, most if high_is_black else least, stored)


def _probe(stored: np.ndarray) -> np.ndarray:
    """Sample the film without its extremes, which are borders, padding and labels."""
    rows, columns = (max(1, side // _PROBE_SIDE) for side in stored.shape)
    probe = stored[::rows, ::columns]
    inner = probe[(probe > np.nanmin(probe)) & (probe < np.nanmax(probe))]
    return inner if inner.size else probe


def _shows(voi: _Voi, probe: np.ndarray) -> bool:
    """Windows outlive conversions that change the values, and then miss the data."""
    return bool(((probe >= voi.low) & (probe <= voi.high)).mean() >= _LEAST_SHARE_SHOWN)


def _vois(dataset: Dataset) -> Iterator[_Voi]:
    yield from _tables(dataset, "VOILUTSequence")
    function = code(dataset, "VOILUTFunction")
    for centre, width in zip(numbers(dataset, "WindowCenter"), numbers(dataset, "WindowWidth"), strict=False):
        if function == "SIGMOID" and width > 0:
            yield _Sigmoid(centre - width, centre + width)
        elif function == "LINEAR_EXACT" and width > 0:
            yield _Window(centre - width / 2, centre + width / 2)
        elif width > 1:
            yield _Window(centre - width / 2, centre + width / 2 - 1)


def _tables(dataset: Dataset, keyword: str) -> Iterator[_Table]:
    for item in dataset.get(keyword) or ():
        descriptor, data = numbers(item, "LUTDescriptor"), values(item, "LUTData")
        if len(descriptor) != 3 or not data:
            continue
        count, first = int(descriptor[0]) % 2**16 or 2**16, descriptor[1]
        if isinstance(data[0], bytes):
            word = ">u2" if dataset.original_encoding[1] is False else "<u2"
            entries = np.frombuffer(data[0], "u1" if len(data[0]) <= count + 1 else word)
        else:
            entries = np.array(data, dtype=np.int64).astype(np.uint16)
        if first >= 2**15 and number(dataset, "PixelRepresentation", 0) == 1:
            first -= 2**16
        entries = entries[:count].astype(np.float64)
        if np.ptp(entries):
            yield _Table(first, first + len(entries) - 1, entries)
