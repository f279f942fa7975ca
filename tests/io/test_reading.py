import logging
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from lungseg_monai.io import NotAnImage, NotARadiograph, read_radiograph, read_shape
from lungseg_monai.io.layout import Layout
from tests.io.dicoms import levels, make_dicom, save_dicom
from tests.io.forms import likeness, orientation_exif

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("min_size", [None, 1000])
def test_every_form_gives_the_same_upright_film(film, forms, min_size):
    for name, form in forms.items():
        found = read_radiograph(form.path, min_size)
        assert found.pixels.shape == found.upright_shape == film.shape, name
        assert found.pixels.dtype in (np.uint8, np.uint16, np.float32), name
        assert likeness(found.pixels, film) > 0.9995, name
        assert found.shape == read_shape(form.path) == form.lay_out(film).shape, name
        assert np.array_equal(found.to_stored(film), form.lay_out(film)), name
        assert found.spacing == form.spacing, name
        assert bool(found.spacing_source) == bool(form.spacing), name
        assert bool(found.doubts) == form.doubtful, name


def test_integer_films_stay_integers(forms):
    assert read_radiograph(forms["palette.png"].path).pixels.dtype == np.uint8
    for name in ("mono1_window.dcm", "signed.dcm", "voi_table.dcm", "12_in_16_bits.png"):
        assert read_radiograph(forms[name].path).pixels.dtype == np.uint16


def test_jsrt_is_known_by_size_and_content(film, tmp_path):
    upright = np.asarray(Image.fromarray(levels(film, 4095)).resize((2048, 2048), Image.Resampling.NEAREST))
    stored = (4095 - upright).astype(">u2")
    stored[0, :4] = (0x0800, 0x0500, 0x0A00, 0)  # the first bytes of a DICOM with no preamble
    stored.tofile(tmp_path / "JPCLN001")
    found = read_radiograph(tmp_path / "JPCLN001")
    assert np.array_equal(found.pixels[1:], upright[1:])
    assert (found.spacing, read_shape(tmp_path / "JPCLN001")) == ((0.175, 0.175), (2048, 2048))

    np.random.default_rng(0).integers(0, 4096, stored.shape).astype(">u2").tofile(tmp_path / "noise")
    with pytest.raises(NotAnImage):
        read_radiograph(tmp_path / "noise")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_agrees_with_pillow(film, tmp_path, orientation):
    path = tmp_path / "film.jpg"
    Image.fromarray(levels(film, 255)).save(path, exif=orientation_exif(orientation))
    with Image.open(path) as image:
        shown = np.asarray(ImageOps.exif_transpose(image))
        in_memory = read_radiograph(image)
    assert np.array_equal(read_radiograph(path).pixels, shown)
    assert read_shape(path) == shown.shape
    assert np.array_equal(in_memory.pixels, shown)
    assert in_memory.shape == film.shape


def test_a_broken_exif_block_is_ignored(film, tmp_path):
    Image.fromarray(levels(film, 255)).save(tmp_path / "film.png", exif=b"Exif\0\0not a directory")
    assert np.array_equal(read_radiograph(tmp_path / "film.png").pixels, levels(film, 255))


@given(st.builds(Layout, st.booleans(), st.booleans(), st.booleans()), st.integers(1, 5), st.integers(1, 5))
@settings(derandomize=True, max_examples=30, deadline=None)
def test_layouts_undo_themselves(layout, rows, columns):
    array = np.arange(rows * columns).reshape(rows, columns)
    assert layout.to_upright(array).shape == layout.turn_pair(array.shape)
    assert np.array_equal(layout.to_stored(layout.to_upright(array)), array)


@given(
    st.sampled_from(["i1", "u1", "<i2", ">i2", ">u2", "i4", "u4", "i8", "u8", "f2", "f4", ">f8"]),
    st.sampled_from([0.99, 0.6]),
    st.sampled_from(["grey", "rgb", "rgba", "first", "batch"]),
)
@settings(derandomize=True, max_examples=60, deadline=None)
def test_arrays_of_any_type_and_range(film, dtype, reach, channels):
    limits = np.finfo(dtype) if "f" in dtype else np.iinfo(dtype)
    grey = (reach * (float(limits.min) * (1 - film) + float(limits.max) * film)).astype(dtype)
    array = {
        "grey": grey,
        "rgb": np.dstack([grey] * 3),
        "rgba": np.dstack([grey] * 3 + [np.ones_like(grey)]),
        "first": np.stack([grey] * 3),
        "batch": grey[None, None],
    }[channels]
    before = array.copy()
    found = read_radiograph(array)
    assert likeness(found.pixels, film) > 0.999
    assert found.spacing is None
    assert np.array_equal(array, before)


def test_a_narrow_range_far_from_zero_keeps_its_tones(film):
    assert np.array_equal(read_radiograph(levels(film, 255) + np.int64(2**60)).pixels, levels(film, 255))
    assert np.allclose(read_radiograph(1e9 + film).pixels, film, atol=1e-5)


def test_values_that_are_not_finite_become_black_or_white():
    pixels = read_radiograph(np.array([[np.nan, -np.inf, np.inf], [2, 3, 4]])).pixels
    assert pixels.tolist() == [[0, 0, 1], [0, 0.5, 1]]


def test_transparent_parts_become_black():
    grey, alpha = [[9, 255], [20, 30]], [[255, 0], [128, 255]]
    assert read_radiograph(np.dstack([grey, alpha]).astype(np.uint8)).pixels.tolist() == [[9, 9], [20, 30]]


@pytest.mark.parametrize(
    ("source", "error", "cause"),
    [
        (np.full((9, 9), 7), NotARadiograph, "constant"),
        (np.zeros((9, 9, 3)), NotARadiograph, "constant"),
        (np.full((9, 9), np.nan), NotARadiograph, "finite"),
        (np.ones((9, 9, 9)), NotARadiograph, r"\(9, 9, 9\)"),
        (np.arange(9), NotARadiograph, r"\(9,\)"),
        (Image.new("L", (9, 1)), NotARadiograph, "line"),
        (np.ones((9, 9), complex), NotAnImage, "complex"),
        (None, NotAnImage, "NoneType"),
    ],
)
def test_objects_that_are_no_film(source, error, cause):
    with pytest.raises(error, match=cause):
        read_radiograph(source)


def test_pil_images(film, forms):
    for name in ("palette.png", "alpha.png", "16_bits.png", "cmyk.jpg", "white_is_zero_16.tif", "turned.tif"):
        with Image.open(forms[name].path) as image:
            assert likeness(read_radiograph(image).pixels, film) > 0.999, name


def test_datasets_are_read_like_their_files_and_left_unchanged(forms):
    for name in ("mono1_window.dcm", "j2k_signed.dcm", "towards_F_R.dcm", "overlay_bits.dcm", "no_meta"):
        path = forms[name].path
        dataset = pydicom.dcmread(path, force=True)
        assert np.array_equal(read_radiograph(dataset).pixels, read_radiograph(path).pixels)
        assert dataset == pydicom.dcmread(path, force=True)


def test_libraries_stay_silent_and_their_settings_return(film, tmp_path, caplog):
    path = save_dicom(make_dicom(levels(film, 255), SpecificCharacterSet="ISO_IR 100"), tmp_path / "film")
    path.write_bytes(path.read_bytes().replace(b"ISO_IR 100", b"ISO_IR 999"))
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert {found.shape for found in pool.map(read_radiograph, [path] * 20)} == {film.shape}
    assert not caplog.records
    assert warnings.filters == filters
    assert logging.getLogger("pydicom").propagate


def test_libraries_load_only_when_a_file_needs_them(forms):
    code = "import sys, lungseg_monai.io as io; io.read_radiograph(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, forms["grey.png"].path], text=True).split()
    assert not {"torch", "pydicom", "highdicom", "nibabel", "itk", "tifffile"} & set(loaded)
