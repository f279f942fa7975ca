"""The JPEG family, as files of their own and inside DICOM."""

from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Jpeg2KImagePlugin

from lungseg_monai.io.errors import TRUNCATED, UnreadableImage
from lungseg_monai.io.formats import pictures
from lungseg_monai.io.formats.codestream_headers import Header, read_header
from lungseg_monai.io.layout import AS_STORED, Layout
from lungseg_monai.io.raster import Raster

_END_MARKER = b"\xff\xd9"
_FILLER = bytes(range(1, 255)) * 4
_MOST_JPEG_HALVINGS = 3


def read_shape(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        header = read_header(file)
    return _exif_layout(path, header).turn_pair(header.shape)


def read_raster(path: Path, min_size: int | None) -> Raster:
    with path.open("rb") as file:
        header = read_header(file)
    samples = decode(path.read_bytes(), header, min_size)
    return Raster(samples, header.shape).turned(_exif_layout(path, header))


def decode(data: bytes, header: Header, min_size: int | None) -> np.ndarray:
    """Decode a whole stream; with `min_size`, possibly at reduced size and in grey."""
    # Decoders make up the rest of half a stream without a word.
    end = data.rfind(_END_MARKER, header.data_start)
    if end < 0:
        raise UnreadableImage(TRUNCATED)
    halvings = max(0, (min(header.shape) // min_size).bit_length() - 1) if min_size else 0
    if header.codec == "jpeg-ls":
        samples = imagecodecs.jpegls_decode(data)
        return np.moveaxis(samples, 0, 2) if samples.shape[:2] != header.shape else samples
    if header.codec == "jpeg-2000":
        return _decode_jpeg2000(data, header, halvings)
    halvings = min(halvings, _MOST_JPEG_HALVINGS) if _is_plain_jpeg(header) else 0
    samples = _decode_jpeg(data, header, halvings)
    # libjpeg paints mid-grey where a damaged stream runs out early. Only then does more data change it.
    if np.all(samples[-1, -1] == 1 << (header.bits - 1)):
        longer = data[:end] + _FILLER + data[end:]
        if not np.array_equal(samples, _decode_jpeg(longer, header, halvings)):
            raise UnreadableImage("the JPEG stream is damaged: its data ends before the picture does")
    return _aligned(samples, header.shape, 2**halvings, first_centre=2**halvings / 2)


def _is_plain_jpeg(header: Header) -> bool:
    return header.codec == "jpeg" and header.bits == 8


def _exif_layout(path: Path, header: Header) -> Layout:
    if not _is_plain_jpeg(header):
        return AS_STORED
    with pictures.open_picture(path) as image:
        return pictures.exif_layout(image)


def _decode_jpeg(data: bytes, header: Header, halvings: int) -> np.ndarray:
    if not _is_plain_jpeg(header):
        return imagecodecs.jpeg_decode(data)
    with pictures.open_picture(BytesIO(data)) as image:
        if halvings:
            image.draft("L", (image.width >> halvings, image.height >> halvings))
        return pictures.decode_picture(image).samples


def _decode_jpeg2000(data: bytes, header: Header, halvings: int) -> np.ndarray:
    has_palette = b"pclr" in data[: header.data_start]
    if header.channels == 1 and header.bits <= 16 and not has_palette:
        for tried in range(halvings, 0, -1):
            try:
                samples = _reduced_jpeg2000(data[header.data_start :], header, tried)
            except OSError:
                continue  # The stream has fewer resolution levels.
            return _aligned(samples, header.shape, 2**tried, first_centre=0.5)
    return imagecodecs.jpeg2k_decode(data)


def _reduced_jpeg2000(stream: bytes, header: Header, halvings: int) -> np.ndarray:
    with Jpeg2KImagePlugin.Jpeg2KImageFile(BytesIO(stream)) as image:
        # Pillow rounds the reduced size to nearest and OpenJPEG rounds it up; they agree on multiples.
        factor = 2**halvings
        image._size = (-(-image.width // factor) * factor, -(-image.height // factor) * factor)
        image.reduce = halvings
        image.load()
        samples = np.asarray(image)
    # Pillow makes samples unsigned and shifts them to fill their type.
    samples = samples >> (8 * samples.itemsize - header.bits)
    return samples.astype(np.int32) - (1 << (header.bits - 1)) if header.signed else samples


def _aligned(samples: np.ndarray, shape: tuple[int, int], factor: int, first_centre: float) -> np.ndarray:
    """Resample reduced pixels to span exactly the full film; otherwise masks shift by half of one.

    Reduced pixel `i` is centred `first_centre + i * factor` full pixels from the film's edge.
    """
    steps = np.divide(shape, samples.shape[:2])[::-1]
    matrix = np.column_stack([np.diag(steps), steps / 2 - first_centre]) / factor
    if np.array_equal(matrix, np.eye(2, 3)):
        return samples
    import cv2

    moved = cv2.warpAffine(
        samples.astype(np.float32),
        matrix,
        samples.shape[1::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.rint(moved).astype(samples.dtype)
