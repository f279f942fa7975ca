import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from lungseg_monai.cli import main
from lungseg_monai.datasets import read_reference, write_phantoms
from lungseg_monai.datasets.manifest import write_manifest
from lungseg_monai.evaluation import OVERLAP_KEYS, SEEN_IN_TRAINING, score_film, write_report
from lungseg_monai.evaluation.comparison import document, sheet
from lungseg_monai.io import write_mask_png
from lungseg_monai.io.spreadsheet import read_csv, write_csv

MASK = np.ones((2, 2), bool)
NOISE = np.random.default_rng(0).normal(0, 0.001, (3, 8))
DICE = {
    "unet": np.linspace(0.88, 0.92, 8) + NOISE[0],
    "unet_fvae": np.linspace(0.89, 0.93, 8) + NOISE[1],
    "fvae_tta": np.linspace(0.94, 0.98, 8) + NOISE[2],
}


def make_run(folder, bundle, dice=(0.9, 0.8), *, dataset="jsrt", context=None, films=100, **settings):
    """Write a run whose best epoch is the second of three. A film with Dice 1 was seen in training."""
    rows = [
        {"epoch": epoch, "films_seen": epoch * films, "train_loss": 1 / epoch, "val_loss": 2 / epoch}
        | {
            f"{phase}_{key}": value + more
            for key in OVERLAP_KEYS
            for phase, more in (("val", 0), ("train", 0.01))
        }
        | ({"kl_1": 10.0**-epoch, "kl_2": 1 / epoch} if "vae" in bundle else {})
        for epoch, value in enumerate([0.5, 0.95, 0.95], start=1)
    ]
    write_csv(folder / "metrics.csv", list(rows[0]), rows)
    defaults = {"format": 1, "bundle": bundle, "preset": "cpu", "seed": 0, "trained_on": ["montgomery"]}
    (folder / "settings.json").write_text(json.dumps(defaults | settings))
    if dice is not None:
        scores = [
            replace(
                score_film(MASK, MASK, dataset=dataset, split="test", case=f"phantom_{index:04d}"),
                dice=float(value),
                group=SEEN_IN_TRAINING if value == 1 else "",
            )
            for index, value in enumerate(dice)
        ]
        write_report(scores, folder / "evaluation", context or {})


def table(out, name, **wanted):
    rows = read_csv(out / f"{name}.csv")
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = tmp_path_factory.mktemp("compare")
    for bundle, dice in DICE.items():
        for seed, shift in enumerate([-0.01, 0, 0.01]):
            make_run(root / "runs" / bundle / str(seed), bundle, [*dice + shift, 1], seed=seed)
    make_run(root / "runs/segnet", "segnet", [*DICE["fvae_tta"][::-1], 1])
    assert main(["compare", str(root / "runs"), str(root / "runs/segnet"), "-o", str(root / "out")]) == 0
    return root / "out"


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.setattr(document, "plot_all_curves", lambda *_: None)

    def compare(*options):
        assert main(["compare", str(tmp_path / "runs"), "-o", str(tmp_path / "out"), *options]) == 0
        return (tmp_path / "out/report.md").read_text(encoding="utf-8")

    return compare


def test_means_over_seeds_stand_beside_the_papers(out):
    ours, paper = table(out, "ablation_jsrt", network="fvae_tta")
    assert (float(ours["dice"]), float(ours["dice_sd"])) == pytest.approx(
        (DICE["fvae_tta"].mean(), 0.01), abs=1e-6
    )
    assert (ours["runs"], paper["source"], paper["dice"]) == ("3", "paper", "0.9588")
    networks = [row["network"] for row in table(out, "comparison_jsrt", source="ours")]
    assert networks == ["segnet", "unet", "unet_fvae", "fvae_tta"]


def test_paired_tests_are_corrected_and_weighed_against_the_seeds(out):
    rows = table(out, "ablation_tests_jsrt")
    for row in rows:
        expected = stats.ttest_rel(DICE[row["network"]].round(6), DICE[row["against"]].round(6))
        assert float(row["t"]) == pytest.approx(expected.statistic, rel=1e-3)
        assert float(row["seed_spread"]) == pytest.approx(0.01)
    smallest = min(rows, key=lambda row: float(row["p"]))
    assert float(smallest["p_holm"]) / float(smallest["p"]) == pytest.approx(3, rel=1e-4)
    findings = [row["finding"] for row in rows + table(out, "comparison_tests_jsrt")]
    assert findings == [
        "higher, but the seeds overlap",
        *["higher with every seed"] * 2,
        "no clear difference",
    ]


def test_training_tables_are_at_the_first_best_epoch(out):
    ours, paper = table(out, "validation", network="unet")
    assert (ours["loss"], ours["dice"], paper["dice"]) == ("1.0", "0.95", "0.6775")
    assert table(out, "training", network="unet")[0]["sensitivity"] == "0.96"


def test_latents_are_the_last_epochs(out):
    rows = table(out, "latents")
    assert len(rows) == 6
    assert (rows[0]["kl_1"], rows[0]["collapsed"]) == ("0.001", "1 of 2")


def test_the_report_links_every_file_and_holds_no_local_path(out):
    report = (out / "report.md").read_text(encoding="utf-8")
    assert (out / "validation_curves.png").is_file()
    assert all(f"({file.name})" in report for file in out.iterdir() if file.name != "report.md")
    assert "## jsrt: 8 films" in report
    assert "No sheet of jsrt" in report
    assert "differ in" not in report
    assert str(out.parent) not in report


def test_unlike_runs_are_named_and_not_averaged(tmp_path, compare):
    make_run(tmp_path / "runs/a", "unet", [0.9, 0.8, 0.1])
    make_run(tmp_path / "runs/b", "unet", [0.5, 0.7], preset="paper", films=500, trained_on=["shenzhen"])
    make_run(tmp_path / "runs/<b>|*c*", "fcn", None)
    make_run(tmp_path / "runs/d", "fcn", None)
    (tmp_path / "runs/d/metrics.csv").unlink()
    report = compare()
    for note in (
        "differ in preset",
        "differ in training data",
        "differ in films seen",
        "only the 2 in common",
    ):
        assert note in report
    assert r"training tables: \<b\>\|\*c\*." in report
    assert "d has finished no epoch" in report
    dice = {row["network"]: row["dice"] for row in table(tmp_path / "out", "comparison_jsrt", source="ours")}
    assert dice == {"unet (preset cpu)": "0.85", "unet (preset paper)": "0.6"}


def test_the_sheet_shows_the_same_films_under_each_network(tmp_path, compare, monkeypatch):
    phantoms = write_phantoms(tmp_path / "moved", 2, 64)
    write_manifest(phantoms, tmp_path / "moved/phantoms.yaml")
    lungs = [read_reference(case).lungs for case in phantoms.cases]
    for bundle in ("unet", "fcn"):
        make_run(tmp_path / "runs" / bundle, bundle, dataset="phantoms", context={"dataset_dir": "gone"})
    write_mask_png(tmp_path / "runs/unet/evaluation/masks/phantoms/phantom_0001.png", lungs[0])
    assert "No sheet of phantoms" in compare()

    rows = []
    monkeypatch.setattr(sheet, "save_overlays", lambda drawn, _: rows.extend(drawn))
    assert "sheet_phantoms.png" in compare("--dataset_dir", str(tmp_path / "moved"))
    assert [panel.caption for panel in rows[0]] == [
        "phantom_0001\nworst",
        "fcn\nDice 0.8000 no mask file",
        "unet\nDice 0.8000",
    ]
    assert np.array_equal(rows[0][2].reference, lungs[1])
    assert np.array_equal(rows[0][2].predicted, lungs[0])


def test_errors_name_the_cause_and_lose_nothing(tmp_path, capsys):
    arguments = ["compare", str(tmp_path), "-o", str(tmp_path)]
    assert main(arguments) == 2
    assert "holds no run" in capsys.readouterr().err
    make_run(tmp_path / "a", "unet", format=2)
    assert main(arguments) == 1
    assert "Upgrade" in capsys.readouterr().err
    (tmp_path / "report.md").write_text("my thesis")
    assert main(arguments) == 2
    assert (tmp_path / "report.md").read_text() == "my thesis"
