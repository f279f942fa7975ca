"""Films to time, in the forms and sizes that users have, and the fastest ways to only decode them."""

import os
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import imagecodecs
import nibabel
import numpy as np
import tifffile
from PIL import Image
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate, get_frame

from lungseg_monai.io import read_radiograph

REAL_FILM = Path(str(files("data_store")), "data", "RG1_UNCR.dcm")
_GRAIN = 0.004  # of the range. Without it, an enlarged film would be smoother, and smaller, than a real one.


def picture(film: Path, shape: tuple[int, int], bits: int = 8) -> np.ndarray:
    pixels = cv2.normalize(read_radiograph(film).pixels, None, 0, 1, cv2.NORM_MINMAX, cv2.CV_32F)
    enlarged = shape[0] > pixels.shape[0]
    pixels = cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_CUBIC if enlarged else cv2.INTER_AREA)
    pixels += enlarged * _GRAIN * np.random.default_rng(0).standard_normal(shape, np.float32)
    return np.rint(pixels.clip(0, 1) * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)


def copies(original: Path, folder: Path, count: int) -> list[Path]:
    """Hard links, so that the files are in the page cache and no disk is timed."""
    folder.mkdir(parents=True)
    paths = [folder / f"{number:06d}{''.join(original.suffixes)}" for number in range(count)]
    for path in paths:
        os.link(original, path)
    return paths


def _write_picture(path: Path, pixels: np.ndarray) -> None:
    Image.fromarray(pixels).save(path, quality=95)


def _write_nifti(path: Path, pixels: np.ndarray) -> None:
    nibabel.save(nibabel.Nifti1Image(pixels.T, np.diag([-1, -1, 1, 1])), path)


def _write_dicom(path: Path, pixels: np.ndarray, stream: bytes | None = None) -> None:
    film = Dataset()
    film.SOPClassUID, film.Modality = uid.ComputedRadiographyImageStorage, "CR"
    film.set_pixel_data(pixels, "MONOCHROME2", 12)
    if stream:
        film.add_new("PixelData", "OB", encapsulate([stream]))
        film.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    film.save_as(path, enforce_file_format=True)


def _write_jpeg2000(path: Path, pixels: np.ndarray) -> None:
    stream = imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", reversible=True, bitspersample=12)
    _write_dicom(path, pixels, bytes(stream))


def _content(path: Path) -> bytes:
    return get_frame(dcmread(path).PixelData, 0) if path.suffix == ".dcm" else path.read_bytes()


DECODERS: dict[str, Callable[[Path], Any]] = {
    "libpng": lambda path: imagecodecs.png_decode(_content(path)),
    "libspng": lambda path: imagecodecs.spng_decode(_content(path)),
    "libjpeg-turbo": lambda path: imagecodecs.jpeg8_decode(_content(path)),
    "OpenJPEG": lambda path: imagecodecs.jpeg2k_decode(_content(path)),
    "OpenCV": lambda path: cv2.imdecode(np.frombuffer(_content(path), np.uint8), cv2.IMREAD_UNCHANGED),
    "Pillow": lambda path: Image.open(path).load(),
    "pydicom": lambda path: dcmread(path).pixel_array,
    "tifffile": tifffile.imread,
    "nibabel": lambda path: np.asarray(nibabel.load(path).dataobj),
}
_PNG, _JPEG = ("libpng", "libspng", "OpenCV", "Pillow"), ("libjpeg-turbo", "OpenCV")


class Kind(NamedTuple):
    """`count` films take `predict` a few seconds on each core."""

    suffix: str
    shape: tuple[int, int]
    bits: int
    count: int
    write: Callable[[Path, np.ndarray], Any]
    decoders: tuple[str, ...]


KINDS = {
    "JPEG 390×320": Kind(".jpg", (390, 320), 8, 400, _write_picture, _JPEG),
    "PNG 1024²": Kind(".png", (1024, 1024), 8, 500, _write_picture, _PNG),
    "JPEG 3000×2500": Kind(".jpg", (3000, 2500), 8, 100, _write_picture, _JPEG),
    "PNG 4892×4020": Kind(".png", (4892, 4020), 8, 40, _write_picture, _PNG),
    "DICOM 1024²": Kind(".dcm", (1024, 1024), 12, 300, _write_dicom, ("pydicom",)),
    "DICOM 3000×2500": Kind(".dcm", (3000, 2500), 12, 250, _write_dicom, ("pydicom",)),
    "JPEG 2000 DICOM 3000×2500": Kind(".dcm", (3000, 2500), 12, 40, _write_jpeg2000, ("OpenJPEG", "OpenCV")),
    "TIFF 3000×2500": Kind(".tif", (3000, 2500), 12, 100, tifffile.imwrite, ("tifffile",)),
    "NIfTI 1024²": Kind(".nii.gz", (1024, 1024), 12, 100, _write_nifti, ("nibabel",)),
}
