"""Masks as NIfTI files that overlay their source."""

import gzip
from pathlib import Path

import numpy as np

from lungseg_monai.io.atomic import atomic_path
from lungseg_monai.io.grid import Grid
from lungseg_monai.io.labels import as_labels
from lungseg_monai.io.radiograph import Radiograph

# Only these are copied from a source: its free text and extensions may name the patient.
_GEOMETRY_FIELDS = (
    *("pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_LONGEST_NIFTI1_SIDE = 2**15 - 1


def write_mask_nifti(path: Path | str, labels: np.ndarray, film: Radiograph) -> None:
    """Write labels, in the layout of the film's file, on the film's grid. A name in .gz is compressed."""
    import nibabel

    if labels.shape != film.shape:
        raise ValueError(f"labels of shape {labels.shape} do not fit a film of shape {film.shape}")
    grid = film.grid or Grid.flat(film.shape, film.spacing)
    source = grid.nifti_header
    wide = isinstance(source, nibabel.Nifti2Header) or max(grid.size) > _LONGEST_NIFTI1_SIDE
    voxels = as_labels(labels).T.reshape(grid.size, order="F")
    image = (nibabel.Nifti2Image if wide else nibabel.Nifti1Image)(voxels, None)
    if source is None:
        image.set_qform(grid.affine, "scanner")
        image.set_sform(grid.affine, "scanner")
        image.header.set_xyzt_units("mm" if film.spacing else "unknown")
    else:
        for name in _GEOMETRY_FIELDS:
            image.header[name] = source[name]
    image.header.set_intent("label")
    data = image.to_bytes()
    path = Path(path)
    with atomic_path(path) as partial:
        partial.write_bytes(gzip.compress(data, 1, mtime=0) if path.suffix.lower() == ".gz" else data)
