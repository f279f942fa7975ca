import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from PIL import Image

from lungseg_monai import Segmenter
from lungseg_monai.datasets import write_phantoms
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference import model as model_module
from lungseg_monai.inference.findings import Sighting, View
from lungseg_monai.inference.model import find_model
from lungseg_monai.inference.verdict import expected_dice, judge
from lungseg_monai.io import NotARadiograph, Radiograph
from lungseg_monai.processing.cleaning import clean
from lungseg_monai.processing.geometry import Box
from lungseg_monai.processing.sides import find_sides
from tests.inference.films import phantom, worse_dice
from tests.inference.tiny_model import HEART_COLUMNS, SIZE, write_model
from tests.io.dicoms import levels, make_dicom

FILM, LABELS = phantom(140, 220)
ALL_OUTPUTS = ("lungs", "whole_lungs", "heart")


def test_finds_each_lung_on_its_side(segment):
    result = segment(FILM)
    assert result.lungs.dtype == np.uint8
    assert worse_dice(result.lungs, LABELS) > 0.9
    assert (result.status, result.message) == ("ok", "")
    assert 0.9 < result.quality < 1
    assert result.whole_lungs is result.heart is result.measurements.cardiothoracic_ratio is None
    assert result.measurements.left_area_px == (result.lungs == 2).sum()
    assert result.measurements.left_area_cm2 is None


@pytest.mark.parametrize(
    "source",
    [
        levels(FILM, 255),
        levels(FILM, 48_000),
        (FILM * 4000 - 3000).astype(">i2"),
        (FILM * 2**40).astype(np.int64),
        FILM.astype(np.float16),
        FILM * 1e-30,
        np.dstack([FILM] * 3),
        np.stack([FILM] * 3),
        np.asfortranarray(FILM),
        Image.fromarray(levels(FILM, 255)).convert("RGBA"),
        make_dicom(levels(1 - FILM, 4095), 12, PhotometricInterpretation="MONOCHROME1"),
    ],
    ids=lambda source: str(getattr(source, "dtype", type(source).__name__)),
)
def test_any_type_and_range_gives_the_same_lungs(segment, source):
    assert worse_dice(segment(source).lungs, segment(FILM).lungs) >= 0.98


@pytest.mark.parametrize("tone", [0, 1])
def test_a_wide_border_only_moves_the_lungs(segment, tone):
    border = ((30, 110), (150, 20))
    framed = segment(np.pad(FILM, border, constant_values=tone))
    assert worse_dice(framed.lungs, np.pad(segment(FILM).lungs, border)) >= 0.98


def test_a_constant_image_is_no_film(segment):
    with pytest.raises(NotARadiograph, match="constant"):
        segment(np.full((50, 50), 7))


def test_threads_and_pickles_give_the_same_masks(segment):
    films = [phantom(seed=seed)[0] for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(pickle.loads(pickle.dumps(segment)), films))
    assert all(np.array_equal(a.lungs, segment(film).lungs) for a, film in zip(together, films, strict=True))


@pytest.mark.parametrize(("lay_out", "towards"), [(np.asarray, ["L", "F"]), (np.rot90, ["F", "R"])])
def test_a_model_with_three_outputs(tmp_path, segment, lay_out, towards):
    steps = [{"step": "load", "min_size": None}, {"step": "resize", "size": SIZE}, {"step": "normalise"}]
    three = Segmenter(write_model(tmp_path / "three.onnx", ALL_OUTPUTS, preprocessing=steps))
    result = three(make_dicom(lay_out(levels(FILM, 4095)), 12, PatientOrientation=towards))
    assert worse_dice(result.lungs, lay_out(LABELS)) > 0.85
    assert ((result.whole_lungs == result.lungs) | (result.lungs == 0)).all()
    assert np.count_nonzero(result.whole_lungs) > np.count_nonzero(result.lungs)
    assert np.unique(result.heart).tolist() == [0, 1]
    chest = np.ptp(np.nonzero(result.film.to_upright(result.lungs))[1]) + 1
    heart = np.ptp(HEART_COLUMNS) / SIZE * FILM.shape[1]
    assert result.measurements.cardiothoracic_ratio == pytest.approx(heart / chest, abs=0.01)


def test_whole_lungs_are_never_passed_off_as_lungs(tmp_path):
    result = Segmenter(write_model(tmp_path / "whole.onnx", ["whole_lungs"]))(FILM)
    assert result.lungs is result.measurements.right_area_px is None
    assert worse_dice(result.whole_lungs, LABELS) > 0.75


def test_demo_weights_take_only_phantom_files(tmp_path):
    demo = Segmenter(write_model(tmp_path / "demo.onnx", demo=True))
    path = write_phantoms(tmp_path, 1).cases[0].image
    assert demo(path).lungs.any()
    Image.fromarray(levels(FILM, 255)).save(tmp_path / "other.png")
    for source in (tmp_path / "other.png", FILM):
        with pytest.raises(UsageError, match="demo weights"):
            demo(source)


def test_models_are_found_by_name_folder_or_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(model_module, "BUNDLES_DIR", tmp_path / "package")
    default, own = (
        write_model(tmp_path / f"package/{name}/models/model.onnx") for name in ("lungseg", "unet")
    )
    local = write_model(tmp_path / "bundles/lungseg/models/model.onnx")
    (tmp_path / "bundles/segnet/configs").mkdir(parents=True)
    (tmp_path / "bundles/segnet/configs/metadata.json").touch()
    found = [find_model(name).resolve() for name in (None, "lungseg", "unet", "package/lungseg", local)]
    assert found == [default, local, own, default, local]
    for name, cause in [("segnet", "bundle export"), ("segnt", "mean 'segnet'"), ("a.onnx", "neither")]:
        with pytest.raises(UsageError, match=cause):
            find_model(name)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"format": 2}, "newer"),
        ({"outputs": ["ribs"]}, "cannot use"),
        ({"postprocessing": [{"step": "sharpen"}, {"step": "restore"}]}, "cannot repeat"),
        ({"preprocessing": [{"step": "load"}]}, "damaged"),
        ({"preprocessing": [{"step": "load", "min_size": 9}, {"step": "resize", "size": 9}]}, "does not fit"),
        ({"gain": np.nan}, "finite"),
    ],
)
def test_unfit_models_are_refused(tmp_path, fields, cause):
    with pytest.raises(LungsegError, match=cause):
        Segmenter(write_model(tmp_path / "unfit.onnx", **fields))(FILM)


def test_other_files_are_refused_as_models(tmp_path, model):
    bare = onnx.load(model)
    del bare.metadata_props[:]
    for content in (b"", b"weights", bare.SerializeToString()):
        (tmp_path / "other.onnx").write_bytes(content)
        with pytest.raises(UsageError, match="lungseg bundle export"):
            Segmenter(tmp_path / "other.onnx")


def test_quality_is_the_dice_that_the_probabilities_give():
    chance = np.array([0.9, 0.6, 0.3, 0.2])
    dice = expected_dice(np.log(chance / (1 - chance)), chance > 0.5)
    assert dice == pytest.approx(2 * 1.5 / (2.0 + 2))


def boxes(*spans, sure=20.0):
    logits = np.full((100, 100), -sure)
    for top, bottom, left, right in spans:
        logits[top:bottom, left:right] = sure
    return logits


RIGHT_LUNG, LEFT_LUNG = (15, 80, 12, 43), (15, 80, 57, 88)


@pytest.mark.parametrize(
    ("logits", "status", "cause"),
    [
        (boxes(RIGHT_LUNG, LEFT_LUNG), "ok", ""),
        (boxes(RIGHT_LUNG, LEFT_LUNG, (25, 30, 43, 57)), "ok", ""),
        (boxes(RIGHT_LUNG), "review", "the left lung was not found"),
        (boxes(LEFT_LUNG), "review", "the right lung was not found"),
        (boxes(RIGHT_LUNG, (15, 30, 57, 88)), "review", "the left lung is much smaller"),
        (boxes((40, 60, 35, 45), (40, 60, 55, 65)), "review", "too little"),
        (boxes((2, 98, 2, 48), (2, 98, 52, 98)), "review", "too much"),
        (boxes((15, 80, 12, 88)), "review", "run into each other"),
        (boxes(RIGHT_LUNG, LEFT_LUNG).T, "review", "run into each other"),
        (boxes(RIGHT_LUNG, LEFT_LUNG, sure=1.0), "review", "unsure"),
        (boxes(), "rejected", "no lung"),
    ],
)
def test_verdicts(logits, status, cause):
    def judged(*doubts):
        view = View(Radiograph(FILM, FILM.shape, doubts=doubts), Box(), FILM)
        return judge(Sighting(view, {"lungs": logits}), {"lungs": logits}, find_sides(logits))

    verdict = judged()
    assert verdict.status == status
    assert cause in verdict.message if cause else not verdict.message
    doubted = judged("it may be mirrored")
    assert doubted.status == "review" and doubted.message.startswith("it may be mirrored")


def test_a_lung_in_two_pieces_is_for_review():
    logits = {"lungs": boxes(RIGHT_LUNG, (15, 60, 57, 88), (63, 80, 57, 88))}
    view, cleaned = View(Radiograph(FILM, FILM.shape), Box(), FILM), clean(logits)
    verdict = judge(Sighting(view, logits), cleaned, find_sides(cleaned["lungs"]))
    assert (verdict.status, "left out" in verdict.message) == ("review", True)
