import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from lungseg_monai.io import read_radiograph
from tests.io.dicoms import jpeg2000, levels, make_dicom
from tests.io.forms import likeness, marked_film, orientation_exif


def ramp(rows, columns, top):
    """A plane sampled at pixel centres: any shift or stretch of a reduced copy shows in its values."""
    y, x = (np.arange(rows)[:, None] + 0.5) / rows, (np.arange(columns) + 0.5) / columns
    return top * (x + y) / 2


@pytest.mark.parametrize("rows", range(64, 72))
def test_jpeg2000_at_every_remainder_keeps_values_and_places(rows):
    for columns in range(96, 104):
        pixels = np.rint(ramp(rows, columns, 4095)).astype(np.uint16)
        stream = jpeg2000(pixels, 12, resolutions=4)
        found = read_radiograph(make_dicom(pixels, 12, uid.JPEG2000Lossless, stream), min_size=8)
        assert found.shape == (rows, columns)
        assert max(found.pixels.shape) <= 26
        # Half a reduced pixel would be an error of 100.
        assert np.abs(found.pixels - ramp(*found.pixels.shape, 4095))[1:-2, 1:-2].max() < 10


@pytest.mark.parametrize("shape", [(64, 96), (65, 103), (71, 97)])
def test_jpeg_keeps_places(shape, tmp_path):
    Image.fromarray(np.rint(ramp(*shape, 255)).astype(np.uint8)).save(tmp_path / "a.jpg", quality=100)
    found = read_radiograph(tmp_path / "a.jpg", min_size=8)
    assert found.pixels.shape == tuple(-(-side // 8) for side in shape)
    assert np.abs(found.pixels - ramp(*found.pixels.shape, 255))[1:-1, 1:-1].max() < 2


@pytest.mark.parametrize(("min_size", "rows"), [(71, 70), (36, 70), (35, 35), (17, 18), (1, 9)])
def test_sides_stay_at_least_min_size(film, tmp_path, min_size, rows):
    image = Image.fromarray(np.rot90(levels(film, 255))).convert("RGB")
    image.save(tmp_path / "a.jpg", exif=orientation_exif(6))
    found = read_radiograph(tmp_path / "a.jpg", min_size)
    assert (len(found.pixels), found.shape) == (rows, film.shape)


def test_every_form_survives_reduction(forms):
    for name, form in forms.items():
        pixels = read_radiograph(form.path, min_size=30).pixels
        assert likeness(pixels, marked_film(*pixels.shape)) > 0.95, name


def test_a_stream_with_few_levels_is_reduced_as_far_as_it_can_be(film):
    pixels = levels(film, 4095)
    stream = imagecodecs.htj2k_encode(pixels, reversible=True, resolutions=1)
    found = read_radiograph(make_dicom(pixels, 16, uid.HTJ2KLossless, stream), min_size=8)
    assert found.pixels.shape == (35, 55)
