import os
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from pydicom import uid
from pydicom.pixels import apply_voi_lut

from lungseg_monai.io import NotAnImage, NotARadiograph, UnreadableImage, doubts, read_radiograph
from tests.io.dicoms import jpeg2000, levels, make_dicom, save_dicom
from tests.io.forms import likeness


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_windows_agree_with_pydicom(film, function):
    pixels = levels(film, 4095)
    dataset = make_dicom(pixels, 12, WindowCenter=1800, WindowWidth=1500, VOILUTFunction=function)
    assert likeness(read_radiograph(dataset).pixels, apply_voi_lut(pixels, dataset)) > 0.999999


def test_a_wide_border_does_not_disqualify_the_window(film):
    pixels = np.pad(1000 + levels(film, 1000), 100)
    assert read_radiograph(make_dicom(pixels, WindowCenter=1500, WindowWidth=1000)).pixels.min() == 1000


@pytest.mark.parametrize(
    ("stored", "tags", "shown"),
    [
        ([9000, 10, 20, 30], {"PixelPaddingValue": 9000}, [0, 0, 10, 20]),
        (
            [0, 10, 20, 30],
            {"PixelPaddingValue": 0, "PhotometricInterpretation": "MONOCHROME1"},
            [0, 20, 10, 0],
        ),
        ([90, 95, 20, 30], {"PixelPaddingValue": 99, "PixelPaddingRangeLimit": 90}, [0, 0, 0, 10]),
        # Saturated bone is not padding.
        ([31, 10, 20, 30], {"PixelPaddingValue": 31}, [21, 0, 10, 20]),
    ],
)
def test_padding_is_black(stored, tags, shown):
    pixels = read_radiograph(make_dicom(np.array([stored] * 2, np.uint16), **tags)).pixels
    assert (pixels[0] - pixels.min()).tolist() == shown


def test_spacing_names_its_tag(forms):
    assert read_radiograph(forms["spacing_both.dcm"].path).spacing_source == "PixelSpacing"
    assert read_radiograph(forms["mono2.dcm"].path).spacing_source == "ImagerPixelSpacing"


@pytest.mark.parametrize("text", [b"0,5\\0,25", b"-.5\\0.25", b"nan\\0.25", b"0.500000", b"        "])
def test_malformed_numbers_count_as_absent(film, tmp_path, text):
    pixels = levels(film, 255)
    path = save_dicom(make_dicom(pixels, WindowCenter=[0.5, 0.25], WindowWidth=[9, 9]), tmp_path / "film")
    assert path.read_bytes().count(b"0.5\\0.25") == 2
    path.write_bytes(path.read_bytes().replace(b"0.5\\0.25", text))
    found = read_radiograph(path)
    assert found.spacing is None
    assert np.array_equal(found.pixels, pixels)


@pytest.mark.parametrize("orientation", ["", "L", ["A", "F"], ["L", "P"], ["L", "R"]])
def test_orientations_that_are_not_frontal_change_nothing(film, orientation):
    pixels = levels(film, 255)
    assert np.array_equal(read_radiograph(make_dicom(pixels, PatientOrientation=orientation)).pixels, pixels)


def test_raw_detector_data_is_doubtful(film):
    dataset = make_dicom(levels(film, 255), PresentationIntentType="FOR PROCESSING")
    assert read_radiograph(dataset).doubts == (doubts.UNPROCESSED,)


@pytest.mark.parametrize(
    ("tags", "error", "cause"),
    [
        ({"Modality": "CT"}, NotARadiograph, "CT slice"),
        ({"Modality": None, "SOPClassUID": uid.EnhancedMRImageStorage}, NotARadiograph, "MR slice"),
        ({"NumberOfFrames": 2, "Rows": 35}, NotARadiograph, "2 frames"),
        ({"Rows": 35}, NotARadiograph, "several frames"),
        ({"Modality": "SEG"}, NotAnImage, "segmentation"),
        ({"Rows": 71}, UnreadableImage, "truncated"),
        ({"Rows": None}, UnreadableImage, "Rows"),
        ({"syntax": uid.MPEG2MPML, "stream": b"film"}, UnreadableImage, "not supported .MPEG2"),
    ],
)
def test_images_that_are_no_film(film, tmp_path, tags, error, cause):
    with pytest.raises(error, match=cause):
        read_radiograph(save_dicom(make_dicom(levels(film, 255), **tags), tmp_path / "film.dcm"))


@pytest.mark.parametrize(
    ("tags", "cause"),
    [({}, "no pixels"), ({"Modality": "SR"}, "report"), ({"DirectoryRecordSequence": []}, "DICOMDIR")],
)
def test_objects_with_no_pixels_are_not_images(film, tmp_path, tags, cause):
    dataset = make_dicom(levels(film, 255), **tags)
    del dataset.PixelData
    for source in (dataset, save_dicom(dataset, tmp_path / "object.dcm")):
        with pytest.raises(NotAnImage, match=cause):
            read_radiograph(source)


@pytest.mark.parametrize("stored_as", ["RGB", "YCbCr"])
def test_a_jpeg_tagged_rgb_is_rgb_unless_its_stream_says_otherwise(film, stored_as):
    rgb = np.dstack([levels(film, 255)] * 3)
    stream = imagecodecs.jpeg8_encode(rgb, 95, colorspace="RGB", outcolorspace=stored_as)
    if stored_as == "RGB":
        # Remove both hints that libjpeg leaves: its Adobe segment, and channels named R, G and B.
        stream = stream.replace(b"Adobe", b"other").replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3")
        stream = stream.replace(b"R\0G\0B\0", b"\1\0\2\0\3\0")
    found = read_radiograph(make_dicom(rgb, 8, uid.JPEGBaseline8Bit, stream))
    assert np.abs(found.pixels - 255 * film).mean() < 1


def test_tags_and_codestream_must_agree_on_the_size(film):
    pixels = levels(film, 255)
    with pytest.raises(UnreadableImage, match=r"\(110, 70\).*\(70, 110\)"):
        read_radiograph(make_dicom(pixels.T, 8, uid.JPEG2000, jpeg2000(pixels, 8)))


def test_bytes_after_the_pixels_do_no_harm(film, forms, tmp_path):
    for name in ("mono2.dcm", "j2k.dcm"):
        (tmp_path / name).write_bytes(forms[name].path.read_bytes() + bytes(100) + b"\xff" * 21)
        assert likeness(read_radiograph(tmp_path / name).pixels, film) > 0.9999


def assert_is_upright_chest(pixels):
    def tone(row, column):
        rows, columns = (
            slice(int(at * n), int((at + 0.06) * n))
            for at, n in zip((row, column), pixels.shape, strict=True)
        )
        return pixels[rows, columns].mean()

    assert tone(0.3, 0.47) > max(tone(0.3, 0.25), tone(0.3, 0.7)), "the spine is brighter than the lungs"
    assert tone(0.9, 0.3) > tone(0.25, 0.3), "the liver lies below the lung"


def test_a_real_philips_chest():
    folder = Path(pytest.importorskip("data_store", reason="needs pydicom-data").__file__).parent / "data"
    plain = read_radiograph(folder / "RG1_UNCR.dcm")  # Its preamble is a TIFF header.
    assert (plain.shape, plain.spacing, plain.doubts) == ((1955, 1841), None, ())
    assert_is_upright_chest(plain.pixels)
    for name in ("RG1_J2KR.dcm", "RG1_J2KI.dcm"):
        reduced = read_radiograph(folder / name, min_size=256).pixels
        assert reduced.shape == (489, 461)
        assert likeness(reduced[:-1, :-1], plain.pixels[2::4, 2::4][:488, :460]) > 0.99


@pytest.mark.skipif("LUNGSEG_TEST_DATA" not in os.environ, reason="needs real films in LUNGSEG_TEST_DATA")
def test_a_real_fuji_chest_with_no_preamble():
    assert_is_upright_chest(
        read_radiograph(Path(os.environ["LUNGSEG_TEST_DATA"], "dicom/CR-MONO1-10-chest")).pixels
    )


@pytest.mark.parametrize(("side", "mm", "known"), [(256, 0.143, False), (256, 1.4, True), (250, 0.143, True)])
def test_a_shrunk_secondary_capture_has_no_spacing(side, mm, known):
    pixels = np.arange(side**2, dtype=np.uint16).reshape(side, side)
    film = make_dicom(pixels, SOPClassUID=uid.SecondaryCaptureImageStorage, PixelSpacing=[mm, mm])
    assert read_radiograph(film).spacing == ((mm, mm) if known else None)


@pytest.mark.parametrize(
    ("view", "doubted"), [("PA", False), ("LLD", False), ("LL", True), ("LATERAL", True)]
)
def test_a_view_that_is_tagged_as_lateral_is_doubted(film, view, doubted):
    assert bool(read_radiograph(make_dicom(levels(film, 255), ViewPosition=view)).doubts) == doubted
