"""The pretrained model, on the real chest film of the pydicom-data package."""

from pathlib import Path

import numpy as np
import pytest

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
        assert result.status == ("review" if form.doubtful else "ok"), (name, result.message)
        assert worse_dice(result.lungs, form.lay_out(upright)) >= 0.98, name
