"""NIfTI-1 and NIfTI-2, plain or gzipped."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from lungseg_monai.io.doubts import NIFTI_LAYOUT
from lungseg_monai.io.errors import NotARadiograph
from lungseg_monai.io.formats import GZIP_MAGIC
from lungseg_monai.io.grid import Grid
from lungseg_monai.io.layout import NIFTI_LAYOUTS, Layout
from lungseg_monai.io.raster import Raster

_MILLIMETRES = {1: 1000.0, 3: 0.001}  # by unit code: metres and microns
_CHANNEL_AXIS = 4


def read_shape(path: Path) -> tuple[int, int]:
    with _open(path) as (_, _, grid):
        return grid.shape


def read_raster(path: Path, min_size: int | None) -> Raster:
    with _open(path) as (file, image, grid):
        shape = grid.shape
        voxels = np.asarray(image.dataobj)
        file.read(1)  # gzip checks its checksum at the end of the stream.
    if voxels.dtype.names:
        voxels = structured_to_unstructured(voxels)
    if voxels.dtype.kind == "c":
        raise NotARadiograph("the image holds complex numbers")
    unit = _MILLIMETRES.get(int(image.header["xyzt_units"]) & 7, 1.0)
    # Through text, so that the header's float32 0.14 stays 0.14.
    spacing = grid.spacing([float(str(step)) * unit for step in image.header.get_zooms()])
    layout = grid.frontal_layout()
    return Raster(
        voxels.squeeze().swapaxes(0, 1),
        shape,
        spacing=spacing,
        spacing_source="NIfTI header" if spacing else "",
        doubts=(NIFTI_LAYOUT,) if layout is None else (),
        layout=layout or _likely_layout(grid),
        grid=grid,
    )


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, Any, Grid]]:
    with path.open("rb") as raw:
        file: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
        kind = nibabel.Nifti2Image if file.read(8).endswith(b"n+2\0") else nibabel.Nifti1Image
        file.seek(0)
        image: Any = kind.from_file_map({"image": nibabel.FileHolder(fileobj=file)}, mmap=False)
        coloured = len(image.shape) == _CHANNEL_AXIS + 1 and image.shape[_CHANNEL_AXIS] in (2, 3, 4)
        size = image.shape[:3] if coloured and image.shape[3] == 1 else image.shape
        yield file, image, Grid(size, image.affine, image.header)


def _likely_layout(grid: Grid) -> Layout:
    """Guess the writer from its habits."""
    header = grid.nifti_header
    if not header["qform_code"] and not header["sform_code"]:
        from_c_library = "regular" in header and header["regular"] == b"r"
        return NIFTI_LAYOUTS["dcm2niix" if from_c_library else "numpy"]
    return NIFTI_LAYOUTS[{("L", "A"): "dcm2niix", ("R", "A"): "numpy"}.get(grid.sides(), "itk")]
