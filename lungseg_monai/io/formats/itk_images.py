"""MetaImage (.mha, .mhd) and NRRD (.nrrd, .nhdr), through ITK."""

import os
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from lungseg_monai.io.errors import TRUNCATED, NotARadiograph, UnreadableImage
from lungseg_monai.io.grid import Grid
from lungseg_monai.io.layout import AS_STORED
from lungseg_monai.io.raster import Raster

_LONGEST_HEADER = 2**20
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS
_DATA_FILE_LINE = rb"\n[ \t]*ElementDataFile[ \t]*=([^\n]*)\n?"
_LOCAL = (b"LOCAL", b"Local", b"local")


def read_shape(path: Path) -> tuple[int, int]:
    return _grid(_open(path)).shape


def read_raster(path: Path, min_size: int | None) -> Raster:
    io = _open(path)
    grid = _grid(io)
    shape = grid.shape
    spacing = grid.spacing([io.GetSpacing(axis) for axis in range(len(grid.size))])
    read = _metaimage_samples if io.GetNameOfClass() == "MetaImageIO" else _samples
    return Raster(
        read(path, io).reshape(*shape, -1),
        shape,
        spacing=spacing,
        spacing_source="image header" if spacing else "",
        layout=grid.frontal_layout() or AS_STORED,
        grid=grid,
    )


def _samples(path: Path, io: Any) -> np.ndarray:
    itk = _import_itk()
    try:
        return itk.array_from_image(itk.imread(str(path), imageio=io))
    except itk.TemplateTypeError:
        # ITK's Python build lacks many pixel types, but its reader converts to those it has.
        kind = itk.VectorImage[itk.F, io.GetNumberOfDimensions()]
        reader = itk.ImageFileReader[kind].New(FileName=str(path), ImageIO=io)
        reader.Update()
        return itk.array_from_image(reader.GetOutput()).astype(_dtype(io))


def _metaimage_samples(path: Path, io: Any) -> np.ndarray:
    """Inflate here: when ITK fails to, it only prints so, and returns whatever was in memory."""
    header, name, data = re.split(_DATA_FILE_LINE, path.read_bytes(), maxsplit=1)
    if name.strip() not in _LOCAL:
        data = (path.parent / os.fsdecode(name.strip())).read_bytes()
    size = io.GetImageSizeInBytes()
    compressed = re.search(rb"CompressedData\s*=\s*[Tt1]", header)
    if compressed:
        data = zlib.decompressobj(wbits=_ZLIB_OR_GZIP).decompress(data, size + 1)
    if len(data) < size and not re.search(rb"BinaryData\s*=\s*[Ff0]", header):
        raise UnreadableImage(TRUNCATED)
    if not compressed:
        return _samples(path, io)
    big_endian = re.search(rb"ByteOrderMSB\s*=\s*[Tt1]", header)
    return np.frombuffer(data, _dtype(io).newbyteorder(">" if big_endian else "<"))


def _dtype(io: Any) -> np.dtype:
    name = io.GetComponentTypeAsString(io.GetComponentType())
    kind = "f" if name in ("float", "double") else "u" if name.startswith("unsigned") else "i"
    return np.dtype(f"{kind}{io.GetComponentSize()}")


def _import_itk() -> Any:
    try:
        import itk
    except ImportError:
        raise UnreadableImage("MHA and NRRD need the itk extra: pip install 'lungseg_monai[itk]'") from None
    return itk


def _open(path: Path) -> Any:
    with path.open("rb") as file:
        head = file.read(_LONGEST_HEADER)
    is_nrrd = head.startswith(b"NRRD")
    for name in _nrrd_data_files(head) if is_nrrd else _metaimage_data_files(head):
        _check_data_file(path.parent, os.fsdecode(name))
    itk = _import_itk()
    io = (itk.NrrdImageIO if is_nrrd else itk.MetaImageIO).New()
    io.SetFileName(str(path))
    io.ReadImageInformation()
    if io.GetNumberOfComponents() > 4:
        raise NotARadiograph(f"an image of {io.GetNumberOfComponents()} channels, not a single film")
    return io


def _nrrd_data_files(head: bytes) -> list[bytes]:
    header = re.split(rb"\n\r?\n|\r\r", head, maxsplit=1)[0]
    if len(header) == _LONGEST_HEADER:
        raise UnreadableImage("the NRRD header has no end")
    return re.findall(rb"(?:^|[\r\n])data ?file: [ \t]*([^\r\n]*)", header, re.IGNORECASE)


def _metaimage_data_files(head: bytes) -> list[bytes]:
    names = [name.strip() for name in re.findall(rb"ElementDataFile[^=:]*[=:][=:\s]*([^\n]*)", head)]
    if not re.search(_DATA_FILE_LINE, head):
        raise UnreadableImage("the MetaImage header has no ElementDataFile")
    return [name for name in names if name not in _LOCAL]


def _check_data_file(folder: Path, name: str) -> None:
    if "%" in name or name.startswith("LIST"):
        raise NotARadiograph("the header lists several data files: a volume, not a single film")
    data_file = (folder / name).resolve()
    if not data_file.is_relative_to(folder.resolve()):
        raise UnreadableImage("the header points to a data file outside its own folder")
    if not data_file.is_file():
        raise UnreadableImage("the data file that the header points to is missing")


def _grid(io: Any) -> Grid:
    axes = range(io.GetNumberOfDimensions())
    steps = np.array([np.multiply(io.GetDirection(axis), io.GetSpacing(axis)) for axis in axes])
    return Grid.from_lps([io.GetDimensions(axis) for axis in axes], steps, [io.GetOrigin(a) for a in axes])
