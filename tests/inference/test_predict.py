"""What one run writes."""

import csv
import json
import multiprocessing
import os
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

from lungseg_monai.cli import main
from lungseg_monai.datasets import write_phantoms
from lungseg_monai.inference.batch import workers
from lungseg_monai.io import read_mask_pixels
from lungseg_monai.io.spreadsheet import read_csv
from tests.inference.films import phantom, read_png, save_film, worse_dice
from tests.inference.tiny_model import write_model
from tests.io.dicoms import levels, make_dicom, save_dicom
from tests.io.forms import orientation_exif, write_forms


def names_in(folder):
    return [path.name for path in Path(folder).iterdir()]


def check_masks(row, expected, least_dice=0.98):
    mask = read_png(Path("out", row["lungs_mask"]))
    assert worse_dice(mask, expected) >= least_dice, row["input"]
    assert np.array_equal(read_mask_pixels(Path("out", row["lungs_mask"][:-4] + ".nii.gz")), mask)
    assert (int(row["rows"]), int(row["columns"])) == mask.shape
    return mask


def test_every_form_gives_the_same_lungs_in_its_own_layout(predict, segment):
    film, _ = phantom(126, 198)
    forms = write_forms(film, Path("in"), itk=False)
    rows = predict("in", "--format", "png,nifti")
    upright = segment(film).lungs
    assert len(rows) == len(forms)
    for form in forms.values():
        row = rows[str(form.path)]
        assert row["status"] == ("review" if form.doubtful else "ok"), row
        mask = check_masks(row, form.lay_out(upright))
        for label, side in ((1, "right"), (2, "left")):
            area = (mask == label).sum()
            assert int(row[f"{side}_area_px"]) == area
            if form.spacing:
                assert float(row[f"{side}_area_cm2"]) == pytest.approx(
                    area * np.prod(form.spacing) / 100, 1e-3
                )
            else:
                assert row[f"{side}_area_cm2"] == row["row_spacing_mm"] == row["spacing_source"] == ""
        down, across = np.nonzero(mask)
        box = [int(row[f"box_{edge}"]) for edge in ("top", "left", "bottom", "right")]
        assert box == [down.min(), across.min(), down.max() + 1, across.max() + 1]


def test_a_large_film_with_a_mark_and_its_nifti_overlay(predict):
    film, labels = phantom(700, 1100)
    film[10:50, 10:70] = 1
    Path("in").mkdir()
    Image.fromarray(np.rot90(levels(film, 255))).save("in/turned.jpg", quality=95, exif=orientation_exif(6))
    save_dicom(make_dicom(levels(film, 4095)[:, ::-1], 12, PatientOrientation=["R", "F"]), Path("in/flipped"))
    affine = nibabel.affines.from_matvec(np.diag([-0.3, -0.4, 1]), [5, 6, 7])
    source = nibabel.Nifti1Image(levels(film, 4095).T[..., None], affine)
    nibabel.save(source, "in/film.nii")
    rows = predict("in", "--format", "nifti", "--format", "PNG")
    check_masks(rows["in/turned.jpg"], labels, 0.9)
    check_masks(rows["in/flipped"], labels[:, ::-1], 0.9)
    mask = nibabel.load("out/lungs/film.nii.nii.gz")
    assert np.allclose(mask.affine, affine)
    assert worse_dice(np.asarray(mask.dataobj), labels.T[..., None]) > 0.9


def test_every_file_gets_a_row_with_its_cause(predict, capsys):
    good = save_film(Path("in/good.png")).read_bytes()
    pixels = levels(phantom()[0], 4095)
    Path("in/cut.png").write_bytes(good[: len(good) // 2])
    Path("in/empty.dcm").touch()
    Path("in/text.jpg").write_text("words")
    Path("in/notes.txt").write_text("in/good.png")
    Path("in/gone.png").symlink_to("nowhere")
    Path("in/loop").symlink_to(".")
    Image.new("L", (40, 40), 9).save("in/constant.png")
    save_dicom(make_dicom(pixels, Modality="CT", SOPClassUID="1.2.840.10008.5.1.4.1.1.2"), Path("in/ct"))
    save_dicom(make_dicom(pixels, Rows=64, NumberOfFrames=2), Path("in/frames"))
    save_dicom(make_dicom(pixels, Rows=30_000, Columns=30_000), Path("in/huge"))
    expected = {
        "constant.png": ("rejected", "constant"),
        "ct": ("rejected", "CT"),
        "cut.png": ("error", "truncated"),
        "empty.dcm": ("error", "empty"),
        "frames": ("rejected", "frames"),
        "gone.png": ("error", "link"),
        "good.png": ("ok", ""),
        "huge": ("error", "megapixels"),
        "notes.txt": ("skipped", "not an image"),
        "text.jpg": ("error", "named .jpg"),
    }
    rows = predict("in", status=1)
    assert list(rows) == [f"in/{name}" for name in expected]
    for row, (status, cause) in zip(rows.values(), expected.values(), strict=True):
        assert row["status"] == status and cause in row["message"], row
        assert bool(row["lungs_mask"]) == bool(row["quality"]) == (status == "ok")
        assert (row["model_name"], row["model_version"]) == ("tiny", "1")
    assert names_in("out/lungs") == ["good.png"]
    printed = capsys.readouterr()
    assert all(words in printed.out for words in ("10 files", "1 ok", "5 error", "the file is empty"))
    assert "9/9" in printed.err

    assert predict("in", "--quiet", status=1) == rows
    assert capsys.readouterr() == ("", "lungseg: error: 5 of the files failed; see out/results.csv\n")


def test_no_two_inputs_share_a_mask(predict, segment):
    names = [
        "p1/view1.jpg",
        "p2/view1.jpg",
        "x",
        "x.png",
        "x.PNG",
        "x.dcm",
        "1.2.3.4",
        "1.2.3.5",
        "y",
        "y.png/z",
    ]
    names += ["a b, c.jpeg", "胸部.DCM", "line\nbreak", "n" * 255, "n" * 254, os.fsdecode(b"caf\xe9.png")]
    for seed, name in enumerate(names):
        save_film(Path("in", name), seed)
    rows = predict("in", "--format", "png,nifti")
    assert len({row["lungs_mask"].casefold() for row in rows.values()}) == len(names)
    assert rows["in/p2/view1.jpg"]["lungs_mask"] == "lungs/p2/view1.jpg.png"
    for path, row in rows.items():
        check_masks(row, segment(path).lungs, 1)


def test_a_name_like_a_formula_stays_text(predict):
    assert list(predict(save_film(Path("=1+1.jpg")))) == ["=1+1.jpg"]
    with Path("out/results.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["input"], row["lungs_mask"]) == ("'=1+1.jpg", "lungs/=1+1.jpg.png")


def test_several_arguments_mirror_the_folder_that_holds_them_all(predict):
    films = [save_film(Path("in", name, "view1.png")) for name in ("b", "a")]
    rows = predict("in/b", "in/a", films[0].absolute(), "in/a/../b")
    assert [row["lungs_mask"] for row in rows.values()] == ["lungs/b/view1.png", "lungs/a/view1.png"]


@pytest.mark.parametrize("out", ["in/out", "in", "."])
def test_outputs_are_never_read_as_films(predict, out):
    save_film(Path("in/a.png"))
    assert list(predict("in", out=out)) == list(predict("in", out=out)) == ["in/a.png"]
    assert list(predict("in", out="in/second")) == ["in/a.png"]


@pytest.mark.parametrize("given", ["data", "data/lungs", "data/lungs/a.png"])
def test_a_users_own_lungs_folder_is_not_written_to(predict, capsys, given):
    before = save_film(Path("data/lungs/a.png")).read_bytes()
    predict(given, "--overwrite", out="data", status=2)
    assert "not written by lungseg predict" in capsys.readouterr().err
    assert Path("data/lungs/a.png").read_bytes() == before and names_in("data") == ["lungs"]


@pytest.mark.parametrize("given", ["out/lungs", "out/lungs/a.png", "out/results.csv", "link.png"])
def test_outputs_are_refused_as_inputs(predict, capsys, given):
    predict(save_film(Path("a.png")))
    before = Path("out/lungs/a.png").read_bytes()
    Path("link.png").symlink_to("out/lungs/a.png")
    predict(given, "--overwrite", status=2)
    assert "among the outputs" in capsys.readouterr().err
    assert Path("out/lungs/a.png").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "nowhere does not exist"),
        (["empty"], "no files in empty"),
        (["a.png", "--masks", "lungs,heart"], "gives no heart mask"),
        (["a.png", "--masks", "ribs"], "takes lungs, whole-lungs, heart"),
        (["a.png", "--format", ""], "takes png, nifti"),
        (["a.png", "--model", "a.png"], "not a model"),
        (["a.png", "--model", "demo.onnx"], "demo weights"),
        (["a.png", "-o", "a.png"], "must be a folder"),
        (["list.txt"], "names no file that exists"),
    ],
)
def test_wrong_usage_writes_nothing(predict, capsys, arguments, cause):
    save_film(Path("a.png"))
    write_model(Path("demo.onnx"), demo=True)
    Path("empty").mkdir()
    Path("list.txt").write_text("b.png")
    predict(*arguments, status=2)
    assert cause in capsys.readouterr().err
    assert not Path("out").exists()


def test_each_mask_has_its_folder(predict):
    three = write_model(Path("three.onnx"), ["lungs", "whole_lungs", "heart"])
    (row,) = predict(save_film(Path("a.png")), "--model", three, "--masks", "heart, whole_lungs").values()
    masks = [row[f"{mask}_mask"] for mask in ("lungs", "whole_lungs", "heart")]
    assert masks == ["", "whole-lungs/a.png", "heart/a.png"]
    assert [read_png(Path("out", mask)).max() for mask in masks[1:]] == [2, 1]
    assert 0.2 < float(row["cardiothoracic_ratio"]) < 0.5


def test_a_film_with_no_lung_has_a_mask_only_on_request(predict):
    arguments = save_film(Path("a.png")), "--model", write_model(Path("blind.onnx"), threshold=-1)
    for keep in (False, True, False):
        (row,) = predict(*arguments, *["--keep-rejected"] * keep).values()
        assert (row["status"], row["message"]) == ("rejected", "no lung was found")
        assert (row["lungs_mask"], row["left_area_px"]) == (("lungs/a.png", "0") if keep else ("", ""))
        assert Path("out/lungs/a.png").exists() == keep


@pytest.mark.parametrize("kind", ["png", "nifti"])
def test_evaluate_takes_the_result_folder(predict, segment, kind):
    cases = write_phantoms(Path("set"), 3).cases
    predict("set/images", "--format", kind, "--model", write_model(Path("demo.onnx"), demo=True))
    assert main(["evaluate", "out", "set/masks", "-o", "scores", "--labels", "right=1,left=2"]) == 0
    with Path("scores/scores.csv").open() as file:
        scores = [float(row["dice"]) for row in csv.DictReader(file)]
    pairs = [(segment(case.image).lungs > 0, read_png(case.masks["mask"]) > 0) for case in cases]
    assert scores == pytest.approx([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs], abs=1e-4)


def test_a_result_folder_of_a_newer_format_is_left_alone(predict, capsys):
    predict(save_film(Path("a.png")))
    Path("out/.lungseg/folder.json").write_text(json.dumps({"format": 2}))
    Path("out/lungs/a.png").unlink()
    predict("a.png", status=1)
    assert "needs a newer" in capsys.readouterr().err
    assert not names_in("out/lungs")


def test_workers_that_are_not_forked_give_the_same_rows(predict, monkeypatch):
    forked = predict(save_film(Path("a.png")))
    monkeypatch.setattr(workers, "PROCESSES", multiprocessing.get_context("spawn"))
    assert predict("a.png", out="spawned") == forked


def test_the_table_serves_as_a_list(predict):
    save_film(Path("=1+1.png"))
    assert predict("=1+1.png") == predict("out/results.csv", out="again")


def test_evaluate_takes_each_films_mask_and_names_those_of_earlier_runs(predict, capsys):
    for name in ("a", "b"):
        save_film(Path(f"in/{name}.png"))
    predict("in", out="truth")
    predict("in", "--format", "overlay")
    assert main(["evaluate", "out", "truth", "-o", "scores"]) == 2
    predict("in", "--format", "nifti")
    predict("in/a.png")
    assert main(["evaluate", "out", "truth", "-o", "scores"]) == 0
    assert [float(row["dice"]) for row in read_csv(Path("scores/scores.csv"))] == [1, 1]
    assert "earlier runs, perhaps of another model: 1" in capsys.readouterr().out
