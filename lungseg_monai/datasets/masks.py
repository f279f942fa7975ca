"""From the values in a mask file to lungs, sides and heart."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lungseg_monai.datasets.labels import PARTS, Labels, Value, format_value
from lungseg_monai.errors import LungsegError
from lungseg_monai.io import read_mask_pixels

_BACKGROUND, _RIGHT, _LEFT, _LUNGS, _HEART = range(len(PARTS))
_PROBE_SIZE = 512
_LARGEST_CLASS_NUMBER = 31  # masks that stay below this hold class numbers, which have no noise
_NOISE = 1 / 8  # of a mask's largest value: how far JPEG ringing strays
_LABEL_AREA = 0.002  # of the picture: an even patch this large is a label, not an edge
_SURE_LABEL_AREA = 0.02  # and one this large is a label however near its value is to another's,
_MOST_CLEAN_VALUES = 16  # in a mask that has no more values than this
_LEAST_EXPLAINED = 0.7  # of the picture: edges and noise are never more than the rest


class MaskError(LungsegError):
    """A mask whose values cannot be given a meaning."""


class UnnamedLabels(MaskError):
    """A mask with labels whose meaning has not been given."""


@dataclass(frozen=True, eq=False)
class Reference:
    """A mask at its own size, in the layout of its film's file."""

    lungs: np.ndarray
    sides: np.ndarray | None = None
    """uint8: 1 the patient's right lung, 2 the left. None when the mask does not say."""
    heart: np.ndarray | None = None
    spacing: tuple[float, float] | None = None
    """Millimetres between this mask's rows, and between its columns."""


def read_mask(path: Path, labels: Labels | None = None) -> Reference:
    """Read one mask file. Without `labels` it must hold a single label, which is taken for lungs.

    Errors omit the path.
    """
    return decode_mask(read_mask_pixels(path), labels)


def decode_mask(pixels: np.ndarray, labels: Labels | None = None) -> Reference:
    """Give meaning to grey values (rows, columns) or colours (rows, columns, 3)."""
    pixels = _whole_numbers(pixels)
    if labels is None:
        return Reference(_single_label(pixels))
    parts = _named_parts(pixels, labels)
    lungs = (parts != _BACKGROUND) & (parts != _HEART)
    heart = parts == _HEART
    has_sides = labels.names("right") and not (parts == _LUNGS).any()
    # Everyone has a heart, so a mask without one has left it unlabelled.
    return Reference(lungs, parts * lungs if has_sides else None, heart if heart.any() else None)


def _whole_numbers(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == bool:
        return pixels.astype(np.uint8)
    if pixels.dtype.kind != "f":
        return pixels
    if not np.isfinite(pixels).all():
        raise MaskError("holds values that are not numbers")
    rounded = np.rint(pixels)
    are_fractions = pixels.max() < 1.5 and np.abs(pixels - rounded).max() > 0.01
    return (np.rint(pixels.clip(0, 1) * 255) if are_fractions else rounded).astype(np.int32)


def _single_label(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        brightest = pixels == pixels.max()
        if not pixels.any() or np.count_nonzero(brightest) == np.count_nonzero(pixels):
            return pixels != 0
    black = _as_value(pixels, 0)
    noise = _noise(pixels)
    found = _find_labels(pixels)
    dark = [value for value in found if _gap(value, black) <= noise]
    bright = [value for value in found if value not in dark]
    if len(bright) > 1 or len(dark) > 1:
        raise UnnamedLabels(
            f"holds several labels ({_listed(found)}). Say what they mean with --labels, such as "
            "right=1,left=2,heart=3 (the patient's sides), or with --manifest"
        )
    return _nearest(pixels, [black, *bright]) == 1


def _named_parts(pixels: np.ndarray, labels: Labels) -> np.ndarray:
    meanings = {_as_value(pixels, 0): _BACKGROUND}
    meanings |= {_as_value(pixels, value): PARTS.index(part) for part, value in labels.parts}
    if pixels.ndim == 2:
        meanings = {value: part for value, part in meanings.items() if isinstance(value, int)}
        parts = np.full(pixels.shape, len(PARTS), dtype=np.uint8)
        for value, part in meanings.items():
            parts[pixels == value] = part
        if parts.max() < len(PARTS):
            return parts

    gaps = [_gap(one, other) for one in meanings for other in meanings if one != other]
    noise = min([_noise(pixels), *(gap / 4 for gap in gaps)])
    if unnamed := [v for v in _find_labels(pixels) if all(_gap(v, named) > noise for named in meanings)]:
        raise UnnamedLabels(
            f"holds the label {_listed(unnamed)}, which '{labels}' does not name. "
            f"If it is neither lung nor heart, add background={format_value(unnamed[0])}"
        )
    return np.array(list(meanings.values()), dtype=np.uint8)[_nearest(pixels, list(meanings))]


def _find_labels(pixels: np.ndarray) -> list[Value]:
    """Return the values that were painted, as opposed to those of soft edges and JPEG noise."""
    noise = _noise(pixels)
    if not noise and pixels.ndim == 2:
        return np.unique(pixels).tolist()
    step = max(1, min(pixels.shape[:2]) // _PROBE_SIZE)
    probe = np.atleast_3d(pixels[::step, ::step]).astype(np.int32)
    corner = probe[:-1, :-1]
    even = ((corner == probe[1:, :-1]) & (corner == probe[:-1, 1:]) & (corner == probe[1:, 1:])).all(axis=2)
    codes = corner @ (1 << 16 * np.arange(probe.shape[2], dtype=np.int64))
    patches = corner[even]
    _, first, counts = np.unique(codes[even], return_index=True, return_counts=True)
    is_clean = len(np.unique(codes)) <= _MOST_CLEAN_VALUES

    found: list[Value] = []
    for index in np.argsort(-counts, kind="stable"):
        value, area = _to_value(patches[first[index]]), counts[index] / even.size
        if area < _LABEL_AREA:
            break
        if (is_clean and area >= _SURE_LABEL_AREA) or all(_gap(value, other) > 2 * noise for other in found):
            found.append(value)
    black = _as_value(pixels, 0)
    if all(_gap(value, black) <= noise for value in found):  # too small or too noisy to be even anywhere
        flat = np.atleast_3d(pixels).reshape(-1, probe.shape[2])
        found.append(_to_value(flat[flat.sum(axis=1).argmax()]))
    explained = np.any([np.abs(probe - value).max(axis=2) <= noise for value in [black, *found]], axis=0)
    if explained.mean() < _LEAST_EXPLAINED:
        raise MaskError("has continuous tones, like a film, and is not a mask")
    return sorted(set(found))


def _nearest(pixels: np.ndarray, values: Sequence[Value]) -> np.ndarray:
    """Return for each pixel the index of the nearest value."""
    noise = _noise(pixels)
    planes = np.atleast_3d(pixels)
    nearest = np.zeros(pixels.shape[:2], dtype=np.uint8)
    least = np.full(pixels.shape[:2], np.inf, dtype=np.float32)
    for index, value in enumerate(values):
        distance = np.linalg.norm(planes - np.atleast_1d(value).astype(np.float32), axis=2)
        distance = distance.astype(np.float32, copy=False)
        if noise and len(values) > 2:
            # A soft edge from 0 to 255 passes through 128, so only labels with a patch nearby compete.
            patch = cv2.erode((distance <= noise).astype(np.uint8), np.ones((3, 3), np.uint8))
            distance[cv2.dilate(patch, np.ones((9, 9), np.uint8)) == 0] += 2 * noise / _NOISE
        nearest[distance < least] = index
        np.minimum(least, distance, out=least)
    return nearest


def _noise(pixels: np.ndarray) -> float:
    largest = int(pixels.max())
    return largest * _NOISE if largest > _LARGEST_CLASS_NUMBER else 0.0


def _as_value(pixels: np.ndarray, value: Value) -> Value:
    return (value, value, value) if pixels.ndim == 3 and isinstance(value, int) else value


def _to_value(channels: np.ndarray) -> Value:
    return channels.item() if channels.size == 1 else tuple(channels.tolist())


def _gap(one: Value, other: Value) -> int:
    return int(np.abs(np.subtract(one, other)).max())


def _listed(values: Sequence[Value]) -> str:
    return ", ".join(map(format_value, values[:12]))
