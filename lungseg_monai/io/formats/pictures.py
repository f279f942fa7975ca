"""Pillow's images, and the formats that are left to it: GIF, BMP, WebP and PNM."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from lungseg_monai.io.errors import NotARadiograph, UnreadableImage
from lungseg_monai.io.layout import AS_STORED, EXIF_LAYOUTS, Layout
from lungseg_monai.io.limits import TOO_LARGE, checked_shape
from lungseg_monai.io.raster import Raster

_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP")
_PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "I;16N", "F")


def read_shape(path: Path) -> tuple[int, int]:
    with open_picture(path) as image:
        return exif_layout(image).turn_pair(picture_shape(image))


def read_raster(path: Path, min_size: int | None) -> Raster:
    with open_picture(path) as image:
        layout = exif_layout(image)
        return decode_picture(image).turned(layout)


def from_image(image: Image.Image) -> Raster:
    """Take a caller's image. Its masks must overlay it, so EXIF rotation only says where up is."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        # Given a file name, Pillow maps the file into memory, and scrambles it if it is tagged as turned.
        name, image.filename = image.filename, ""
        try:
            raster = decode_picture(image)
        finally:
            image.filename = name
        # Pillow inverts white-is-zero TIFFs of up to 8 bits, and no others.
        white_is_zero = image.tag_v2.get(ExifTags.Base.PhotometricInterpretation) == 0
        return replace(raster, inverted=white_is_zero and image.mode[0] in "IF")
    return replace(decode_picture(image), layout=exif_layout(image))


def open_picture(source: Path | BinaryIO) -> Image.Image:
    try:
        return Image.open(source, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise UnreadableImage(TOO_LARGE) from None


def picture_shape(image: Image.Image) -> tuple[int, int]:
    shape = checked_shape(image.height, image.width)
    # The further pictures of a camera's JPEG are previews.
    if image.format not in ("MPO", "TIFF") and getattr(image, "is_animated", False):
        raise NotARadiograph("an animation, not a single film")
    return shape


def exif_layout(image: Image.Image) -> Layout:
    try:
        # The base method, because PNG's own decodes all the pixels in search of a late EXIF chunk.
        return EXIF_LAYOUTS.get(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1), AS_STORED)
    except (SyntaxError, ValueError, OSError):
        return AS_STORED  # Viewers, too, show a picture whose EXIF block is broken.


def decode_picture(image: Image.Image) -> Raster:
    picture_shape(image)
    image.load()
    palette = None
    if image.mode in ("P", "PA"):
        colours = image.getpalette() or np.arange(256).repeat(3)
        palette = np.array(colours, dtype=np.uint8).reshape(-1, 3)
    elif image.mode not in _PLAIN_MODES:
        image = image.convert("RGB")
    return Raster(np.asarray(image), (image.height, image.width), palette)
