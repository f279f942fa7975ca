"""Training through the real configs."""

import json
import shutil
import subprocess
import sys
import time
from functools import partialmethod
from pathlib import Path

import pytest
import torch
from monai.bundle import ConfigWorkflow

from lungseg_monai import transforms
from lungseg_monai.io.spreadsheet import read_csv
from lungseg_monai.training import weights
from lungseg_monai.training.run import TrainingRun
from lungseg_monai.transforms import films
from tests.bundles import BUNDLES, TINY, command, config_path, refused, run


def history(folder):
    return [
        {key: float(value) for key, value in row.items()} for row in read_csv(Path(folder, "metrics.csv"))
    ]


def assert_same_run(first, second):
    for name in ("model.pt", "last.pt"):
        a, b = (weights.read_weights(Path(folder, name)) for folder in (first, second))
        assert a.record == b.record
        torch.testing.assert_close(a.state, b.state, atol=0, rtol=0)
    assert [row | {"seconds": 0} for row in history(first)] == [
        row | {"seconds": 0} for row in history(second)
    ]


def test_with_no_data_the_demo_learns_its_phantoms(capsys):
    run("train", image_size=64)
    first, *_, warning, last = capsys.readouterr().out.splitlines()
    (folder,) = Path("runs/fvae_tta").iterdir()
    assert all("preset demo on phantoms" in line for line in (first, last))
    assert "no use on real films" in warning
    assert "lungseg data fetch" in warning
    assert {"model.pt", "last.pt", "curves.png", "samples.png", "settings.json"} < {
        p.name for p in folder.iterdir()
    }
    assert list(folder.glob("events.out.tfevents.*"))
    record, best = (
        weights.read_weights(folder / "model.pt").record,
        max(history(folder), key=lambda r: r["val_dice"]),
    )
    assert record.demo
    assert (record.epoch, record.val_dice) == (best["epoch"], best["val_dice"])
    assert best["val_dice"] >= 0.95
    assert best["kl_4"] > 0


@pytest.mark.parametrize("bundle", BUNDLES)
def test_every_bundle_trains(bundle, manifest):
    run(
        "train",
        bundle,
        manifest=manifest,
        output_dir="run",
        image_size=64,
        width=4,
        epochs=2,
        films_per_epoch=32,
    )
    losses = [row["train_loss"] for row in history("run")]
    assert losses[-1] < losses[0]


def test_each_film_is_decoded_once(manifest, monkeypatch):
    read, real = [], films.read_radiograph
    monkeypatch.setattr(films, "read_radiograph", lambda path, size: read.append(path) or real(path, size))
    run("train", manifest=manifest, **TINY)
    assert len(read) == len(set(read)) == 12


@pytest.mark.parametrize("preset", ["cpu", "paper"])
@pytest.mark.parametrize("stop_in_epoch", [1, 3])
def test_an_interrupted_run_resumes_to_the_same_weights(manifest, monkeypatch, capsys, preset, stop_in_epoch):
    settings = TINY | {"manifest": manifest, "epochs": 4, "preset": preset}
    run("train", output_dir="alone", **settings)
    end_epoch = TrainingRun.end_epoch

    def interrupt(self, trainer):
        if trainer.state.epoch == stop_in_epoch:
            raise KeyboardInterrupt
        end_epoch(self, trainer)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TrainingRun, "end_epoch", interrupt)
        run("train", output_dir="runs/fvae_tta/stopped", **settings)
    run("train", **settings | {"epochs": 1})
    assert "runs/fvae_tta/stopped is unfinished" in capsys.readouterr().out
    run("train", resume=True)
    assert_same_run("alone", "runs/fvae_tta/stopped")


def test_a_killed_run_resumes_to_the_same_weights(manifest):
    settings = TINY | {"manifest": manifest, "epochs": 12}
    process = subprocess.Popen(command("train", output_dir="killed", device="cpu", **settings))
    while not Path("killed/last.pt").exists() and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert 1 <= len(history("killed")) < 12
    run("train", resume="killed")
    run("train", output_dir="alone", **settings)
    assert_same_run("alone", "killed")


def test_resuming_refuses_what_would_make_it_another_run(tmp_path, manifest):
    manifest = shutil.copytree(manifest.parent, tmp_path / "copy") / manifest.name
    run("train", manifest=manifest, output_dir="run", **TINY)
    with refused("already holds a run"):
        run("train", manifest=manifest, output_dir="run", **TINY)
    with refused("was started with seed 0"):
        run("train", resume="run", seed=1)
    with refused("was started with overrides"):
        run("train", resume="run", **{"presets#cpu#schedule#decay": False})
    run("train", resume="run", epochs=3)
    assert len(history("run")) == 3
    for film in manifest.parent.glob("images/*"):
        film.write_bytes(film.read_bytes() + b"\0")
    with refused("training films have changed"):
        run("train", resume="run", epochs=4)


def test_early_stopping_keeps_the_best_epoch(manifest, monkeypatch):
    end_epoch = TrainingRun.end_epoch

    def scripted(self, trainer):
        self.evaluator.state.metrics["dice"] = [0.5, 0.9, 0.8, 0.9, 0.95][trainer.state.epoch - 1]
        end_epoch(self, trainer)

    monkeypatch.setattr(TrainingRun, "end_epoch", scripted)
    run("train", manifest=manifest, output_dir="run", **TINY | {"epochs": 5, "patience": 2})
    assert len(history("run")) == 4
    assert weights.read_weights(Path("run/model.pt")).record.epoch == 2
    assert Path("run/samples.png").exists()


def test_fine_tuning_takes_the_weights_and_their_shape(manifest):
    run("train", output_dir="first", **TINY, **{"network_def#latents": 3})
    run(
        "train",
        manifest=manifest,
        weights="first",
        output_dir="second",
        epochs=1,
        films_per_epoch=4,
        learning_rate=1e-9,
    )
    before, after = (weights.read_weights(Path(name, "model.pt")) for name in ("first", "second"))
    assert (after.record.arguments, after.record.image_size) == (
        {"latents": 3, "attention": True, "width": 4},
        32,
    )
    assert (after.record.trained_on, after.record.demo) == (["phantoms", "ward"], False)
    torch.testing.assert_close(after.state["head.weight"], before.state["head.weight"])
    with refused("do not fit unet_fvae"):
        run("train", "unet_fvae", weights="first")
    with refused("does not fit --width 8"):
        run("train", weights="first", width=8)


@pytest.mark.filterwarnings("ignore:parsing config_file")
def test_the_paper_preset_is_the_papers_recipe(manifest):
    workflow = ConfigWorkflow(config_path("train"), preset="paper", manifest=str(manifest), device="cpu")
    workflow.initialize()
    trainer = workflow.trainer
    assert trainer.state.max_epochs == 500
    assert next(iter(trainer.data_loader))["image"].shape == (3, 1, 512, 512)
    assert trainer.network.arguments == {
        "width": 32,
        "latents": 32,
        "attention": True,
        "first_log_variance": 0,
    }
    assert (type(trainer.optimizer), trainer.optimizer.defaults["lr"]) == (torch.optim.Adam, 0.001)
    assert (type(trainer.loss_function.segmentation_loss).__name__, trainer.loss_function.kl_weight) == (
        "DiceFocalLoss",
        1,
    )
    assert [(type(step), step.keys) for step in trainer.prepare_batch.augmentation.transforms] == [
        (transforms.RandHorizontalFlipd, ("image", "label")),
        (transforms.RandStepRotated, ("image", "label")),
        (transforms.RandBlockMaskd, ("image",)),
    ]


def test_the_learning_rate_is_constant_in_the_paper_and_falls_otherwise(manifest):
    for preset in ("paper", "cpu"):
        run(
            "train",
            manifest=manifest,
            preset=preset,
            output_dir=preset,
            batch_size=4,
            learning_rate=0.004,
            **TINY,
        )
    assert [row["learning_rate"] for row in history("paper")] == [0.004, 0.004]
    assert [row["learning_rate"] for row in history("cpu")] == pytest.approx([0.003, 0.001])


def test_two_processes_share_one_run(manifest):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "2", "--standalone"]
    launch += ["--local_addr", "127.0.0.1", "-m", "monai.bundle", "run", "training", "--config_file"]
    launch += [str([config_path("train"), config_path("multi_gpu_train")])]
    options = command("train", manifest=manifest, device="cpu", **TINY | {"films_per_epoch": 16})[6:]
    done = subprocess.run([*launch, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Trained fvae_tta") == 1
    (folder,) = Path("runs/fvae_tta").iterdir()
    assert json.loads((folder / "settings.json").read_text())["processes"] == 2
    assert [row["films_seen"] for row in history(folder)] == [16, 32]
    # Two steps an epoch and not four: each process took half of the films.
    assert weights.read_weights(folder / "last.pt").state["bottom.1.num_batches_tracked"] == 4


def test_a_compiled_network_trains_to_the_same_weights(manifest, monkeypatch):
    graphs = []

    def backend(graph, _):  # the real one needs a C++ compiler and a minute
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch.nn.Module, "compile", partialmethod(torch.nn.Module.compile, backend=backend))
    for compiled in ("false", "true"):
        settings = TINY | {"epochs": 1, "amp": False, "compile": compiled, "learning_rate": 1e-5}
        run("train", "unet", manifest=manifest, output_dir=f"run-{compiled}", **settings)
        assert bool(graphs) == (compiled == "true")
    states = (weights.read_weights(Path(folder, "model.pt")).state for folder in ("run-false", "run-true"))
    torch.testing.assert_close(*states, atol=1e-3, rtol=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("bundle", BUNDLES)
def test_cuda_trains_resumes_and_evaluates_like_the_cpu(bundle):
    run("train", bundle, device="cuda", output_dir="run", epochs=4)
    run("train", bundle, device="cuda", resume="run", epochs=8)
    assert json.loads(Path("run/settings.json").read_text())["precision"] in ("bfloat16", "float16")
    dice = []
    for device in ("cuda", "cpu"):
        run("evaluate", bundle, device=device, weights="run", output_dir=device)
        dice.append(
            json.loads(Path(device, "summary.json").read_text())["rows"][0]["metrics"]["dice"]["mean"]
        )
    assert dice[0] > 0.9
    assert dice[0] == pytest.approx(dice[1], abs=0.002)
