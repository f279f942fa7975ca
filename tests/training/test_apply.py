"""Evaluation and inference through the real configs."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from monai.bundle import ConfigWorkflow
from PIL import Image

from lungseg_monai.cli import main
from lungseg_monai.datasets import make_phantom
from lungseg_monai.evaluation import SEEN_IN_TRAINING, read_scores
from tests.bundles import TINY, config_path, own_set, refused, run


@pytest.fixture(scope="module")
def trained(manifest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "run"
    run("train", "unet", manifest=manifest, output_dir=folder, image_size=64, epochs=4, films_per_epoch=120)
    return folder


def save_film(path, seed=7):
    """Write a film that is not square and has a wide border. Return its true labels."""
    film, sides = make_phantom(seed, 128)
    film, sides = (np.pad(np.repeat(a, 2, axis=0), ((10, 40), (60, 5))) for a in (film, sides))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((film * 255).astype(np.uint8)).save(path, format="PNG")
    return sides


def test_inference_writes_each_lung_on_its_side_at_the_films_size(trained, capsys):
    truth = save_film("films/a/view.png")
    save_film("films/b/view.png", seed=8)
    Path("films/notes.txt").write_text("not a film")
    for _ in range(2):  # the second time it must not read its own output
        run("inference", "unet", weights=trained, dataset_dir="films", output_dir="films/masks")
    assert f"Weights: {trained / 'model.pt'}" in capsys.readouterr().out
    assert sorted(map(str, Path("films/masks").rglob("*.png"))) == [f"films/masks/{d}/view.png" for d in "ab"]
    mask = np.array(Image.open("films/masks/a/view.png"))
    for side in (1, 2):
        assert (
            2 * ((mask == side) & (truth == side)).sum() / ((mask == side).sum() + (truth == side).sum())
            > 0.85
        )


def test_a_bad_film_is_named_and_the_rest_go_on(trained):
    save_film("films/b.png")
    Path("films/a.png").write_bytes(Path("films/b.png").read_bytes()[:900])
    with refused("films/a.png"):
        run("inference", "unet", weights=trained, dataset_dir="films", output_dir="masks")
    assert [path.name for path in Path("masks").glob("*.png")] == ["b.png"]


def test_inference_never_overwrites_a_film(trained):
    save_film("films/a.png")
    before = Path("films/a.png").read_bytes()
    for dataset_dir in ("films", "films/a.png"):
        with refused("--output_dir"):
            run("inference", "unet", weights=trained, dataset_dir=dataset_dir, output_dir="films")
    assert Path("films/a.png").read_bytes() == before


def test_demo_weights_segment_only_phantoms():
    run("train", **TINY)
    (folder,) = Path("runs/fvae_tta").iterdir()
    save_film("films/a.png")
    for config in ("inference", "evaluate"):
        with refused("Which weights?"):
            run(config, dataset_dir="films")
        with refused("demo weights"):
            run(config, dataset_dir="films", weights="latest")
    run(
        "inference",
        weights="latest",
        dataset_dir=folder / "phantoms/images/phantom_0001.png",
        output_dir="masks",
    )
    assert Path("masks/phantom_0001.png").exists()
    run("evaluate", weights="latest")
    assert len(read_scores(folder / "evaluation")) == 25


def test_a_bundle_without_weights_says_so():
    save_film("films/a.png")
    with refused("segnet comes without weights"):
        run("inference", "segnet", dataset_dir="films")
    workflow = ConfigWorkflow(config_path("inference", "segnet"), workflow_type="infer")
    workflow.initialize()
    assert workflow.check_properties() == []


def test_evaluation_scores_the_validation_split_as_the_command_does(trained, manifest):
    run("evaluate", "unet", weights=trained, output_dir="bundle")
    scores = read_scores(Path("bundle"))
    assert {(score.dataset, score.split) for score in scores} == {("ward", "validation")}
    assert all(score.dice > 0.85 and score.loss > 0 and score.milliseconds > 0 for score in scores)
    options = ["--manifest", str(manifest), "--split", "validation", "-o", "command"]
    assert main(["evaluate", "bundle/masks/ward", str(manifest.parent), *options]) == 0
    assert [(s.dice, s.hd95_px) for s in read_scores(Path("command"))] == [
        (s.dice, s.hd95_px) for s in scores
    ]


def test_training_films_are_told_apart_under_any_name(trained, manifest, capsys):
    for kind in ("images", "masks"):
        shutil.copytree(manifest.parent / kind, Path("other", kind))
    other = own_set(Path("other").absolute(), count=3, name="other", first_seed=2000)
    run("evaluate", "unet", weights=trained, manifest=other, output_dir="scores")
    groups = [score.group for score in read_scores(Path("scores"))]
    assert (len(groups), groups.count(SEEN_IN_TRAINING)) == (15, 11)
    assert "trained on 11 of these films" in capsys.readouterr().out
