"""What users get wrong, and what they are told."""

import shutil
import subprocess
from pathlib import Path

import pytest
import torch

from lungseg_monai.training import weights
from lungseg_monai.training.values import parse_given
from tests.bundles import BUNDLES_DIR, TINY, command, refused, run


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epocs": 3}, "no setting 'epocs'. Did you mean 'epochs'?"),
        ({"presets#cpu#settings#widht": 3}, "Did you mean 'width'?"),
        ({"network_def#width": 3}, "--width"),
        ({"network_def#latent": 3}, "Did you mean 'latents'?"),
        ({"preset": "papre"}, "Did you mean 'paper'?"),
        ({"preset": "paper"}, "needs data"),
        ({"preset": "demo", "dataset_dir": "."}, "trains on phantoms"),
        ({"dataset_dir": "nowhere"}, "nowhere does not exist"),
        ({"dataset_dir": "."}, "is empty"),
        ({"epochs": 0}, "whole number from 1"),
        ({"learning_rate": "fast"}, "must be a number"),
        ({"amp": "maybe"}, "true or false"),
        ({"image_size": 100}, "The nearest is 96"),
        ({"device": "gpu"}, "cpu, cuda or cuda:N"),
        ({"device": "cuda:99"}, "There is no cuda:99"),
        ({"resume": "nowhere"}, "not a run folder"),
        ({"weights": "nowhere"}, "neither a checkpoint"),
        ({"output_dir": BUNDLES_DIR / "fvae_tta" / "models"}, "the bundle's own weights"),
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_written(settings, message):
    with refused(message):
        run("train", **settings)
    assert list(Path().iterdir()) == []


def test_the_command_line_shows_no_traceback():
    done = subprocess.run(command("train", batchsize=2), capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith(
        "lungseg: error: There is no setting 'batchsize'. Did you mean 'batch_size'?\n"
    )
    assert "Traceback" not in done.stderr


def test_values_arrive_in_their_types():
    typed = {
        "amp": "false",
        "dataset_dir": 2024,
        "epochs": 3.0,
        "manifest": "a.yaml, b",
        "seed": None,
        "preset": "CPU",
    }
    expected = {
        "amp": False,
        "dataset_dir": "2024",
        "epochs": 3,
        "manifest": ["a.yaml", "b"],
        "preset": "cpu",
    }
    assert parse_given(typed) == expected


def test_data_that_was_meant_is_never_a_demo(monkeypatch):
    monkeypatch.setenv("LUNGSEG_DATA", "gone")
    with refused("LUNGSEG_DATA gone does not exist"):
        run("train")
    monkeypatch.delenv("LUNGSEG_DATA")
    Path("data").mkdir()
    Path("data/films.zip").touch()
    with refused("neither Montgomery nor Shenzhen"):
        run("train")


def test_training_stops_on_unsound_data_before_its_first_step(manifest):
    copy = Path(shutil.copytree(manifest.parent, "copy"))
    (copy / "masks" / "doe_jane_1003.png").unlink()
    with refused("doe_jane_1003"):
        run("train", manifest=copy / manifest.name, **TINY)
    assert not Path("runs").exists()


def test_the_overlay_alone_names_the_whole_command():
    with refused("torchrun --standalone"):
        run("multi_gpu_train")


def test_the_papers_fcn_downloads_nothing_unasked(manifest, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("opened a connection"))
    with refused("--imagenet download"):
        run("train", "fcn", preset="paper", manifest=manifest, **TINY)


def test_foreign_and_damaged_checkpoints_are_refused():
    run("train", output_dir="run", **TINY)
    torch.save({"weight": torch.zeros(1)}, "foreign.pt")
    torch.save(torch.nn.Linear(1, 1), "pickled.pt")
    Path("cut.pt").write_bytes(Path("run/model.pt").read_bytes()[:5000])
    state = weights.load(Path("run/model.pt"))
    del state["head.bias"]
    torch.save(state, "partial.pt")
    state._metadata["lungseg"]["format"] += 1
    torch.save(state, "newer.pt")
    for name, message in {
        "foreign": "not written by a lungseg bundle",
        "pickled": "not a checkpoint of plain tensors",
        "cut": "is damaged",
        "partial": "head.bias",
        "newer": "needs a newer lungseg_monai",
    }.items():
        with refused(message):
            run("train", weights=f"{name}.pt")
