"""Where a film's pixels lie in space, for formats that say so."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lungseg_monai.io.errors import NotARadiograph
from lungseg_monai.io.layout import Layout, frontal_layout
from lungseg_monai.io.limits import checked_shape

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


class Grid(NamedTuple):
    """A voxel array that holds one film. Its first long axis counts columns and its second rows, as in ITK.

    Attributes:
        size: the array's shape, with any axes of length 1.
        affine: from voxel indices to NIfTI's right-anterior-superior space.
        nifti_header: the header of a NIfTI source.
    """

    size: tuple[int, ...]
    affine: np.ndarray
    nifti_header: Any = None

    @classmethod
    def from_lps(cls, size: Sequence[int], steps: np.ndarray, origin: Sequence[float] = ()) -> "Grid":
        """Build a grid in the space of DICOM and ITK. `steps` has a row for each axis."""
        steps = steps[:3, :3]
        affine = np.eye(4)
        affine[: steps.shape[1], : steps.shape[0]] = steps.T
        affine[: len(origin[:3]), 3] = origin[:3]
        return cls(tuple(size), LPS_TO_RAS @ affine)

    @classmethod
    def flat(cls, shape: tuple[int, int], spacing: tuple[float, float] | None = None) -> "Grid":
        return cls.from_lps(shape[::-1], np.diag((spacing or (1.0, 1.0))[::-1]))

    @property
    def axes(self) -> tuple[int, int]:
        """The axes that count rows and columns."""
        long = [axis for axis, length in enumerate(self.size) if length != 1]
        if len(long) != 2 or long[1] > 2:
            kind = "a volume" if len(long) > 2 else "a line or a series"
            raise NotARadiograph(f"{kind} ({' × '.join(map(str, self.size))}), not a single film")
        return long[1], long[0]

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.axes
        return checked_shape(self.size[rows], self.size[columns])

    def spacing(self, steps: Sequence[float]) -> tuple[float, float] | None:
        """Pick the film's spacing from a header's. Writers that know none put 1."""
        spacing = valid_spacing([steps[axis] for axis in self.axes])
        return None if spacing == (1.0, 1.0) else spacing

    def sides(self) -> tuple[str, str]:
        """The sides of the patient towards which columns and rows advance, as DICOM's letters."""

        def side(step: np.ndarray) -> str:
            axis = int(np.abs(step).argmax())
            return ("LR", "PA", "FH")[axis][int(step[axis] > 0)]

        rows, columns = self.axes
        return side(self.affine[:3, columns]), side(self.affine[:3, rows])

    def frontal_layout(self) -> Layout | None:
        return frontal_layout(*self.sides())


def valid_spacing(steps: Sequence[float]) -> tuple[float, float] | None:
    if len(steps) == 2 and all(0 < step < np.inf for step in steps):
        return float(steps[0]), float(steps[1])
    return None
