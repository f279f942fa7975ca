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
from lungseg_monai.io.png_chunks import chunk, split_at_pixels
from lungseg_monai.io.raster import Raster

__all__ = ["read_raster", "read_shape"]

_BIT_DEPTH_AT, _COLOUR_TYPE_AT = 24, 25
_CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}


def read_raster(path: Path, min_size: int | None) -> Raster:
    with open_picture(path) as image:
        shape, layout = picture_shape(image), exif_layout(image)
        data = path.read_bytes()
        if data.rfind(b"IEND") < 0:
            raise UnreadableImage(TRUNCATED)
        if image.mode != "P" and data[_BIT_DEPTH_AT] >= 8:
            return Raster(imagecodecs.png_decode(_inflated(data, shape)), shape).turned(layout)
        open_picture(BytesIO(data)).verify()  # Pillow skips the checksums when it decodes.
        return decode_picture(image).turned(layout)


def _inflated(file: bytes, shape: tuple[int, int]) -> bytes:
    """Return the file uncompressed. libdeflate does that three times as fast as libpng's zlib."""
    start, compressed = split_at_pixels(file)
    row_bytes = shape[1] * _CHANNELS[file[_COLOUR_TYPE_AT]] * file[_BIT_DEPTH_AT] // 8
    room = shape[0] * (row_bytes + 2) + 8  # interlacing nearly doubles the bytes that name a row's filter
    try:
        stored = imagecodecs.zlibng_encode(imagecodecs.deflate_decode(compressed, out=room), 0)
    except imagecodecs.DeflateError:  # libpng forgives more, such as surplus rows
        return file
    return b"".join([start, *chunk(b"IDAT", bytes(stored)), *chunk(b"IEND", b"")])
