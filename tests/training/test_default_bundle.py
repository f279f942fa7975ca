"""Rebuilding and fine-tuning the default model, through its real configs."""

from pathlib import Path

import pytest
import torch
from PIL import Image

from lungseg_monai import Segmenter
from lungseg_monai.bundling.export import phantom_batch
from lungseg_monai.cli import main
from lungseg_monai.io import read_radiograph
from lungseg_monai.networks import LungsegNet
from lungseg_monai.training.weights import read_weights
from tests.bundles import BUNDLES_DIR, own_set, refused, run
from tests.inference.films import read_png, worse_dice
from tests.inference.test_default_model import FILMS

BRIEF = {"epochs": 1, "films_per_epoch": 8}


def test_a_student_has_seen_what_its_teacher_saw(manifest):
    small = BRIEF | {"image_size": 64, "width": 4}
    run(
        "train",
        "lungseg",
        preset="teacher",
        imagenet="none",
        manifest=manifest,
        output_dir="teacher",
        **small,
    )
    other = own_set(Path("clinic"), name="clinic", first_seed=2000)
    run("train", "lungseg", preset="paper", teacher="teacher", manifest=other, output_dir="student", **small)
    teacher, student = (read_weights(Path(name, "model.pt")).record for name in ("teacher", "student"))
    assert (student.trained_on, student.outputs) == (["ward", "clinic"], ["lungs"])
    assert set(teacher.fingerprints) < set(student.fingerprints)


def test_fine_tuning_on_lungs_alone_keeps_the_other_masks(manifest):
    run(
        "train",
        "lungseg",
        weights="shipped",
        manifest=manifest,
        output_dir="run",
        learning_rate=1e-5,
        **BRIEF,
    )
    assert main(["bundle", "export", "lungseg", "--run", "run", "-o", "tuned.onnx"]) == 0
    before, after = (Segmenter(model)(FILMS / "RG1_UNCR.dcm") for model in (None, "tuned.onnx"))
    assert worse_dice(before.whole_lungs, after.whole_lungs) > 0.95
    assert after.heart.mean() == pytest.approx(before.heart.mean(), rel=0.1)


def test_the_bundle_refuses_a_leg():
    with refused("not a frontal chest"):
        run("inference", "lungseg", dataset_dir=FILMS / "RG3_UNCR.dcm", output_dir="masks")


def test_the_bundle_puts_a_turned_film_right_as_the_export_does():
    Image.fromarray(read_radiograph(FILMS / "RG1_UNCR.dcm").pixels[::3, ::3]).rotate(90, expand=True).save(
        "a.png"
    )
    run("inference", "lungseg", dataset_dir="a.png", output_dir="masks")
    result = Segmenter()("a.png")
    assert "head to the left" in result.message
    for mask in ("lungs", "whole-lungs", "heart"):
        assert (read_png(f"masks/{mask}/a.png") != getattr(result, mask.replace("-", "_"))).mean() < 1e-4


def test_the_bundle_names_a_doubtful_mask_as_predict_does(capsys):
    film = read_radiograph(FILMS / "RG1_UNCR.dcm").pixels[::3, ::3]
    Path("in").mkdir()
    Image.fromarray(film).save("in/whole.png")
    Image.fromarray(film[: len(film) // 2]).save("in/half.png")
    run("inference", "lungseg", dataset_dir="in", output_dir="masks")
    result, printed = Segmenter()("in/half.png"), capsys.readouterr().out
    assert f"half.png (quality {result.quality:.2f}): {result.message}" in printed
    assert "whole.png" not in printed and "Doubtful, and named above: 1." in printed


def test_a_teacher_grown_from_weights_starts_as_they_are():
    shipped = read_weights(BUNDLES_DIR / "lungseg" / "models" / "model.pt")
    teacher, film = LungsegNet(dinov2=True).eval(), phantom_batch(128)
    teacher.grow_from(shipped.state)
    torch.testing.assert_close(teacher(film), shipped.build(LungsegNet())(film), atol=1e-3, rtol=1e-3)
