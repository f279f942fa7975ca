from pathlib import Path

from lungseg_monai.cli import main
from tests.bundles import TINY


def test_reproduce_trains_evaluates_compares_and_does_nothing_twice(manifest, capsys):
    options = [word for name, value in TINY.items() for word in (f"--{name}", str(value))]
    command = ["reproduce", "-o", "out", "--dataset_dir", str(manifest.parent), "--networks", "unet"]
    command += ["--seeds", "1", "--", "--manifest", str(manifest), *options]
    assert main(command) == 0
    assert "unet" in Path("out/report/report.md").read_text("utf-8")
    assert "unet, seed 0: train" in capsys.readouterr().out
    assert main(command) == 0
    assert "unet, seed 0" not in capsys.readouterr().out
