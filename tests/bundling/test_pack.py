"""What a pack holds. `.ci/check_installs` follows a collaborator through a new environment."""

import io
import json
import sys
import zipfile
from pathlib import Path

import monai
import pytest
import torch

from lungseg_monai.cli import main
from lungseg_monai.training.weights import read_weights
from tests.bundles import BUNDLES_DIR, TINY, run


@pytest.fixture(scope="module")
def packed(manifest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    run("train", "unet", manifest=manifest, output_dir=folder / "run", **TINY, **{"network_def#levels": 2})
    run("evaluate", "unet", weights=folder / "run")
    assert main(["bundle", "pack", "unet", "--run", str(folder / "run"), "-o", str(folder / "unet.zip")]) == 0
    return folder


def contents(archive):
    with zipfile.ZipFile(archive) as opened:
        for name in opened.namelist():
            yield name, opened.read(name)
            if name.endswith(".whl"):
                yield from contents(io.BytesIO(opened.read(name)))


def edit_config(name, change):
    path = Path("bundles/unet/configs", name)
    config = json.loads(path.read_text())
    change(config)
    path.write_text(json.dumps(config))


def test_a_pack_is_complete_and_holds_no_patient_and_no_path(packed):
    files = dict(contents(packed / "unet.zip"))
    for name in (
        "configs/train.json",
        "models/model.pt",
        "models/model.onnx",
        "docs/manifest.yaml",
        "LICENSE",
    ):
        assert f"unet/{name}" in files
    assert "lungseg_monai/bundles/resunetpp/configs/train.json" in files
    dice = json.loads(files["unet/docs/scores.json"])["rows"][0]["metrics"]["dice"]["mean"]
    assert f"{dice:.4f}" in files["unet/docs/README.md"].decode()
    secrets = ["doe_jane", str(packed.parent), f"{BUNDLES_DIR.parent}/", f"{sys.prefix}/"]
    assert [(name, secret) for name in files for secret in secrets if secret.encode() in files[name]] == []


@pytest.mark.filterwarnings("ignore:parsing config_file")
def test_monai_loads_the_packed_network_whole(packed):
    zipfile.ZipFile(packed / "unet.zip").extractall("received")
    network = monai.bundle.load("unet", bundle_dir="received", device="cpu")
    assert network.arguments == {"levels": 2, "width": 4}
    torch.testing.assert_close(
        network.state_dict(), read_weights(packed / "run/model.pt").state, atol=0, rtol=0
    )


def test_paths_typed_into_a_config_stay_at_home(capsys):
    main(["bundle", "copy", "unet"])
    edit_config("train.json", lambda config: config.update(dataset_dir="/home/someone/films"))
    assert main(["bundle", "pack", "unet"]) == 0
    assert not any(b"/home/someone" in content for _, content in contents("unet.zip"))
    edit_config("train.json", lambda config: config.update(extra="$open('/home/someone/list.txt')"))
    assert main(["bundle", "pack", "unet"]) == 1
    assert "local path at 'extra'" in capsys.readouterr().err


def test_weights_of_another_network_are_not_packed(packed, capsys):
    assert main(["bundle", "pack", "segnet", "--run", str(packed / "run")]) == 1
    assert "do not fit segnet" in capsys.readouterr().err


def test_export_refuses_a_step_that_it_cannot_repeat(packed, capsys):
    main(["bundle", "copy", "unet"])
    step = {"_target_": "GaussianSmoothd", "keys": "image", "sigma": 1}
    edit_config("inference.json", lambda config: config["preprocessing"]["transforms"].append(step))
    assert main(["bundle", "export", "unet", "--run", str(packed / "run")]) == 1
    assert "GaussianSmoothd" in capsys.readouterr().err
