"""A case's reference mask, put together from its files."""

import math
from dataclasses import replace

import numpy as np

from lungseg_monai.datasets.masks import Reference, read_mask
from lungseg_monai.datasets.model import Case
from lungseg_monai.errors import LungsegError
from lungseg_monai.io import read_radiograph

_FORMATS_WITHOUT_SPACING = (".png", ".jpg", ".jpeg")


def read_reference(case: Case) -> Reference:
    """Read a case's masks at their own size, with their spacing where it can be known."""
    reference = read_masks(case)
    return replace(reference, spacing=_spacing(case, reference.lungs.shape))


def read_masks(case: Case) -> Reference:
    """Read a case's masks without their spacing, and so without opening the film."""
    read = {}
    for role, path in case.masks.items():
        try:
            read[role] = read_mask(path, case.labels if role == "mask" else None)
        except LungsegError as error:
            raise type(error)(f"{path}: {error}") from error
    if len({mask.lungs.shape for mask in read.values()}) > 1:
        raise LungsegError(f"{' and '.join(map(str, case.masks.values()))} differ in size")
    if "mask" in read:
        reference = read["mask"]
    else:
        right, left = read["right"].lungs, read["left"].lungs
        reference = Reference(right | left, sides=np.maximum(right, left * np.uint8(2)))
    return replace(reference, heart=read["heart"].lungs) if "heart" in read else reference


def _spacing(case: Case, shape: tuple[int, ...]) -> tuple[float, float] | None:
    if case.field_mm:
        # The pixels of such sets are square, so a stretched copy fits the field neither way round.
        for height, width in (case.field_mm, case.field_mm[::-1]):
            if math.isclose(height / shape[0], width / shape[1], rel_tol=0.005):
                return height / shape[0], width / shape[1]
        return None
    if case.image.suffix.lower() in _FORMATS_WITHOUT_SPACING:
        return None
    try:
        film = read_radiograph(case.image, min_size=64)
    except LungsegError as error:
        raise LungsegError(f"{case.image}: {error}") from error
    if film.spacing is None:
        return None
    return film.spacing[0] * film.shape[0] / shape[0], film.spacing[1] * film.shape[1] / shape[1]
