"""Files to radiographs, and masks to files."""

from lungseg_monai.io.errors import NotAnImage, NotARadiograph, UnreadableImage
from lungseg_monai.io.files import find_files
from lungseg_monai.io.mask_nifti import write_mask_nifti
from lungseg_monai.io.mask_png import write_mask_png
from lungseg_monai.io.radiograph import Radiograph
from lungseg_monai.io.reading import read_mask_pixels, read_radiograph, read_shape

__all__ = [
    "NotARadiograph",
    "NotAnImage",
    "Radiograph",
    "UnreadableImage",
    "find_files",
    "read_mask_pixels",
    "read_radiograph",
    "read_shape",
    "write_mask_nifti",
    "write_mask_png",
]
