import gzip
import sys
import zlib

import numpy as np
import pytest

from lungseg_monai.io import (
    NotARadiograph,
    UnreadableImage,
    read_mask_pixels,
    read_radiograph,
    write_mask_nifti,
)
from tests.io.dicoms import levels, make_dicom, save_dicom
from tests.io.forms import HAS_ITK, metaimage_header, nrrd_header

needs_itk = pytest.mark.skipif(not HAS_ITK, reason="needs the itk extra")


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "itk", None)
    (tmp_path / "film.mha").write_bytes(metaimage_header((2, 2)) + bytes(8))
    with pytest.raises(UnreadableImage, match=r"lungseg_monai\[itk\]"):
        read_radiograph(tmp_path / "film.mha")


@pytest.mark.parametrize("name", ["../other.raw", "{folder}/other.raw", "link.raw"])
def test_data_files_outside_the_folder_are_refused(tmp_path, name):
    (tmp_path / "other.raw").write_bytes(bytes(range(8)))
    (tmp_path / "films").mkdir()
    (tmp_path / "films/link.raw").symlink_to(tmp_path / "other.raw")
    name = name.format(folder=tmp_path)
    headers = [metaimage_header((2, 2), name)]
    headers += [nrrd_header((2, 2), f"{field}: {name}") for field in ("data file", "DataFile")]
    for header in headers:
        (tmp_path / "films/header").write_bytes(header)
        with pytest.raises(UnreadableImage, match="outside its own folder"):
            read_radiograph(tmp_path / "films/header")


@needs_itk
@pytest.mark.parametrize(
    ("header", "error", "cause"),
    [
        (metaimage_header((9, 9, 9)), NotARadiograph, "volume"),
        (metaimage_header((2, 2), "LIST") + b"../other.raw\n", NotARadiograph, "several data files"),
        (metaimage_header((2, 2), "gone.raw"), UnreadableImage, "missing"),
        (metaimage_header((20_000, 20_000)), UnreadableImage, "100 megapixels"),
        (nrrd_header((20_000, 20_000)), UnreadableImage, "100 megapixels"),
    ],
)
def test_headers_that_are_refused(tmp_path, header, error, cause):
    (tmp_path / "header").write_bytes(header)
    with pytest.raises(error, match=cause):
        read_radiograph(tmp_path / "header")


@needs_itk
def test_compressed_data_is_read_only_when_whole(film, tmp_path):
    pixels = levels(film, 4095)
    mha = metaimage_header(film.shape, element="MET_USHORT\nCompressedData = True") + zlib.compress(pixels)
    nrrd = nrrd_header(film.shape).replace(b"raw", b"gzip") + gzip.compress(pixels.tobytes())
    swapped = metaimage_header(
        film.shape, element="MET_USHORT\nCompressedData = True\nElementByteOrderMSB = True"
    )
    for content in (mha, swapped + zlib.compress(pixels.byteswap()), nrrd):
        (tmp_path / "film").write_bytes(content)
        assert np.array_equal(read_radiograph(tmp_path / "film").pixels, pixels)
        (tmp_path / "film").write_bytes(content[:-500])
        with pytest.raises(UnreadableImage, match="truncated"):
            read_radiograph(tmp_path / "film")


@needs_itk
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("element", "dtype"), [("CHAR", "i1"), ("UCHAR", "u1"), ("LONG_LONG", "i8"), ("DOUBLE", "f8")]
)
def test_every_pixel_type(film, tmp_path, element, dtype, channels):
    labels = levels(film, 100)
    header = metaimage_header(film.shape, element=f"MET_{element}\nElementNumberOfChannels = {channels}")
    (tmp_path / "mask.mha").write_bytes(header + labels.astype(dtype).repeat(channels).tobytes())
    found = read_mask_pixels(tmp_path / "mask.mha")
    assert np.array_equal(found, labels)
    assert (found.dtype.kind == "f") == (dtype == "f8")


@needs_itk
def test_nifti_masks_lie_where_itk_puts_their_source(film, forms, tmp_path):
    placed = make_dicom(
        levels(film, 255), ImagePositionPatient=[5, 6, 7], ImageOrientationPatient=[1, 0, 0, 0, 0, -1]
    )
    space = ("space: LPS", "space directions: (-0.25,0,0) (0,0,-0.5) (0,1,0)", "space origin: (1,2,3)")
    (tmp_path / "a.nrrd").write_bytes(nrrd_header((1, *film.shape), *space) + levels(film, 4095).tobytes())
    assert np.array_equal(read_radiograph(tmp_path / "a.nrrd").pixels, np.fliplr(levels(film, 4095)))
    names = ("rgb.png", "mono2.dcm", "spacing_both.dcm", "towards_F_R.dcm", "film.mha", "itk.nii.gz")
    import itk

    for source in [
        *(forms[name].path for name in names),
        save_dicom(placed, tmp_path / "a.dcm"),
        tmp_path / "a.nrrd",
    ]:
        found = read_radiograph(source)
        write_mask_nifti(tmp_path / "mask.nii.gz", np.ones(found.shape, bool), found)
        image, mask = itk.imread(str(source)), itk.imread(str(tmp_path / "mask.nii.gz"))
        for measure in (
            itk.size,
            itk.spacing,
            itk.origin,
            lambda of: itk.array_from_matrix(of.GetDirection()),
        ):
            assert np.allclose(list(measure(mask)), list(measure(image))), source.name
