"""PNG. libpng is faster than Pillow and keeps 16-bit colour, but it hides a palette's indices."""

from io import BytesIO
from pathlib import Path

import imagecodecs

from lungseg_monai.io.errors import TRUNCATED, UnreadableImage
from lungseg_monai.io.formats.pictures import (
    decode_picture,
    exif_layout,
    open_picture,
    picture_shape,
    read_shape,
)
from lungseg_monai.io.raster import Raster

__all__ = ["read_raster", "read_shape"]

_BIT_DEPTH_AT = 24


def read_raster(path: Path, min_size: int | None) -> Raster:
    with open_picture(path) as image:
        shape, layout = picture_shape(image), exif_layout(image)
        data = path.read_bytes()
        if data.rfind(b"IEND") < 0:
            raise UnreadableImage(TRUNCATED)
        if image.mode != "P" and data[_BIT_DEPTH_AT] >= 8:
            return Raster(imagecodecs.png_decode(data), shape).turned(layout)
        open_picture(BytesIO(data)).verify()  # Pillow skips the checksums when it decodes.
        return decode_picture(image).turned(layout)
