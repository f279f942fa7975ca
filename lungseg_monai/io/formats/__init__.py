"""One module for each format, with `read_shape(path)` and `read_raster(path, min_size)`.

A module, and so its library, is imported when the first such file is met.
"""

import importlib
import re
import stat
import zlib
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from lungseg_monai.io.errors import NotAnImage, UnreadableImage
from lungseg_monai.io.formats import jsrt
from lungseg_monai.io.raster import Raster

GZIP_MAGIC = b"\x1f\x8b"
_HEAD_BYTES = 4096


class Reader(Protocol):
    def read_shape(self, path: Path) -> tuple[int, int]: ...

    def read_raster(self, path: Path, min_size: int | None) -> Raster: ...


class Format(NamedTuple):
    name: str
    module: str

    @property
    def reader(self) -> Reader:
        return cast(Reader, importlib.import_module(f"{__name__}.{self.module}"))


DICOM = Format("DICOM", "dicom")
_NIFTI = Format("NIfTI", "nifti")
_NIFTI_SIGNATURE = rb".{344}n\+1\0|.{4}n\+2\0"
_SIGNATURES = [
    # First, because the preamble may be a TIFF header.
    (rb".{128}DICM", DICOM),
    (rb"\x89PNG", Format("PNG", "png")),
    (rb"\xff\xd8\xff", Format("JPEG", "codestreams")),
    (rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ", Format("JPEG 2000", "codestreams")),
    (rb"II[*+]\0|MM\0[*+]", Format("TIFF", "tiff")),
    (rb"GIF8[79]a", Format("GIF", "pictures")),
    (rb"BM.{12}[\x0c-\x7c]\0\0\0", Format("BMP", "pictures")),
    (rb"RIFF.{4}WEBP", Format("WebP", "pictures")),
    (rb"P[1-6]\s+(#[^\n]*\n\s*)*\d+\s+\d+\s", Format("PNM", "pictures")),
    (_NIFTI_SIGNATURE, _NIFTI),
    (rb"NRRD000\d", Format("NRRD", "itk_images")),
    (rb"(?=[ \t]*\w+[ \t]*=)([^\n]*\n)*?[ \t]*NDims[ \t]*=[ \t]*\d", Format("MetaImage", "itk_images")),
]
# With no preamble: a first tag of group 2 or 8, then a value representation or a short length.
_BARE_DICOM = rb"(DICM)?([\x02\x08]\0[\0-\x20]\0|\0\x08\0[\0-\x20])([A-Z]{2}|.\0\0\0)"
_IMAGE_NAME = re.compile(
    r"\.(png|jpe?g|jfif|jp2|j2[kc]|jls|jxl|tiff?|gif|bmp|webp|avif|hei[cf]|p[bgp]m"
    r"|dcm|dicom|ima|img|nii|nii\.gz|mh[ad]|nrrd|nhdr)$",
    re.IGNORECASE,
)


def identify(path: Path) -> Format:
    """Tell a file's format by its content. The name only decides whether an unknown file is an error."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableImage("not a regular file")
    if not status.st_size:
        raise UnreadableImage("the file is empty")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for signature, found in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            return found
    if head.startswith(GZIP_MAGIC) and re.match(_NIFTI_SIGNATURE, _unzipped(head), re.DOTALL):
        return _NIFTI
    if status.st_size == jsrt.FILE_SIZE and jsrt.is_plausible(path):
        return Format("JSRT", "jsrt")
    if re.match(_BARE_DICOM, head, re.DOTALL):
        return DICOM
    if named := _IMAGE_NAME.search(path.name):
        raise UnreadableImage(f"named {named[0].lower()}, but the content is no image in a supported format")
    raise NotAnImage("not an image")


def is_named_as_image(path: Path) -> bool:
    return bool(_IMAGE_NAME.search(path.name))


def _unzipped(head: bytes) -> bytes:
    try:
        return zlib.decompressobj(wbits=31).decompress(head, _HEAD_BYTES)
    except zlib.error:
        return b""
