import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg_monai.io import UnreadableImage, read_radiograph
from lungseg_monai.io.formats.png import _inflated, read_raster
from lungseg_monai.io.png_chunks import SIGNATURE, chunk

FILM = np.random.default_rng(0).integers(0, 256, (21, 13), np.uint8)
ADAM7 = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2), (1, 2, 0, 1)]


def stream(*passes):
    return zlib.compress(b"".join(b"\0" + row.tobytes() for part in passes for row in part))


def png(stream, interlaced=False):
    header = struct.pack(">IIBB2xB", *FILM.shape[::-1], 8, 0, interlaced)
    pieces = [(b"IDAT", stream[start : start + 50]) for start in range(0, len(stream), 50)]
    chunks = [(b"IHDR", header), *pieces, (b"IEND", b"")]
    return SIGNATURE + b"".join(part for one in chunks for part in chunk(*one))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.tuples(st.integers(1, 300), st.integers(1, 300), st.integers(1, 4)), st.sampled_from(["u1", "u2"]))
def test_inflating_first_changes_no_pixel(shape, dtype):
    pixels = np.random.default_rng(0).integers(0, 9, shape).astype(dtype) * 28
    file = bytes(imagecodecs.png_encode(pixels))
    inflated = _inflated(file, shape[:2])
    assert inflated is not file
    assert np.array_equal(imagecodecs.png_decode(inflated), imagecodecs.png_decode(file))


def test_an_interlaced_file_in_many_chunks():
    file = png(stream(*(FILM[top::down, left::across] for top, down, left, across in ADAM7)), True)
    inflated = _inflated(file, FILM.shape)
    assert inflated is not file
    assert np.array_equal(imagecodecs.png_decode(inflated), FILM)


@pytest.mark.parametrize("file", [png(stream(FILM, FILM)), png(stream(FILM) + b"junk") + b"junk"])
def test_surplus_is_forgiven(tmp_path, file):
    (tmp_path / "a.png").write_bytes(file)
    assert np.array_equal(read_raster(tmp_path / "a.png", None).samples, FILM)


def test_missing_rows_and_changed_bytes_are_errors(tmp_path):
    changed = bytearray(png(stream(FILM)))
    changed[70] ^= 1
    for file in (png(stream(FILM[:-1])), changed):
        (tmp_path / "a.png").write_bytes(file)
        with pytest.raises(UnreadableImage):
            read_radiograph(tmp_path / "a.png")
