"""The files that a film gets: a writer for each format, and where each file lies."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lungseg_monai.inference.model import LUNGS, OUTPUTS
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io import Radiograph, write_mask_nifti, write_mask_png


class Format(NamedTuple):
    suffix: str
    write: Callable[[Path, np.ndarray, Radiograph], None]


FORMATS = {
    "png": Format(".png", lambda path, mask, _: write_mask_png(path, mask)),
    "nifti": Format(".nii.gz", write_mask_nifti),
}
MASK_FOLDERS = {mask: mask.replace("_", "-") for mask in OUTPUTS}


class OutputFile(NamedTuple):
    path: str  # relative to the result folder
    mask: str
    format: str


@dataclass(frozen=True)
class Outputs:
    """What was asked for. The table names each mask's file in the first of `formats`."""

    masks: tuple[str, ...] = (LUNGS,)
    formats: tuple[str, ...] = ("png",)
    keep_rejected: bool = False

    def files(self, name: str) -> list[OutputFile]:
        """Return the files of the film that goes by `name`, a relative path with no ending."""
        return [
            OutputFile(f"{MASK_FOLDERS[mask]}/{name}{FORMATS[kind].suffix}", mask, kind)
            for kind in self.formats
            for mask in self.masks
        ]

    def wanted_for(self, status: str) -> bool:
        return status in (Status.OK, Status.REVIEW) or (self.keep_rejected and status == Status.REJECTED)


EVERY_OUTPUT = Outputs(OUTPUTS, tuple(FORMATS))
