import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from lungseg_monai.errors import LungsegError
from lungseg_monai.evaluation import Overlay, pictures, plot_curves, save_overlays


def test_curves_show_the_columns_and_the_first_best_epoch(tmp_path, monkeypatch):
    (tmp_path / "metrics.csv").write_text(
        "epoch,train_loss,val_loss,train_dice,val_dice,kl_1,kl_2\n"
        "1,0.9,0.8,0.5,0.6,2,0\n2,0.4,nan,0.7,0.9,0.001,0\n3,0.2,0.3,0.8,0.9,0,0\n"
    )
    figures = []
    monkeypatch.setattr(pictures, "save_figure", lambda figure, _: figures.append(figure))
    plot_curves(tmp_path / "metrics.csv", tmp_path / "curves.png")
    loss, dice, kl = figures[0].axes
    assert loss.lines[0].get_ydata().tolist() == [0.9, 0.4, 0.2]
    assert dice.lines[-1].get_label() == "best: 0.9000, epoch 2"
    assert [line.get_label() for line in kl.lines] == ["level 1", "level 2"]


def test_one_epoch_without_latents_has_two_panels(tmp_path):
    (tmp_path / "metrics.csv").write_text(
        "epoch,train_loss,val_loss,train_dice,val_dice\n1,0.9,0.8,0.5,0.6\n"
    )
    plot_curves(tmp_path / "metrics.csv", tmp_path / "curves.png")
    assert Image.open(tmp_path / "curves.png").size == (880, 360)


def test_no_epoch_is_an_error(tmp_path):
    (tmp_path / "metrics.csv").write_text("epoch,val_dice\n")
    with pytest.raises(LungsegError, match="no finished epoch"):
        plot_curves(tmp_path / "metrics.csv", tmp_path / "curves.png")


def test_outlines_lie_where_the_masks_are_at_any_size(tmp_path):
    reference, predicted = np.zeros((100, 100), bool), np.zeros((20, 20), bool)
    reference[10:30, 10:30], predicted[12:18, 12:18] = True, True
    save_overlays(
        [[Overlay(np.zeros((400, 400)), reference, predicted, r"$\nonsense{$")]], tmp_path / "a.png"
    )
    panel = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"), int)[38:294, 6:262]
    blueness = panel[..., 2] - panel[..., 0]
    assert np.argwhere(blueness > 60).mean(axis=0) / 256 == pytest.approx([0.2, 0.2], abs=0.02)
    assert np.argwhere(blueness < -60).mean(axis=0) / 256 == pytest.approx([0.75, 0.75], abs=0.02)


def test_importing_the_package_is_light():
    heavy = "{'torch', 'monai', 'matplotlib', 'scipy.stats'}"
    code = f"import sys, lungseg_monai.evaluation; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
