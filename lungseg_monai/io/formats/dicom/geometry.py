"""A DICOM film's spacing and orientation."""

import numpy as np
from pydicom import Dataset, uid

from lungseg_monai.io.formats.dicom.tags import code, codes, numbers
from lungseg_monai.io.grid import Grid, valid_spacing
from lungseg_monai.io.layout import AS_STORED, Layout, frontal_layout

# ImagerPixelSpacing is measured at the detector, where the patient is magnified.
_SPACING_TAGS = ("PixelSpacing", "ImagerPixelSpacing")
_SHRUNK_SHAPES = [(side, side) for side in (224, 256, 512, 1024)]
_NARROWEST_ADULT_MM = 250


def spacing(dataset: Dataset, shape: tuple[int, int]) -> tuple[tuple[float, float] | None, str]:
    """Return the spacing and its keyword, unless it is that of a larger original.

    The RSNA and SIIM challenges' films were shrunk to 1024² and kept their detectors' spacing.
    """
    found, keyword = _stated_spacing(dataset, _SPACING_TAGS)
    is_copy = code(dataset, "SOPClassUID") == uid.SecondaryCaptureImageStorage and shape in _SHRUNK_SHAPES
    return (None, "") if found and is_copy and found[1] * shape[1] < _NARROWEST_ADULT_MM else (found, keyword)


def _stated_spacing(dataset: Dataset, keywords: tuple[str, ...]) -> tuple[tuple[float, float] | None, str]:
    for keyword in keywords:
        if found := valid_spacing(numbers(dataset, keyword)):
            return found, keyword
    return None, ""


def grid(dataset: Dataset, shape: tuple[int, int]) -> Grid:
    """Return the one-slice volume that ITK makes of the film. ITK prefers the detector's spacing."""
    between_rows, between_columns = _stated_spacing(dataset, _SPACING_TAGS[::-1])[0] or (1.0, 1.0)
    directions = np.eye(3)
    if len(cosines := numbers(dataset, "ImageOrientationPatient")) == 6:
        stated = np.array([cosines[:3], cosines[3:], np.cross(cosines[:3], cosines[3:])])
        if np.allclose(stated @ stated.T, directions, atol=0.01):
            directions = stated
    steps = directions * [[between_columns], [between_rows], [1.0]]
    return Grid.from_lps((shape[1], shape[0], 1), steps, numbers(dataset, "ImagePositionPatient"))


def layout(dataset: Dataset, grid: Grid) -> Layout:
    """Follow PatientOrientation (PS3.3 C.7.6.1.1.1), whose first letters are the main directions."""
    sides = [side[:1] for side in codes(dataset, "PatientOrientation")]
    stated = frontal_layout(*sides) if len(sides) == 2 else None
    return stated or grid.frontal_layout() or AS_STORED
