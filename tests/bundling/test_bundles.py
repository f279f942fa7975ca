"""The bundles as they are committed."""

import os
import shutil
from importlib.resources import files
from pathlib import Path

import monai
import numpy as np
import pytest
import torch
from PIL import Image

from lungseg_monai import Segmenter
from lungseg_monai.bundling.sync import generated_files
from lungseg_monai.cli import main
from lungseg_monai.datasets import find_datasets
from lungseg_monai.training.weights import fingerprint, read_weights
from tests.bundles import BUNDLES, BUNDLES_DIR, run

SHIPPED = ["fvae_tta", "lungseg", "resunetpp"]


def test_no_generated_file_is_stale():
    stale = [
        str(path) for path, text in generated_files(BUNDLES_DIR).items() if path.read_text("utf-8") != text
    ]
    assert stale == [], "run `lungseg bundle sync`"


@pytest.mark.parametrize("bundle", BUNDLES)
def test_every_bundle_passes_the_verifier(bundle, capsys):
    assert main(["bundle", "verify", bundle]) == 0
    assert "passed check_properties, verify_net_in_out, ckpt_export, ONNX export" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:parsing config_file")
@pytest.mark.parametrize("workflow_type", ["train", "inference"])
@pytest.mark.parametrize("bundle", SHIPPED)
def test_monai_loads_the_shipped_weights_whole(bundle, workflow_type):
    network = monai.bundle.load(bundle, bundle_dir=BUNDLES_DIR, workflow_type=workflow_type, device="cpu")
    weights = read_weights(BUNDLES_DIR / bundle / "models" / "model.pt")
    assert not network.training
    torch.testing.assert_close(network.state_dict(), weights.state, atol=0, rtol=0)
    assert bundle == "lungseg" or weights.record.trained_on == ["montgomery", "shenzhen"]
    assert "openist" not in weights.record.trained_on
    assert list(Path().iterdir()) == []


@pytest.mark.skipif("LUNGSEG_TEST_DATA" not in os.environ, reason="LUNGSEG_TEST_DATA names no real films")
def test_the_shipped_weights_saw_no_patient_of_a_test():
    records = [read_weights(BUNDLES_DIR / bundle / "models" / "model.pt").record for bundle in SHIPPED]
    seen = {mark for record in records for mark in record.fingerprints}
    for dataset in find_datasets(Path(os.environ["LUNGSEG_TEST_DATA"])).values():
        trained = {case.patient for case in dataset.cases if fingerprint(case.image) in seen}
        tests = [case for case in dataset.split("test") if case.group != (dataset.trainable_group or None)]
        assert not trained & {case.patient for case in tests}, dataset.name
        assert trained or not dataset.split("train"), dataset.name


def test_all_weights_together_stay_small():
    assert 0 < sum(path.stat().st_size for path in BUNDLES_DIR.glob("*/models/*")) < 40e6
    assert sum(path.stat().st_size for path in BUNDLES_DIR.glob("lungseg/models/*")) < 10e6


def test_copying_never_overwrites(capsys):
    assert main(["bundle", "copy", "unet"]) == 0
    Path("bundles/unet/configs/train.json").write_text("mine")
    assert main(["bundle", "copy", "unet"]) == 1
    assert main(["bundle", "copy"]) == 0
    assert sorted(path.name for path in Path("bundles").iterdir()) == BUNDLES
    assert Path("bundles/unet/configs/train.json").read_text() == "mine"
    assert main(["bundle", "copy", "unte"]) == 2
    assert "Did you mean 'unet'?" in capsys.readouterr().err


def test_one_recipe_makes_an_eleventh_bundle():
    shutil.copytree(
        BUNDLES_DIR / "definitions", "bundles/definitions", ignore=shutil.ignore_patterns("recipes")
    )
    Path("bundles/definitions/recipes").mkdir()
    Path("bundles/definitions/recipes/deep.yaml").write_text(
        "title: Deep\nsource: none\npaper: cao_zhao\nwidths: {paper: 16, cpu: 4}\nchoices: []\n"
        "network: {architecture: lungseg_monai.networks.UNet, levels: 5}\n"
    )
    assert main(["bundle", "sync"]) == 0
    config = monai.bundle.ConfigParser(
        monai.bundle.ConfigParser.load_config_file("bundles/deep/configs/train.json")
    )
    assert len(config.get_parsed_content("network_def").encoder) == 5
    assert "| `cpu` | 4 |" in Path("bundles/deep/docs/README.md").read_text("utf-8")


@pytest.mark.parametrize("bundle", SHIPPED)
def test_the_bundle_and_its_export_give_the_same_mask(bundle):
    """On a film that is MONOCHROME1, not square and not symmetric."""
    film = files("data_store") / "data" / "RG1_UNCR.dcm"
    run("inference", bundle, dataset_dir=film, output_dir="masks")
    path = Path("masks", "lungs" * (bundle == "lungseg"), "RG1_UNCR.dcm.png")
    by_bundle, by_export = np.array(Image.open(path)), Segmenter(bundle)(film).lungs
    assert by_bundle.shape == by_export.shape == (1955, 1841)
    assert all((by_bundle == side).mean() > 0.08 for side in (1, 2))
    assert (by_bundle != by_export).mean() < 1e-5
