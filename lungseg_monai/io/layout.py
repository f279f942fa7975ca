"""The eight ways in which a film can lie in an array."""

from typing import NamedTuple, TypeVar

import numpy as np

from lungseg_monai.processing.geometry import Box

T = TypeVar("T")


class Layout(NamedTuple):
    """The steps from an array to the upright film: first the transposition, then the flips."""

    transpose: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    def to_upright(self, array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self._flip(self._swap(array)))

    def to_stored(self, array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self._swap(self._flip(array)))

    def then(self, other: "Layout") -> "Layout":
        """Return the layout whose steps equal these followed by the other's."""
        flip_rows, flip_columns = other.turn_pair((self.flip_rows, self.flip_columns))
        return Layout(
            self.transpose != other.transpose,
            flip_rows != other.flip_rows,
            flip_columns != other.flip_columns,
        )

    def inverse(self) -> "Layout":
        return Layout(self.transpose, *self.turn_pair((self.flip_rows, self.flip_columns)))

    def box_to_upright(self, box: Box) -> Box:
        (top, bottom), (left, right) = self.turn_pair(((box.top, box.bottom), (box.left, box.right)))
        top, bottom = (1 - bottom, 1 - top) if self.flip_rows else (top, bottom)
        left, right = (1 - right, 1 - left) if self.flip_columns else (left, right)
        return Box(top, left, bottom, right)

    def turn_pair(self, pair: tuple[T, T]) -> tuple[T, T]:
        """Move a shape or a spacing between the two layouts, in either direction."""
        return (pair[1], pair[0]) if self.transpose else pair

    def _swap(self, array: np.ndarray) -> np.ndarray:
        return array.swapaxes(0, 1) if self.transpose else array

    def _flip(self, array: np.ndarray) -> np.ndarray:
        return array[:: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]


AS_STORED = Layout()

# EXIF and TIFF share these values of the Orientation tag.
EXIF_LAYOUTS = {
    2: Layout(flip_columns=True),
    3: Layout(flip_rows=True, flip_columns=True),
    4: Layout(flip_rows=True),
    5: Layout(transpose=True),
    6: Layout(transpose=True, flip_columns=True),
    7: Layout(transpose=True, flip_rows=True, flip_columns=True),
    8: Layout(transpose=True, flip_rows=True),
}

# How programs put an upright film into a NIfTI file. The head points another way in each.
NIFTI_LAYOUTS = {"itk": AS_STORED, "dcm2niix": Layout(flip_rows=True), "numpy": Layout(transpose=True)}


def frontal_layout(across: str, down: str) -> Layout | None:
    """Return the layout of a film whose columns and rows advance towards these sides of the patient.

    Sides are DICOM's letters (L, R, H, F, A, P). Any plane but the frontal one gives None.
    """
    transpose = across in ("H", "F")
    if transpose:
        across, down = down, across
    if across not in ("L", "R") or down not in ("H", "F"):
        return None
    return Layout(transpose, flip_rows=down == "H", flip_columns=across == "R")
