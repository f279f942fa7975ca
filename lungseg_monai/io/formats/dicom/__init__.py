"""DICOM files and datasets."""

from pathlib import Path

from pydicom import Dataset

from lungseg_monai.io import doubts
from lungseg_monai.io.formats.dicom import geometry, greyscale, parsing, pixels
from lungseg_monai.io.formats.dicom.kinds import check_is_film
from lungseg_monai.io.formats.dicom.tags import code
from lungseg_monai.io.raster import Raster


def read_shape(path: Path) -> tuple[int, int]:
    header, has_pixels = parsing.read_header(path)
    return check_is_film(header, has_pixels)


def read_raster(path: Path, min_size: int | None) -> Raster:
    read_shape(path)  # Refuses what is too large, or no film, before its pixels are loaded.
    return from_dataset(parsing.read_with_pixels(path), min_size)


def from_dataset(dataset: Dataset, min_size: int | None) -> Raster:
    shape = check_is_film(dataset, any(tag in dataset for tag in parsing.PIXEL_TAGS))
    samples = pixels.decode(dataset, shape, min_size if greyscale.can_be_averaged(dataset) else None)
    inverted, contradictory = greyscale.polarity(dataset)
    if samples.ndim == 2:
        samples, inverted = greyscale.apply_tags(samples, dataset, inverted)
    doubted = {
        doubts.POLARITY: contradictory,
        doubts.UNPROCESSED: code(dataset, "PresentationIntentType") == "FOR PROCESSING",
        doubts.LATERAL: code(dataset, "ViewPosition") in ("LL", "RL", "LAT", "LATERAL"),
    }
    spacing, spacing_source = geometry.spacing(dataset, shape)
    grid = geometry.grid(dataset, shape)
    return Raster(
        samples,
        shape,
        inverted=inverted,
        spacing=spacing,
        spacing_source=spacing_source,
        doubts=tuple(doubt for doubt, holds in doubted.items() if holds),
        layout=geometry.layout(dataset, grid),
        grid=grid,
        header=dataset[: min(parsing.PIXEL_TAGS)],
    )
