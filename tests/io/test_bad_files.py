import gzip
import os
import struct
import tracemalloc
import zlib

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import uid

from lungseg_monai.io import (
    NotAnImage,
    NotARadiograph,
    UnreadableImage,
    read_mask_pixels,
    read_radiograph,
    read_shape,
)
from tests.io.dicoms import jpeg2000, levels, make_dicom, save_dicom
from tests.io.forms import likeness

pytestmark = pytest.mark.filterwarnings("error")
HUGE = 10_001  # a side just over the limit


@pytest.mark.parametrize("read", [read_radiograph, read_shape, read_mask_pixels])
@pytest.mark.parametrize(
    ("name", "content", "error", "cause"),
    [
        ("notes.txt", b"BMI = 20\nP1 was seen twice", NotAnImage, "not an image"),
        ("README", b"films", NotAnImage, "not an image"),
        ("table.csv.gz", gzip.compress(b"a,b", mtime=0), NotAnImage, "not an image"),
        ("page.PNG", b"<html>404</html>", UnreadableImage, r"named \.png"),
        ("page.dcm", b"<html>404</html>", UnreadableImage, r"named \.dcm"),
        ("short.IMG", bytes(1000), UnreadableImage, r"named \.img"),
        ("empty.jpg", b"", UnreadableImage, "empty"),
        ("missing.png", None, UnreadableImage, "no such file"),
    ],
)
def test_files_that_hold_no_image(tmp_path, read, name, content, error, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(error, match=cause) as raised:
        read(tmp_path / name)
    assert name not in str(raised.value)


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(UnreadableImage, match="regular"):
        read_radiograph(tmp_path / "pipe.png")


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_every_truncated_form_is_an_error_or_still_whole(film, forms, tmp_path, share, capfd):
    for name, form in forms.items():
        if name.startswith("detached"):
            continue
        data = form.path.read_bytes()
        (tmp_path / name).write_bytes(data[: int(len(data) * share) | 1])
        try:
            found = read_radiograph(tmp_path / name)
        except UnreadableImage as error:
            assert "Phantom" not in str(error) and str(tmp_path) not in str(error)
        else:
            assert name.startswith("with_preview") and likeness(found.pixels, film) > 0.999, name
    assert capfd.readouterr() == ("", "")


def test_a_dicom_cut_among_its_tags_is_truncated_and_not_skipped(forms, tmp_path):
    data = forms["mono2.dcm"].path.read_bytes()
    for cut in (132, 150, data.index(b"Phantom") + 3, data.index(b"\xe0\x7f\x10\x00") + 5):
        (tmp_path / "film").write_bytes(data[:cut])
        with pytest.raises(UnreadableImage, match="truncated"):
            read_radiograph(tmp_path / "film")


def test_random_damage_raises_only_our_errors(forms, tmp_path):
    random = np.random.default_rng(0)
    refused = 0
    for form in [*forms.values()] * 2:
        data = np.fromfile(form.path, np.uint8)
        data[random.integers(0, min(len(data), 900), 3)] = random.integers(0, 256, 3)
        data.tofile(tmp_path / "film")
        try:
            assert np.isfinite(read_radiograph(tmp_path / "film").pixels).all()
        except (NotAnImage, NotARadiograph, UnreadableImage):
            refused += 1
    assert refused > 50


@pytest.mark.parametrize("name", ["grey.png", "palette.png", "itk.nii.gz"])
def test_checksums_are_checked(forms, tmp_path, name):
    data = bytearray(forms[name].path.read_bytes())
    data[-6 if name.endswith("gz") else -14] ^= 1
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UnreadableImage, match="corrupt"):
        read_radiograph(tmp_path / name)


@pytest.mark.parametrize("bits", [8, 12])
@pytest.mark.parametrize(
    ("ending", "cause"), [(b"", "truncated"), (bytes(9000), "truncated"), (b"\xff\xd9", "damaged")]
)
def test_half_a_jpeg_stream(film, tmp_path, bits, ending, cause):
    pixels = levels(film, 2**bits - 1)
    stream = imagecodecs.jpeg8_encode(pixels, 95, bitspersample=bits)
    half = stream[: len(stream) // 2] + ending
    (tmp_path / "half.jpg").write_bytes(half)
    for source in (tmp_path / "half.jpg", make_dicom(pixels, bits, uid.JPEGExtended12Bit, half)):
        for min_size in (None, 16):
            with pytest.raises(UnreadableImage, match=cause):
                read_radiograph(source, min_size)


def test_a_mid_grey_border_is_not_damage(film, tmp_path):
    pixels = np.pad(levels(film, 255), 32, constant_values=128)
    Image.fromarray(pixels).save(tmp_path / "film.jpg", quality=95)
    assert likeness(read_radiograph(tmp_path / "film.jpg").pixels, pixels) > 0.999


def test_stacks_and_constant_images_are_no_films(film, tmp_path):
    frames = np.stack([np.roll(levels(film, 255), shift) for shift in range(5)])
    first, *others = map(Image.fromarray, frames)
    for name in ("stack.tif", "stack.gif", "stack.png"):
        first.save(tmp_path / name, save_all=True, append_images=others)
    nibabel.save(nibabel.Nifti1Image(frames.T, np.eye(4)), tmp_path / "stack.nii")
    Image.new("RGB", (20, 20), "red").save(tmp_path / "constant.png")
    save_dicom(
        make_dicom(np.full((9, 9), 5, np.uint16), WindowCenter=5, WindowWidth=9), tmp_path / "constant.dcm"
    )
    for path in tmp_path.iterdir():
        with pytest.raises(NotARadiograph, match="constant" if path.stem == "constant" else "single film"):
            read_radiograph(path)


def patched(data, marker, offset, layout, *values):
    data = bytearray(data)
    struct.pack_into(layout, data, data.index(marker) + offset, *values)
    return bytes(data)


@pytest.mark.parametrize("side", [HUGE, 30_000])
def test_huge_images_are_refused_before_decoding(film, tmp_path, side):
    pixels = levels(film, 255)
    streams = {
        uid.JPEGBaseline8Bit: patched(imagecodecs.jpeg8_encode(pixels), b"\xff\xc0", 5, ">HH", side, side),
        uid.JPEGLSLossless: patched(imagecodecs.jpegls_encode(pixels), b"\xff\xf7", 5, ">HH", side, side),
        uid.JPEG2000: patched(
            jpeg2000(pixels, 8, codecformat="jp2"), b"\xff\x4f\xff\x51", 8, ">II", side, side
        ),
    }
    for syntax, stream in streams.items():
        (tmp_path / syntax.keyword).write_bytes(stream)
        save_dicom(make_dicom(pixels, 8, syntax, stream), tmp_path / f"{syntax.keyword}.dcm")
    save_dicom(make_dicom(pixels, Rows=side, Columns=side), tmp_path / "tags.dcm")
    png = patched(imagecodecs.png_encode(pixels), b"IHDR", 4, ">II", side, side)
    (tmp_path / "a.png").write_bytes(patched(png, b"IHDR", 17, ">I", zlib.crc32(png[12:29])))
    (tmp_path / "a.pgm").write_bytes(b"P5 %d %d 255 " % (side, side))
    nifti = nibabel.Nifti1Image(pixels, np.eye(4)).to_bytes()
    (tmp_path / "a.nii").write_bytes(patched(nifti, b"", 42, "=hh", side, side))
    tifffile.imwrite(tmp_path / "jpeg.tif", pixels, compression="jpeg")
    tiff = (tmp_path / "jpeg.tif").read_bytes()
    (tmp_path / "jpeg.tif").write_bytes(patched(tiff, b"\xff\xc0", 5, ">HH", side, side))
    (tmp_path / "tags.tif").write_bytes(tiff)
    with tifffile.TiffFile(tmp_path / "tags.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages.first.tags[tag].overwrite(side)
    for path in tmp_path.iterdir():
        with pytest.raises(UnreadableImage, match="100 megapixels"):
            read_radiograph(path)


def test_a_huge_deflated_dicom_is_not_inflated(tmp_path):
    pixels = np.zeros((HUGE, HUGE), np.uint8)
    path = save_dicom(make_dicom(pixels, 8, uid.DeflatedExplicitVRLittleEndian), tmp_path / "film")
    tracemalloc.start()
    with pytest.raises(UnreadableImage, match="100 megapixels"):
        read_radiograph(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < pixels.size / 2
