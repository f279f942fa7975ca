"""The pretrained model, on the real chest film of the pydicom-data package."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread
from skimage import data

from lungseg_monai import Segmenter
from lungseg_monai.cli import main
from lungseg_monai.io import read_radiograph
from lungseg_monai.io.spreadsheet import read_csv
from lungseg_monai.processing.geometry import resize
from tests.inference.films import read_png, worse_dice
from tests.io.forms import write_forms

# Not through pydicom's get_testdata_file, which downloads what it does not find.
FILMS = Path(pytest.importorskip("data_store", reason="needs pydicom-data").__file__).parent / "data"


def test_the_real_film_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    films = [str(FILMS / f"RG1_{kind}.dcm") for kind in ("UNCR", "J2KR", "J2KI")]
    assert main(["predict", *films, "-o", "out"]) == 0
    rows = list(read_csv(Path("out/results.csv")))
    assert [(row["status"], row["right_area_cm2"]) for row in rows] == [("ok", "")] * 3
    mask, *others = (read_png(Path("out", row["lungs_mask"])) for row in rows)
    assert mask.shape == (1955, 1841)
    assert all(worse_dice(mask, other) >= 0.98 for other in others)
    assert all(0.08 < (mask == side).mean() < 0.25 for side in (1, 2))
    # Within each lung; then the spine, the heart, the abdomen and a shoulder.
    places = {
        (0.35, 0.25): 1,
        (0.35, 0.75): 2,
        (0.35, 0.5): 0,
        (0.65, 0.55): 0,
        (0.97, 0.4): 0,
        (0.03, 0.05): 0,
    }
    assert {(y, x): mask[int(y * 1955), int(x * 1841)] for y, x in places} == places


@pytest.fixture(scope="module")
def film():
    pixels = resize(read_radiograph(FILMS / "RG1_UNCR.dcm").pixels, 320)[:, 4:-4].astype(float)
    return (pixels - pixels.min()) / np.ptp(pixels)


def test_borders_and_collimation_leave_the_real_lungs_alone(film):
    segment = Segmenter()
    lungs = segment(film).lungs
    for tone in (0, 1):
        assert worse_dice(segment(np.pad(film, 200, constant_values=tone)).lungs, np.pad(lungs, 200)) >= 0.98
    assert worse_dice(segment(film * (np.arange(film.shape[1]) >= film.shape[1] // 16)).lungs, lungs) >= 0.98


def test_every_form_of_the_real_film_gives_the_same_lungs(film, tmp_path):
    segment = Segmenter()
    upright = segment(film).lungs
    for name, form in write_forms(film, tmp_path).items():
        result = segment(form.path)
        assert result.status == "ok", (name, result.message)
        assert worse_dice(result.lungs, form.lay_out(upright)) >= 0.98, name


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_turned_or_inverted_film_gets_its_own_mask_and_a_message(film, turns, inverted):
    segment = Segmenter()
    upright, result = segment(film), segment(np.rot90(1 - film if inverted else film, turns))
    assert (result.status, bool(result.message)) == ("ok", bool(turns or inverted))
    assert worse_dice(result.lungs, np.rot90(upright.lungs, turns)) >= 0.99
    ratio = upright.measurements.cardiothoracic_ratio
    assert result.measurements.cardiothoracic_ratio == pytest.approx(ratio, abs=0.005)


def test_a_mirrored_film_is_for_review(film):
    result = Segmenter()(film[:, ::-1])
    assert (result.status, "mirrored" in result.message) == ("review", True)


def test_a_film_with_one_half_covered_is_not_ok(film):
    assert Segmenter()(np.where(np.arange(film.shape[1]) > 170, 0.8, film)).status != "ok"


@pytest.mark.parametrize("turns", [0, 2])
@pytest.mark.parametrize("tone", [0, 1])
def test_quality_allows_for_lung_under_a_shield(film, turns, tone):
    shielded = film.copy()
    np.rot90(shielded, turns)[: (100, 170)[turns // 2]] = tone
    whole, result = Segmenter()(film).lungs > 0, Segmenter()(shielded)
    dice = 2 * (whole & (result.lungs > 0)).sum() / (whole.sum() + (result.lungs > 0).sum())
    assert (result.status, "cut off" in result.message) == ("review", True)
    assert result.quality == pytest.approx(dice, abs=0.1)
    assert dice < 0.9


@pytest.mark.parametrize("part", [np.s_[90:], np.s_[:, 65:], np.s_[:, :-70]])
def test_lungs_that_run_off_the_film_are_for_review(film, part):
    result = Segmenter()(film[part])
    assert (result.status, "cut off" in result.message) == ("review", True)


@pytest.mark.parametrize("degrees", [-35, 35])
def test_a_film_that_lies_askew_keeps_its_sides_and_is_for_review(film, degrees):
    def tilted(pixels):
        return np.array(Image.fromarray(pixels).rotate(degrees, expand=True))

    result = Segmenter()(tilted(film.astype(np.float32)))
    assert (result.status, "askew" in result.message) == ("review", True)
    assert worse_dice(result.lungs, tilted(Segmenter()(film).lungs)) >= 0.93


def test_other_pictures_are_rejected():
    others = [dcmread(FILMS / f"{name}_UNCR.dcm").pixel_array for name in ("RG3", "693", "US1")]
    segment = Segmenter()
    results = map(segment, [*others, data.astronaut(), data.page()])
    assert {(result.status, result.quality) for result in results} == {("rejected", 0)}


def test_the_masks_agree_with_each_other_and_are_smooth_at_4000_pixels(film):
    result = Segmenter()(cv2.resize(film.astype(np.float32), (3900, 4000)))
    assert (result.whole_lungs == result.lungs)[result.lungs > 0].all()
    assert not (result.heart & (result.lungs > 0)).any()
    assert (result.heart & (result.whole_lungs == 2)).any()
    assert 0.35 < result.measurements.cardiothoracic_ratio < 0.6
    for region in (
        result.heart == 1,
        *(mask == s for mask in (result.lungs, result.whole_lungs) for s in (1, 2)),
    ):
        (outline,), _ = cv2.findContours(region.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        # The steps of an enlarged 256² mask would make the outline a quarter longer than a smooth one.
        assert cv2.arcLength(outline, True) < 1.1 * cv2.arcLength(cv2.approxPolyDP(outline, 12, True), True)
