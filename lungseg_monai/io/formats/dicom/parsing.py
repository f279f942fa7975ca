"""From a file to a dataset, noticing the truncation that pydicom lets pass."""

import zlib
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.filereader import read_dataset, read_partial, read_preamble

from lungseg_monai.io.errors import TRUNCATED, UnreadableImage
from lungseg_monai.io.limits import MAX_PIXELS

PIXEL_TAGS = (0x7FE00008, 0x7FE00009, 0x7FE00010)  # float, double and integer samples
_UNDEFINED_LENGTH = 0xFFFFFFFF
_MOST_INFLATED_TAG_BYTES = 2**24
_MOST_INFLATED_BYTES = _MOST_INFLATED_TAG_BYTES + 4 * MAX_PIXELS


def read_header(path: Path) -> tuple[Dataset, bool]:
    """Return the attributes before the pixels, and whether pixels follow."""
    dataset, has_pixels, complete = _read(path, min(PIXEL_TAGS) - 1, _MOST_INFLATED_TAG_BYTES)
    if not has_pixels and not complete:
        raise UnreadableImage(TRUNCATED)
    return dataset, has_pixels


def read_with_pixels(path: Path) -> Dataset:
    dataset, _, _ = _read(path, max(PIXEL_TAGS), _MOST_INFLATED_BYTES)
    if not any(tag in dataset for tag in PIXEL_TAGS):
        raise UnreadableImage(TRUNCATED)
    return dataset


def _read(path: Path, last_tag: int, most_inflated: int) -> tuple[Dataset, bool, bool]:
    """Return the dataset up to `last_tag`, whether pixels were met, and whether the last element is whole."""
    has_pixels, end = False, -1

    def stop(tag: int, vr: str | None, length: int) -> bool:
        nonlocal has_pixels, end
        has_pixels |= tag in PIXEL_TAGS
        end = size if length == _UNDEFINED_LENGTH else stream.tell() + length
        return tag > last_tag or (has_pixels and tag not in PIXEL_TAGS)

    with path.open("rb") as file:
        stream, parse = _dataset_stream(file, most_inflated)
        size = len(stream.getbuffer()) if isinstance(stream, BytesIO) else path.stat().st_size
        dataset = parse(stop)
    return dataset, has_pixels, end == size


def _dataset_stream(file: BinaryIO, most_inflated: int) -> tuple[BinaryIO, Callable[..., Dataset]]:
    read_preamble(file, force=True)
    meta = FileMetaDataset(read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2))
    if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
        file.seek(0)
        return file, lambda stop: read_partial(file, stop, force=True)
    # pydicom would inflate the whole file, however large, before any tag could be checked.
    stream = BytesIO(zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(), most_inflated))
    return stream, lambda stop: read_dataset(stream, False, True, stop_when=stop)
