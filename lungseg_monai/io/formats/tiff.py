"""TIFF, through tifffile: Pillow knows only some depths, and misreads 16-bit colour."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

from lungseg_monai.io.errors import TRUNCATED, NotARadiograph, UnreadableImage
from lungseg_monai.io.formats.codestream_headers import SIGNATURES, read_header
from lungseg_monai.io.layout import AS_STORED, EXIF_LAYOUTS, Layout
from lungseg_monai.io.limits import checked_shape
from lungseg_monai.io.raster import Raster

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_JPEG_FAMILY = (COMPRESSION.JPEG, COMPRESSION.JPEG2000, COMPRESSION.JPEG_2000_LOSSY)


def read_shape(path: Path) -> tuple[int, int]:
    with TiffFile(path) as tiff:
        page = _only_page(tiff)
        return _layout(page).turn_pair((page.imagelength, page.imagewidth))


def read_raster(path: Path, min_size: int | None) -> Raster:
    with TiffFile(path) as tiff:
        page = _only_page(tiff)
        _check_segments(tiff, page)
        shape = page.imagelength, page.imagewidth
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        samples = np.moveaxis(planes, 0, 2).reshape(*shape, -1)
        raster = Raster(
            _grey_or_rgb(samples, page),
            shape,
            palette=_palette(page.colormap) if page.photometric == PHOTOMETRIC.PALETTE else None,
            inverted=page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE,
        )
        return raster.turned(_layout(page))


def _only_page(tiff: TiffFile) -> Any:
    """Return the page that holds the film; smaller ones are previews."""
    pages: Any = (page for page in tiff.pages if not (page.aspage().is_reduced or page.aspage().is_mask))
    first = next(pages, None) or tiff.pages.first
    checked_shape(first.imagelength, first.imagewidth)
    if first.imagedepth > 1 or first.samplesperpixel > 4 or any(page.size >= first.size for page in pages):
        raise NotARadiograph("a stack of images, not a single film")
    if first.is_tiled:
        checked_shape(first.tilelength, first.tilewidth)
    return first


def _check_segments(tiff: TiffFile, page: Any) -> None:
    file = tiff.filehandle
    for offset, count in zip(page.dataoffsets, page.databytecounts, strict=True):
        if offset + count > file.size:
            raise UnreadableImage(TRUNCATED)
        if page.compression in _JPEG_FAMILY:
            file.seek(offset)
            if (segment := file.read(count)).startswith(SIGNATURES):
                read_header(BytesIO(segment))


def _layout(page: Any) -> Layout:
    return EXIF_LAYOUTS.get(page.tags.valueof("Orientation"), AS_STORED)


def _grey_or_rgb(samples: np.ndarray, page: Any) -> np.ndarray:
    if samples.dtype.kind == "c":
        raise NotARadiograph("the image holds complex numbers")
    if page.photometric == PHOTOMETRIC.SEPARATED and samples.shape[2] == 4:
        light = 1 - samples.astype(np.float32) / (2**page.bitspersample - 1)
        return light[..., :3] * light[..., 3:]
    luma_first = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG
    if samples.shape[2] == 1 or luma_first or page.photometric == PHOTOMETRIC.CIELAB:
        return samples[..., 0]
    return samples


def _palette(colormap: np.ndarray) -> np.ndarray:
    # The format asks for 16 bits; some writers store 8.
    return (colormap.T >> (8 if colormap.max() > 255 else 0)).astype(np.uint8)
