"""COCO, CheXmask, overlays and DICOM objects, each against the PNG masks of the same run."""

import csv
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pycocotools.mask
import pydicom
import pytest
from hypothesis import example, given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools.coco import COCO

from lungseg_monai.inference.formats import chexmask, coco
from lungseg_monai.inference.structures import STRUCTURES
from lungseg_monai.processing.runs import Runs
from tests.inference.films import contents, phantom, read_png, save_film
from tests.inference.tiny_model import write_model
from tests.io.dicoms import levels, make_dicom, save_dicom

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

EVERY_FORMAT = "png,dicom-seg,dicom-sr,coco,chexmask,overlay"


@pytest.fixture
def three(predict):
    """Two films that are not square, of which one is stored on its side, and the model with every mask."""
    film = levels(phantom(90, 140)[0], 4095)
    Path("in").mkdir()
    save_dicom(make_dicom(film, 12), Path("in/upright.dcm"))
    save_dicom(make_dicom(film.T.copy(), 12, PatientOrientation=["F", "L"]), Path("in/turned.dcm"))
    Path("in/notes").write_text("words")
    save_film(Path('in/a "b", c.png'))
    return "in", "--model", write_model(Path("three.onnx"), ["lungs", "whole_lungs", "heart"])


def decode_chexmask(text, height, width):
    flat = np.zeros(height * width, dtype=bool)
    numbers = [int(word) for word in text.split()]
    for start, length in zip(numbers[::2], numbers[1::2], strict=True):
        flat[start - 1 : start - 1 + length] = True
    return flat.reshape(height, width)


def read_chexmask():
    with Path("out/chexmask.csv").open(newline="") as file:
        return {row["Image ID"]: row for row in csv.DictReader(file)}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70)))
@example(np.ones((3, 1), dtype=bool))
@example(np.pad(np.ones((900, 700), dtype=bool), ((5, 300), (600, 0))))
def test_run_lengths(inside):
    assert (
        coco.encode(inside) == pycocotools.mask.encode(np.asfortranarray(inside, np.uint8))["counts"].decode()
    )
    text = chexmask.encode(Runs.of(inside.view(np.uint8)), 1)
    assert np.array_equal(decode_chexmask(text, *inside.shape), inside)


def test_chexmask_counts_from_one_along_rows():
    assert chexmask.encode(Runs.of(np.uint8([[0, 1, 1], [1, 2, 0]])), 1) == "2 3"


def test_chexmask_leaves_out_runs_that_shrank_to_nothing():
    runs = Runs((1, 9), *np.array([[0, 0, 0, 0], [1, 3, 3, 7], [3, 3, 5, 7], [1, 1, 1, 1]]))
    assert chexmask.encode(runs, 1) == "2 4"


def test_coco_holds_the_masks(three, predict):
    rows = predict(*three, "--format", "png,coco", "--masks", "lungs,whole-lungs,heart")
    dataset = COCO("out/coco.json")
    assert [image["file_name"] for image in dataset.imgs.values()] == [
        name for name in rows if name != "in/notes"
    ]
    assert [category["name"] for category in dataset.loadCats([1, 2, 3])] == [
        "right lung",
        "left lung",
        "heart",
    ]
    assert len(dataset.anns) == 3 * 5
    for annotation in dataset.anns.values():
        row = rows[dataset.imgs[annotation["image_id"]]["file_name"]]
        structure = STRUCTURES[annotation["category_id"] - 1]
        expected = read_png(Path("out", row[f"{structure.mask}_mask"])) == structure.label
        assert np.array_equal(dataset.annToMask(annotation), expected)
        assert annotation["area"] == pycocotools.mask.area(annotation["segmentation"])
        assert annotation["bbox"] == pycocotools.mask.toBbox(annotation["segmentation"]).tolist()


@pytest.mark.parametrize("lungs", ["lungs", "whole_lungs"])
def test_chexmask_holds_the_masks(three, predict, lungs):
    rows = predict(*three, "--format", "png,chexmask", "--masks", f"{lungs},heart")
    table = read_chexmask()
    assert len(table) == 3
    for name, row in table.items():
        for column, mask, label in (("Right Lung", lungs, 1), ("Left Lung", lungs, 2), ("Heart", "heart", 1)):
            decoded = decode_chexmask(row[column], int(row["Height"]), int(row["Width"]))
            assert np.array_equal(decoded, read_png(Path("out", rows[name][f"{mask}_mask"])) == label)


def test_a_film_with_no_lung_has_no_annotation(predict):
    blind = write_model(Path("blind.onnx"), threshold=-1)
    for keep in (1, 0):
        predict(
            save_film(Path("a.png")),
            "--model",
            blind,
            "--format",
            "coco,chexmask,overlay",
            *["--keep-rejected"] * keep,
        )
        dataset = COCO("out/coco.json")
        assert (len(dataset.imgs), len(dataset.anns)) == (keep, 0)
        assert [row["Left Lung"] + row["Heart"] for row in read_chexmask().values()] == [""] * keep
        assert Path("out/overlay/a.jpg").exists() == keep


def test_an_overlay_is_upright_with_each_lung_in_its_colour(three, predict):
    rows = predict(*three, "--format", "overlay")
    upright, turned = (
        read_png(Path("out", rows[f"in/{name}.dcm"]["overlay"])) for name in ("upright", "turned")
    )
    assert upright.shape == (658, 1024, 3) and np.array_equal(upright, turned)
    right, left = (
        np.nonzero(np.abs(upright - np.array(one.colour)).sum(axis=2) < 40)[1] for one in STRUCTURES[:2]
    )
    assert min(len(right), len(left)) > 500 and right.max() < left.min()


def test_dicom_results_and_a_source_that_is_not_dicom(three, predict, capsys):
    rows = predict(*three, "--format", "png,dicom-seg,dicom-sr")
    row = rows["in/turned.dcm"]
    segmentation, report = (pydicom.dcmread(Path("out", row[kind])) for kind in ("dicom_seg", "dicom_sr"))
    assert np.array_equal(
        np.tensordot([1, 2], segmentation.pixel_array, 1), read_png(Path("out", row["lungs_mask"]))
    )
    assert segmentation.SOPInstanceUID in str(report) and "DICOM" not in row["message"]
    row = rows['in/a "b", c.png']
    assert row["status"] == "ok" and "the source is not DICOM" in row["message"]
    assert row["lungs_mask"] and not row["dicom_seg"] and not row["dicom_sr"]
    assert "the source is not DICOM" in capsys.readouterr().out
    assert predict(*three, "--format", "png,dicom-seg,dicom-sr") == rows
    assert " 0 read" in capsys.readouterr().out
    assert not predict(*three)[row["input"]]["message"]


def test_a_report_alone_refers_to_no_segmentation(three, predict):
    report = pydicom.dcmread(
        Path("out", predict(*three, "--format", "dicom-sr")["in/turned.dcm"]["dicom_sr"])
    )
    assert "Segmentation Storage" not in str(report) and not Path("out/dicom-seg").exists()


def test_formats_and_masks_may_be_added_lost_and_changed(three, predict, capsys):
    job = (*three, "--format", "png,coco,chexmask,overlay", "--masks", "lungs,heart")
    predict(*job, out="plain")
    predict("in/turned.dcm", "in/upright.dcm", *three[1:], "--format", "coco,overlay")
    predict(*job)
    assert contents("out") == contents("plain")
    for lost in ("coco.json", "overlay/turned.dcm.jpg", ".lungseg/chexmask/turned.dcm.json"):
        Path("out", lost).unlink()
    capsys.readouterr()
    predict(*job)
    assert " 1 read" in capsys.readouterr().out and contents("out") == contents("plain")
    predict(*three, "--masks", "whole-lungs")
    assert Path("out/coco.json").exists() and Path("out/overlay/turned.dcm.jpg").exists()


def test_another_model_leaves_nothing_of_the_earlier_one(three, predict):
    predict(*three, "--format", EVERY_FORMAT)
    predict("in")
    predict("in", out="plain")
    assert contents("out") == contents("plain")


def test_no_format_is_read_as_a_film(three, predict):
    assert list(predict(*three, "--format", EVERY_FORMAT, out="in")) == list(predict(*three))


@pytest.mark.parametrize(
    ("module", "part"), [(coco, [{"counts": "0" * 20_000}]), (chexmask, {"Heart": "1 " * 10_000})]
)
def test_gathering_holds_one_film_at_a_time(tmp_path, module, part):
    (tmp_path / "part").write_text(json.dumps(part))
    row = dict.fromkeys(("number", "input", "rows", "columns", "status", "quality"), 1)
    tracemalloc.start()
    module.gather(tmp_path / "all", lambda: ((row, tmp_path / "part") for _ in range(200)), ["lungs"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "all").stat().st_size / 5
