import subprocess
from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.sr.codedict import codes as standard
from pydicom.tag import Tag

from lungseg_monai import Segmenter
from lungseg_monai.inference.dicom_results import NotDicom, codes, write_report, write_segmentation
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io import read_radiograph
from lungseg_monai.processing.anatomy import MASKS
from lungseg_monai.processing.measurements import measure
from lungseg_monai.processing.runs import Runs
from tests.inference.films import phantom
from tests.inference.tiny_model import write_model
from tests.io import forms
from tests.io.dicoms import levels, make_dicom, save_dicom
from tests.programs import program

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FILM = levels(phantom(96, 104)[0], 4095)
PATIENT = {
    "PatientName": "Phantom^Chest",
    "PatientID": "P-17",
    "IssuerOfPatientID": "Nowhere General",
    "PatientBirthDate": "19700131",
    "PatientSex": "F",
    "PatientAge": "050Y",
    "StudyDate": "20200229",
    "StudyTime": "101500.25",
    "StudyID": "S1",
    "StudyDescription": "Chest PA",
    "AccessionNumber": "A123",
    "ReferringPhysicianName": "Made^Up",
}
UIDS = ["SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"]
COPIED = [*PATIENT, *UIDS, "PatientOrientation", "ImageOrientationPatient", "SpecificCharacterSet"]


@pytest.fixture(scope="module")
def segment(tmp_path_factory):
    return Segmenter(write_model(tmp_path_factory.mktemp("model") / "all.onnx", MASKS), threads=1)


@pytest.fixture(scope="module")
def write(segment, tmp_path_factory):
    """Write both objects, have dciodvfy check them, and read them back with highdicom."""
    folder, verifier = tmp_path_factory.mktemp("objects"), program("dciodvfy", "dicom3tools")

    def write(result, masks=("lungs",), model=segment.model.info, verify=True, **options):
        write_segmentation(folder / "seg.dcm", result, model, masks)
        write_report(folder / "sr.dcm", result, model, masks, **options)
        for name, kind in (("seg.dcm", "Segmentation"), ("sr.dcm", "EnhancedSR")) * verify:
            said = subprocess.run([verifier, folder / name], capture_output=True, errors="replace").stderr
            assert kind in said.splitlines()
            assert [line for line in said.splitlines() if "Error" in line] == []
        return highdicom.seg.segread(folder / "seg.dcm"), highdicom.sr.srread(folder / "sr.dcm")

    return write


def film_with(raw=(), pixels=FILM, **tags):
    """`raw` holds values as bytes, as they lie in a file. None removes an attribute."""
    dataset = make_dicom(pixels, 12, **PATIENT | tags)
    for keyword, value in dict(raw).items():
        dataset.pop(keyword, None)
        if value is not None:
            tag = Tag(keyword)
            dataset._dict[tag] = RawDataElement(tag, dictionary_VR(tag), len(value), value, 0, False, True)
    return dataset


def labels(seg, numbers=(1, 2)):
    film = seg.get_source_image_uids()[0][2]
    options = {"segment_numbers": numbers, "combine_segments": True, "relabel": True}
    return seg.get_pixels_by_source_instance([film], **options)[0]


def measured(report):
    content = report.content
    groups = content.get_volumetric_roi_measurement_groups() + content.get_image_measurement_groups()
    return {
        (group.tracking_identifier, found.name.value, found.unit.value): found.value
        for group in groups
        for found in group.get_measurements()
    }


def test_the_objects_hold_the_result_and_join_the_study(segment, write):
    film = film_with(PatientOrientation=["L", "F"])
    result = segment(film)
    seg, report = write(result)
    assert np.array_equal(labels(seg), result.lungs) and seg.SegmentationType == "BINARY"
    for number, side in ((1, standard.SCT.Right), (2, standard.SCT.Left)):
        description = seg.get_segment_description(number)
        assert description.segmented_property_type == standard.SCT.Lung
        modifier = description.SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence
        assert modifier[0].CodeValue == side.value
        group = report.content.get_volumetric_roi_measurement_groups()[number - 1]
        assert group.finding_sites[0].laterality == side and group.tracking_uid == description.tracking_uid
        assert group.referenced_segment.referenced_sop_instance_uid == seg.SOPInstanceUID
        assert group.referenced_segment.referenced_segment_numbers == [number]
    expected = result.measurements
    assert measured(report) == pytest.approx(
        {
            ("Right lung", "42798000", "cm2"): expected.right_area_cm2,
            ("Right lung", "AREA_PX", "{pixels}"): expected.right_area_px,
            ("Left lung", "42798000", "cm2"): expected.left_area_cm2,
            ("Left lung", "AREA_PX", "{pixels}"): expected.left_area_px,
            ("Chest", "CTR", "{ratio}"): expected.cardiothoracic_ratio,
            ("Chest", "QUALITY", "{ratio}"): result.quality,
        },
        abs=1e-4,
    )
    for written in (seg, report):
        assert {keyword: written.get(keyword) for keyword in PATIENT} == PATIENT
        assert written.StudyInstanceUID == film.StudyInstanceUID and "REVIEW" not in str(written)
    assert seg.get_source_image_uids() == [tuple(film.get(keyword) for keyword in UIDS[:0:-1])]
    assert {item[2] for item in report.get_evidence()} == {film.SOPInstanceUID, seg.SOPInstanceUID}


@pytest.mark.parametrize("shape", [(96, 104), (97, 101), (98, 102), (95, 300)])
def test_every_mask_reads_back_at_any_size(segment, write, shape):
    result = segment(film_with(pixels=levels(phantom(*shape)[0], 4095)))
    seg, _ = write(result, MASKS)
    assert seg.SegmentationType == ("FRACTIONAL" if np.prod(shape) % 8 else "BINARY")
    for numbers, mask in (((1, 2), result.lungs), ((3, 4), result.whole_lungs), ((5,), result.heart)):
        assert mask.any() and np.array_equal(labels(seg, numbers), mask)


def test_the_lungs_come_first_whatever_is_asked_for(segment, write):
    result = segment(film_with())
    seg, _ = write(result, ["heart"])
    assert [item.SegmentLabel for item in seg.SegmentSequence] == ["Right lung", "Left lung", "Heart"]


def test_a_model_of_whole_lungs_alone(write, tmp_path):
    result = Segmenter(write_model(tmp_path / "whole.onnx", ["whole_lungs"]), threads=1)(film_with())
    seg, report = write(result, ["whole_lungs"])
    assert np.array_equal(labels(seg), result.whole_lungs)
    assert list(measured(report)) == [("Chest", "QUALITY", "{ratio}")]


@pytest.mark.parametrize(("kept", "status"), [(2, Status.REVIEW), (0, Status.REJECTED)])
def test_a_missing_lung_keeps_its_number_and_the_viewer_is_told(segment, write, kept, status):
    result = segment(film_with())
    lungs = result.lungs * (result.lungs == kept)
    measurements = measure(Runs.of(lungs), result.film.spacing)
    seg, report = write(
        replace(
            result, runs={"lungs": Runs.of(lungs)}, measurements=measurements, status=status, message="why"
        )
    )
    assert np.array_equal(labels(seg), lungs) and seg.NumberOfFrames == 2
    shown = [seg.SeriesDescription, report.SeriesDescription, *(s.SegmentLabel for s in seg.SegmentSequence)]
    assert all(text.startswith(f"{status.upper()}: ") for text in shown)
    assert [item.TextValue for item in report.ContentSequence[-1].ContentSequence] == [status.upper(), "why"]
    assert measured(report)["Right lung", "42798000", "cm2"] == 0


def test_no_spacing_gives_pixels_alone(segment, write):
    _, report = write(segment(film_with(ImagerPixelSpacing=None)))
    assert {unit for _, _, unit in measured(report)} == {"{pixels}", "{ratio}"}


def test_a_report_without_a_segmentation_refers_to_none(segment, write):
    result = segment(film_with())
    seg, alone = write(result, with_segmentation=False)
    _, report = write(result)
    assert seg.SOPInstanceUID not in str(alone) and alone.SOPInstanceUID != report.SOPInstanceUID
    assert measured(alone) == measured(report)


@pytest.mark.parametrize(
    "raw",
    [
        dict.fromkeys(COPIED),
        *(
            dict.fromkeys(COPIED, value)
            for value in (b"", b"ANON", b"a\\b ", b"1" * 80, b"\x01\xff", b"../x")
        ),
        {
            "PatientSex": b"U ",
            "PatientBirthDate": b"00000000",
            "StudyDate": b"20200231",
            "StudyTime": b"2561",
        },
        {"PatientName": b"a^b^c^d^e^f ", "PatientAge": b"50", "PatientOrientation": b"L\\R "},
        {"PatientOrientation": b"LR\\F", "ImageOrientationPatient": b"0\\0\\0\\0\\0\\0 "},
        {"SpecificCharacterSet": b"ISO_IR 192", "PatientName": b"M\xfcller^A"},
    ],
)
def test_missing_and_malformed_tags(segment, write, raw):
    result = segment(film_with(raw))
    seg, report = write(result)
    assert np.array_equal(labels(seg), result.lungs) and seg.StudyInstanceUID == report.StudyInstanceUID


@given(
    st.dictionaries(st.sampled_from(COPIED), st.binary(max_size=20) | st.text("01.^=\\ é").map(str.encode))
)
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
def test_any_bytes_in_the_tags(segment, write, raw):
    raw.pop("SOPClassUID", None)  # the reader's concern
    result = segment(film_with(raw))
    assert np.array_equal(labels(write(result)[0]), result.lungs)


def test_values_as_people_type_them(segment, write):
    typed = {"StudyDate": b"2020-02-29", "StudyTime": b"10:15:00", "PatientSex": b"female"}
    seg, _ = write(segment(film_with(typed | {"PatientName": b"Doe^Jo^^^^^L"})))
    assert seg.PatientName == "Doe^Jo^^^"
    assert (seg.StudyDate, seg.StudyTime, seg.PatientSex) == ("20200229", "101500", "F")


def test_a_uid_that_an_archive_may_hold_is_kept_and_other_text_keeps_a_study_together(segment, write):
    kept, _ = write(segment(film_with({"StudyInstanceUID": b"1.2.03"})), verify=False)
    assert kept.StudyInstanceUID == "1.2.03"
    studies = [write(segment(film_with({"StudyInstanceUID": text})))[0] for text in (b"ab", b"ab", b"cd")]
    assert studies[0].StudyInstanceUID == studies[1].StudyInstanceUID != studies[2].StudyInstanceUID


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        (None, "Müller^Zoë"),
        ("ISO_IR 100", "Müller^Zoë"),
        ("ISO_IR 144", "Щ" * 30 + "^" + "Ж" * 30),
        ("ISO_IR 192", "Wang^Ming=王^明"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
    ],
)
def test_names_keep_their_letters(segment, write, tmp_path, character_set, name):
    film = save_dicom(film_with(PatientName=name, SpecificCharacterSet=character_set), tmp_path / "film.dcm")
    for written in write(segment(film)):
        assert written.PatientName == name
        assert written.SpecificCharacterSet == (character_set or "ISO_IR 100")


def test_any_model_name(segment, write):
    seg, _ = write(segment(film_with()), model=replace(segment.model.info, name="é\\" * 50, version=""))
    assert seg.ManufacturerModelName == "?" * 64


def test_every_dicom_form(segment, write, tmp_path):
    result = segment(film_with())
    for make in (forms._greyscale_dicoms, forms._encoded_dicoms, forms._placed_dicoms):
        for form in make(FILM / 4095, tmp_path):
            film = read_radiograph(form.path)
            lungs = np.ascontiguousarray(form.lay_out(result.lungs))
            laid_out = replace(
                result,
                film=film,
                runs={"lungs": Runs.of(lungs)},
                measurements=measure(Runs.of(lungs), film.spacing),
            )
            write_segmentation(tmp_path / "seg", laid_out, segment.model.info)
            seg, source = pydicom.dcmread(tmp_path / "seg"), film.header
            assert np.array_equal(seg.pixel_array, [lungs == 1, lungs == 2]), form.path.name
            assert seg.StudyInstanceUID == source.StudyInstanceUID and "PixelData" not in source
            if make is forms._placed_dicoms or "endian" in form.path.name or "no_" in form.path.name:
                write(laid_out)


def test_uids_follow_the_source_the_model_and_the_content(segment, write, tmp_path):
    def uids(*arguments, **options):
        objects = write(*arguments, verify=False, **options)
        return {value for found in objects for value in (found.SOPInstanceUID, found.SeriesInstanceUID)}

    film = film_with()
    result = segment(film)
    assert uids(result) == uids(segment(save_dicom(film, tmp_path / "film.dcm")))
    others = [
        uids(segment(film_with())),
        uids(result, MASKS),
        uids(result, model=replace(segment.model.info, version="2")),
        uids(replace(result, runs={"lungs": result.runs["whole_lungs"]})),
        uids(replace(result, status=Status.REVIEW)),
    ]
    assert len(uids(result).union(*others)) == 4 * 6
    assert len(uids(result) & uids(replace(result, quality=0.5))) == 2


@pytest.mark.parametrize("write_object", [write_segmentation, write_report])
def test_a_source_that_is_not_dicom(segment, tmp_path, write_object):
    with pytest.raises(NotDicom, match="DICOM source"):
        write_object(tmp_path / "out" / "result.dcm", segment(FILM), segment.model.info)
    assert not list(tmp_path.iterdir())


def test_codes_mean_what_the_standard_says():
    from pydicom.sr._concepts_dict import concepts

    for code in vars(codes).values():
        if isinstance(code, codes.Code) and code.scheme in ("DCM", "SCT"):
            entries = [entry[code.value] for entry in concepts[code.scheme].values() if code.value in entry]
            assert code.meaning.lower() in [meaning.lower() for meaning, _ in entries], code
