"""What `lungseg review` writes and says."""

import base64
import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from lungseg_monai.io.layout import Layout
from lungseg_monai.review.sources import PictureJob, make_picture
from tests.inference.films import phantom, read_png, save_film
from tests.io.dicoms import levels, make_dicom, save_dicom


def read_script(path):
    return json.loads(Path(path).read_text().partition(" = ")[2].removesuffix(";\n"))


def films(folder="out/review"):
    return dict(
        zip(read_script(f"{folder}/run.js")["name"], read_script(f"{folder}/films/0.js"), strict=True)
    )


@pytest.fixture
def sources(predict):
    for seed in range(3):
        save_film(Path(f"in/{seed}.png"), seed)
    save_dicom(
        make_dicom(levels(phantom(90, 140)[0], 4095).T.copy(), 12, PatientOrientation=["F", "L"]),
        Path("in/turned"),
    )
    Path("in/notes").write_text("words")


@pytest.mark.parametrize("kind", ["nifti", "dicom-sr", "overlay"])
def test_any_format_gives_upright_outlines_and_pictures(sources, predict, review, kind):
    predict("in", "--format", kind)
    assert "4 with a picture" in review("out")
    film = films()["in/turned"]
    assert read_png(Path("out/review", film["picture"])).shape == (494, 768)
    predict("in", out="masks")
    expected = cv2.resize(
        read_png("masks/lungs/turned.png").T, (256, 256), interpolation=cv2.INTER_NEAREST_EXACT
    )
    for label, name in enumerate(("right lung", "left lung"), start=1):
        polygons = [
            np.frombuffer(base64.b64decode(text), np.uint8).reshape(-1, 2) for text in film["outlines"][name]
        ]
        drawn = cv2.fillPoly(np.zeros_like(expected), [points.astype(np.int32) for points in polygons], 1)
        assert np.count_nonzero(drawn != (expected == label)) < 0.04 * drawn.sum()


def test_a_picture_is_turned_as_the_run_turned_its_film(tmp_path):
    film = str(save_film(tmp_path / "a.png"))
    for name, layout in (("as-read.jpg", Layout()), ("turned.jpg", Layout(flip_rows=True))):
        assert make_picture(PictureJob(film, layout, (64, 64), tmp_path / name)) is None
    difference = read_png(tmp_path / "as-read.jpg")[::-1].astype(int) - read_png(tmp_path / "turned.jpg")
    assert np.abs(difference).mean() < 2


def test_pictures_are_limited_kept_and_dropped_when_stale(sources, predict, review):
    predict("in")
    printed = review("out", "--pictures", "0")
    assert "3 shown from their own" in printed and "1 as outlines alone; --pictures all" in printed
    review("out", "--pictures", "1")
    assert "picture" in next(iter(films().values())) and len(list(Path("out/review/pictures").iterdir())) <= 2
    review("out", "--pictures", "all")
    before = {path: path.stat().st_mtime_ns for path in Path("out/review/pictures").iterdir()}
    save_film(Path("in/0.png"), 7)
    predict("in")
    review("out")
    after = {path: path.stat().st_mtime_ns for path in Path("out/review/pictures").iterdir()}
    assert len(after) == 4 and len(before.items() & after.items()) == 3


def test_the_page_is_no_input_and_needs_no_particular_current_folder(sources, predict, review, monkeypatch):
    rows = predict("in/../in", "--shard", "1/1", out="in")
    with monkeypatch.context() as patch:
        patch.chdir("in/lungs")
        assert "4 with a picture" in review("../results.csv")
    assert predict("in/../in", out="in") == rows


def test_moved_and_changed_films_are_named_as_such(sources, predict, review):
    predict("in")
    shutil.copytree("in", "copy", copy_function=shutil.copyfile)
    os.utime("in/0.png", (0, 0))
    assert "1 changed since the run" in review("out", "-o", "first")
    assert films("first")["in/0.png"].keys().isdisjoint({"picture", "link"})
    shutil.rmtree("in")
    assert f"4 no longer in {Path('in').absolute()}" in review("out")
    assert films()["in/turned"]["outlines"]
    printed = review("out", "--films", "copy")
    assert "4 with a picture" in printed and "no longer" not in printed


def test_films_that_moved_with_the_current_folder_are_found(predict, review, monkeypatch, tmp_path):
    save_film(Path("old/in/a.png"))
    monkeypatch.chdir("old")
    predict("in")
    (tmp_path / "old").rename(tmp_path / "new")
    assert "1 with a picture" in review("out")


def test_wrong_usage(sources, predict, review):
    assert "does not exist" in review("out", status=2)
    assert "not a result folder" in review("in", status=2)
    predict("in", "--shard", "1/9")
    assert "has not finished" in review("out", status=1)
    predict("in")
    assert "not written by lungseg review" in review("out", "-o", "in", status=2)
    assert "not a folder" in review("out", "--films", "nowhere", status=2)
    Path("out/results.csv").write_text("input,state\na,b\n")
    assert "not as lungseg wrote it" in review("out", status=1)
