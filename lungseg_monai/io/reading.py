"""From a file or an object in memory to a film or a mask."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lungseg_monai.errors import LungsegError
from lungseg_monai.io.errors import TRUNCATED, NotAnImage, NotARadiograph, UnreadableImage
from lungseg_monai.io.formats import DICOM, identify
from lungseg_monai.io.formats.arrays import from_array
from lungseg_monai.io.labels import mask_values
from lungseg_monai.io.quiet import quiet
from lungseg_monai.io.radiograph import Radiograph
from lungseg_monai.io.raster import Raster
from lungseg_monai.io.tones import film_tones


def read_radiograph(source: Any, min_size: int | None = None) -> Radiograph:
    """Read a film from a path, a NumPy array, a PIL image or a pydicom Dataset.

    With `min_size`, JPEG and JPEG 2000 are decoded at reduced size, with each side at least that long.

    Raises:
        NotAnImage, NotARadiograph, UnreadableImage: and nothing else, whatever the source holds.
    """
    with _guarded("image"):
        raster = _raster(source, min_size)
        if min(raster.shape) == 1:
            raise NotARadiograph("a single line of pixels, not a film")
        return Radiograph(
            raster.layout.to_upright(film_tones(raster)),
            raster.shape,
            raster.spacing,
            raster.spacing_source,
            raster.doubts,
            raster.layout,
            raster.grid,
            raster.header,
        )


def read_shape(path: Path | str) -> tuple[int, int]:
    """Return `read_radiograph(path).shape` from the file's header alone."""
    with _guarded("file"):
        found = identify(Path(path))
        with _guarded(f"{found.name} file"):
            return found.reader.read_shape(Path(path))


def read_mask_pixels(path: Path | str) -> np.ndarray:
    """Return a mask's own values, laid out like `read_shape(path)`: 2D, or RGB uint8 if it is coloured."""
    with _guarded("mask"):
        if identify(Path(path)) == DICOM:
            raise UnreadableImage("masks in DICOM files are not supported: use PNG or NIfTI")
        return mask_values(_raster(path, None))


def _raster(source: Any, min_size: int | None) -> Raster:
    if isinstance(source, str | os.PathLike):
        found = identify(Path(source))
        with _guarded(f"{found.name} file"):
            return found.reader.read_raster(Path(source), min_size)
    if _is_instance(source, "PIL.Image", "Image"):
        from lungseg_monai.io.formats.pictures import from_image

        return from_image(source)
    if _is_instance(source, "pydicom", "Dataset"):
        from lungseg_monai.io.formats.dicom import from_dataset

        return from_dataset(source, min_size)
    if hasattr(source, "__array__"):
        return from_array(np.asarray(source))
    raise NotAnImage(f"a {type(source).__name__}, not a path, an array, a PIL image or a pydicom Dataset")


def _is_instance(source: object, module: str, name: str) -> bool:
    """Check without importing: nothing can be an instance of a class that was never loaded."""
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


@contextmanager
def _guarded(what: str) -> Iterator[None]:
    """Replace whatever a decoder raises. Its own words may quote the path or a patient's details."""
    try:
        with quiet:
            yield
    except LungsegError:
        raise
    except ImportError as error:
        raise UnreadableImage(
            f"the {what} needs {error.name or 'a codec'}, which is not installed"
        ) from error
    except EOFError as error:
        raise UnreadableImage(TRUNCATED) from error
    except MemoryError as error:
        raise UnreadableImage(f"not enough memory to decode the {what}") from error
    except Exception as error:
        if isinstance(error, OSError) and error.filename and error.strerror:
            raise UnreadableImage(f"the file cannot be opened: {error.strerror.lower()}") from error
        raise UnreadableImage(f"the {what} is corrupt or truncated") from error
