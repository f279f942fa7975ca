import nibabel
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from lungseg_monai.io import read_mask_pixels, read_radiograph, write_mask_nifti, write_mask_png
from tests.io.dicoms import levels
from tests.io.forms import marked_film, orientation_exif, write_forms

LABELS = np.array([[0, 1, 1, 0, 0], [0, 0, 2, 2, 0], [0, 0, 0, 0, 0]], np.uint8)
DRAWN = LABELS > 0
COLOURS = np.array([(0, 0, 0), (255, 0, 0), (0, 0, 255)], np.uint8)


def paletted(colours):
    image = Image.fromarray(LABELS)
    image.putpalette(np.array(colours, np.uint8).tobytes())
    return image


def with_alpha(colour):
    return Image.fromarray(np.dstack([colour, DRAWN * 255]).astype(np.uint8))


@pytest.mark.parametrize(
    ("image", "suffixes", "expected"),
    [
        (Image.fromarray(LABELS), "png tif bmp gif", LABELS),
        (Image.fromarray(LABELS * np.uint16(1000)), "png tif", LABELS * np.uint16(1000)),
        (Image.fromarray(DRAWN), "png tif bmp", DRAWN.astype(np.uint8)),
        (paletted(COLOURS), "png tif bmp gif", LABELS),
        (paletted([(255,) * 3, (0,) * 3, (7,) * 3, (1, 2, 3)]), "png tif gif", np.uint8([255, 0, 7])[LABELS]),
        (paletted([(0, 0, 0)] * 3), "png", LABELS),
        (Image.fromarray(LABELS).convert("RGB"), "png tif bmp", LABELS),
        (Image.fromarray(LABELS).convert("RGBA"), "png tif", LABELS),
        (Image.fromarray(COLOURS[LABELS]), "png tif bmp", COLOURS[LABELS]),
        (with_alpha(np.full((3, 5, 3), (255, 0, 0))), "png tif", DRAWN * np.uint8(255)),
        (with_alpha(np.zeros((3, 5))), "png", DRAWN * np.uint8(255)),
        (with_alpha(~DRAWN * 255), "png", DRAWN * np.uint8(255)),
        (with_alpha(np.where(DRAWN[..., None], COLOURS[LABELS], 255)), "png", COLOURS[LABELS]),
        (Image.fromarray(LABELS / np.float32(2)), "tif", LABELS / np.float32(2)),
        (Image.new("L", (5, 3)), "png jpg", LABELS * 0),
    ],
)
def test_mask_values(tmp_path, image, suffixes, expected):
    for suffix in suffixes.split():
        image.save(tmp_path / f"mask.{suffix}")
        found = read_mask_pixels(tmp_path / f"mask.{suffix}")
        assert np.array_equal(found, expected), suffix
        assert found.dtype == expected.dtype
        assert found.flags.writeable


def test_masks_skip_the_greyscale_pipeline(tmp_path):
    tifffile.imwrite(tmp_path / "mask.tif", DRAWN, photometric="miniswhite")
    assert np.array_equal(read_mask_pixels(tmp_path / "mask.tif"), DRAWN)
    nibabel.save(nibabel.Nifti1Image(LABELS.T.astype(np.int16) - 1, np.eye(4)), tmp_path / "mask.nii")
    assert np.array_equal(read_mask_pixels(tmp_path / "mask.nii"), LABELS.astype(int) - 1)


@given(
    st.sampled_from([1, 2, 3, 4, 255]).flatmap(
        lambda top: arrays(
            "u1", array_shapes(min_dims=2, max_dims=2, max_side=11), elements=st.integers(0, top)
        )
    )
)
@settings(derandomize=True, max_examples=40, deadline=None)
def test_png_masks_read_back(tmp_path_factory, labels):
    path = tmp_path_factory.mktemp("masks") / "new/mask.png"
    write_mask_png(path, labels)
    with Image.open(path) as image:
        assert np.array_equal(np.array(image), labels)
    assert np.array_equal(read_mask_pixels(path), labels)


@pytest.mark.parametrize(("labels", "bits"), [(DRAWN, 1), (LABELS.astype(int), 2), (LABELS.T, 2)])
def test_png_masks_are_small_and_visible(tmp_path, labels, bits):
    write_mask_png(tmp_path / "mask.png", labels)
    assert (tmp_path / "mask.png").read_bytes()[24] == bits
    with Image.open(tmp_path / "mask.png") as image:
        assert np.array_equal(np.array(image.convert("L")) > 100, labels > 0)
        assert len(image.convert("RGB").getcolors()) == len(np.unique(labels))


@pytest.mark.parametrize("labels", [LABELS / 2, LABELS.astype(int) - 1, LABELS[None]])
def test_labels_that_would_change_are_refused(tmp_path, labels):
    with pytest.raises(ValueError, match="labels"):
        write_mask_png(tmp_path / "mask.png", labels)


def test_a_failed_write_keeps_the_old_mask(tmp_path, monkeypatch):
    def fill_the_disk(path, _):
        path.write_text("half")
        raise OSError("No space left on device")

    write_mask_png(tmp_path / "mask.png", LABELS)
    monkeypatch.setattr(type(tmp_path), "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="space"):
        write_mask_png(tmp_path / "mask.png", DRAWN)
    assert [read_mask_pixels(path).tolist() for path in tmp_path.iterdir()] == [LABELS.tolist()]


def test_a_corner_mark_passes_through_every_input_and_output(tmp_path):
    film = marked_film(700, 1100)
    for name, form in write_forms(film, tmp_path / "films").items():
        found = read_radiograph(form.path)
        low, high = float(found.pixels.min()), float(found.pixels.max())
        mark = found.to_stored(found.pixels > low + 0.9 * (high - low))
        assert np.array_equal(mark, form.lay_out(film == 1)), name
        write_mask_png(tmp_path / "mask.png", mark)
        write_mask_nifti(tmp_path / "mask.nii", mark, found)
        for mask in ("mask.png", "mask.nii"):
            assert np.array_equal(read_mask_pixels(tmp_path / mask), mark), name
        form.path.unlink()


def test_nifti_masks_overlay_their_nifti_source(forms, tmp_path):
    for name in ("itk.nii.gz", "numpy.nii.gz", "dcm2niix.nii", "coronal.nii", "version_2.nii", "metres.nii"):
        found, source = read_radiograph(forms[name].path), nibabel.load(forms[name].path)
        write_mask_nifti(tmp_path / name, found.to_stored(found.pixels > 2000), found)
        mask = nibabel.load(tmp_path / name)
        assert np.array_equal(mask.dataobj, source.get_fdata() > 2000), name
        assert np.array_equal(mask.affine, source.affine), name
        assert mask.header.get_xyzt_units() == source.header.get_xyzt_units()
        assert mask.get_data_dtype() == np.uint8


def test_nifti_masks_take_no_text_or_scale_from_their_source(film, tmp_path):
    source = nibabel.Nifti1Image(film, np.eye(4), dtype=np.int16)
    source.header["descrip"] = b"Phantom^Chest"
    nibabel.save(source, tmp_path / "film.nii")
    found = read_radiograph(tmp_path / "film.nii")
    write_mask_nifti(tmp_path / "mask.nii", np.ones(found.shape, bool), found)
    assert b"Phantom" not in (tmp_path / "mask.nii").read_bytes()
    assert (nibabel.load(tmp_path / "mask.nii").get_fdata() == 1).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_nifti_masks_of_turned_pictures_point_at_the_stored_pixels(film, tmp_path, orientation):
    stored = levels(film, 255)
    Image.fromarray(stored).save(tmp_path / "film.png", exif=orientation_exif(orientation))
    found = read_radiograph(tmp_path / "film.png")
    write_mask_nifti(tmp_path / "mask.nii", found.pixels, found)
    mask = nibabel.load(tmp_path / "mask.nii")
    right, anterior, _, _ = mask.affine @ (13, 8, 0, 1)
    assert mask.dataobj[13, 8] == stored[round(-anterior), round(-right)]


def test_a_nifti_mask_must_fit_its_film(film, tmp_path):
    with pytest.raises(ValueError, match="do not fit"):
        write_mask_nifti(tmp_path / "mask.nii", film.T > 0, read_radiograph(film))
