import nibabel
import numpy as np
import pytest
from PIL import Image

from lungseg_monai.cli import main
from lungseg_monai.datasets import write_phantoms
from lungseg_monai.datasets.manifest import write_manifest
from lungseg_monai.evaluation import read_scores, read_summary
from lungseg_monai.io import write_mask_png

# Lungs of 600 and 400 pixels, and a heart of 200.
PARTS = np.zeros((50, 64), np.uint8)
PARTS[10:40, 5:25], PARTS[10:30, 35:55], PARTS[30:40, 35:55] = 1, 2, 3
SIDES = PARTS * (PARTS < 3)
LUNGS = (SIDES > 0) * np.uint8(255)
ONE_LUNG = (SIDES == 1).astype(np.uint8)  # Dice 0.75
JSRT_LABELS = "left=1,right=2,heart=3"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save(tmp_path):
    def save(name, pixels):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(pixels, bytes):
            path.write_bytes(pixels)
        else:
            Image.fromarray(pixels).save(path)

    return save


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(*arguments, status=0):
        assert main(["evaluate", *arguments, "-o", "report"]) == status
        if (tmp_path / "report/summary.json").exists():
            return {score.case: score for score in read_scores(tmp_path / "report")}

    return evaluate


@pytest.fixture
def own_output(tmp_path, save):
    write_mask_png(tmp_path / "out/lungs/a.dcm.png", SIDES)
    write_mask_png(tmp_path / "out/whole-lungs/a.dcm.png", np.minimum(PARTS, 2))
    write_mask_png(tmp_path / "out/heart/a.dcm.png", PARTS == 3)
    save("out/lungs/a.dcm.nii.gz", b"the same mask in another format")
    save("out/results.csv", b"input,status\n")


def test_every_reference_gets_a_row_and_failures_count(save, evaluate, tmp_path, capsys):
    for name in ("=good", "empty", "missing", "broken"):
        save(f"ref/{name}_mask.png", LUNGS)
    save("ref/notes.txt", b"not a mask")
    save("pred/=GOOD.dcm.png", ONE_LUNG)
    save("pred/empty.png", LUNGS * 0)
    save("pred/broken.png", b"\x89PNG\r\n\x1a\n cut")
    save("pred/extra.png", LUNGS)
    scores = evaluate("pred", "ref", "--workers", "2", status=1)
    assert {case: (score.status, score.dice) for case, score in scores.items()} == {
        "=good_mask.png": ("ok", 0.75),
        "empty_mask.png": ("empty", 0),
        "missing_mask.png": ("missing", 0),
        "broken_mask.png": ("unreadable", 0),
    }
    (row,) = read_summary(tmp_path / "report")["rows"]
    assert (row["failures"], row["metrics"]["dice"]["mean"]) == (3, 0.1875)
    assert "not scored: 1, such as extra.png" in capsys.readouterr().out


def test_two_files_pair_whatever_their_names_and_spacing_is_rows_first(save, evaluate):
    line = np.zeros((20, 20), np.uint8)
    line[5] = 255
    save("truth.png", line)
    save("mine.png", np.roll(line, 3, axis=0))
    score = evaluate("mine.png", "truth.png", "--spacing", "0.5,2")["truth.png"]
    assert (score.hd95_px, score.hd95_mm) == (3, 1.5)


def test_a_nifti_reference_gives_its_spacing(tmp_path, evaluate):
    for name, mask in (("ref", LUNGS), ("pred", ONE_LUNG)):
        image = nibabel.Nifti1Image(mask.T, np.diag([-0.5, -0.5, 1, 1]))
        image.header.set_xyzt_units("mm")
        nibabel.save(image, tmp_path / f"{name}.nii.gz")
    score = evaluate("pred.nii.gz", "ref.nii.gz")["ref.nii.gz"]
    assert (score.dice, score.hd95_mm) == pytest.approx((0.75, score.hd95_px / 2))


def test_scores_are_at_the_references_size(save, evaluate, capsys):
    save("ref/a.png", np.kron(LUNGS, np.ones((4, 4), np.uint8)))
    save("pred/a.png", LUNGS)
    assert 0.998 < evaluate("pred", "ref")["a.png"].dice < 1  # only the corners are rounded
    assert "50×64 to 200×256" in capsys.readouterr().out


def test_several_labels_need_a_meaning(save, evaluate, capsys):
    save("ref/a.png", PARTS)
    save("pred/a.png", ONE_LUNG * np.uint8(255))
    assert evaluate("pred", "ref", status=2) is None
    assert "--labels" in capsys.readouterr().err
    assert evaluate("pred", "ref", "--labels", JSRT_LABELS)["a.png"].dice == 0.75
    assert evaluate("ref", "ref", "--labels", JSRT_LABELS)["a.png"].dice == 1
    assert evaluate("pred", "ref", "--manifest", "jsrt")["a.png"].dice == 0.75


def test_predictions_may_have_their_own_labels(save, evaluate, capsys):
    save("ref/a.png", LUNGS)
    save("pred/a.png", np.array([0, 2, 2, 1], np.uint8)[PARTS])
    assert evaluate("pred", "ref", status=2) is None
    assert "--predicted-labels" in capsys.readouterr().err
    assert evaluate("pred", "ref", "--predicted-labels", "lungs=2,heart=1")["a.png"].dice == 1


def test_a_binary_prediction_is_lungs_whatever_its_value_means_in_the_references(save, evaluate):
    save("ref/a.png", np.array([0, 2, 2, 1], np.uint8)[PARTS])
    save("pred/a.png", ONE_LUNG)
    assert evaluate("pred", "ref", "--labels", "lungs=2,heart=1")["a.png"].dice == 0.75


@pytest.mark.parametrize("predicted", ["out", "out/lungs", "out/lungs/a.dcm.png"])
def test_own_output_needs_no_option(save, evaluate, own_output, predicted):
    save("ref/a.png", LUNGS)
    assert evaluate(predicted, "ref")["a.png"].dice == 1


def test_lungs_are_never_scored_against_whole_lungs(save, evaluate, own_output, capsys):
    save("ref/a.png", (PARTS > 0) * np.uint8(255))
    for arguments in (
        ["out/lungs", "ref", "--meaning", "whole-lungs"],
        ["out/lungs", "ref", "--manifest", "covid_v7"],
        ["out/whole-lungs", "ref", "--manifest", "montgomery"],
        ["out/whole-lungs", "out/lungs"],
        ["out/heart", "ref"],
    ):
        assert evaluate(*arguments, status=2) is None
        assert "heart" in capsys.readouterr().err
    assert evaluate("out", "ref", "--meaning", "whole-lungs")["a.png"].dice == 1
    assert evaluate("out/whole-lungs", "ref")["a.png"].dice == 1
    assert "references are taken for whole lungs" in capsys.readouterr().out


def test_public_whole_lung_masks_are_known_by_their_names(save, evaluate, own_output, capsys):
    save("ref/NORMAL2-IM-0315-0001.png", LUNGS)
    save("out/lungs/NORMAL2-IM-0315-0001.jpeg.png", SIDES)
    assert evaluate("out/lungs", "ref", status=2) is None
    assert "references are whole lungs" in capsys.readouterr().err


@pytest.mark.parametrize("reference", ["data", "data/jsrt/masks"])
def test_a_public_set_gives_labels_groups_and_spacing(save, evaluate, reference):
    square = np.pad(PARTS, ((0, 14), (0, 0)))
    for name in ("JPCLN001", "JPCLN002"):
        save(f"data/jsrt/images/{name}.png", square)
        save(f"data/jsrt/masks/{name}.png", square)
    save("pred/JPCLN001.png.png", square == 1)
    odd, even = evaluate("pred", reference, "--manifest", "jsrt").values()
    assert (odd.group, odd.dice, even.group, even.status) == ("odd", 0.75, "even", "missing")
    assert odd.hd95_mm == pytest.approx(odd.hd95_px * 358.4 / 64)


def test_a_users_manifest_and_one_split(tmp_path, evaluate):
    write_manifest(write_phantoms(tmp_path / "data", 3, 64), tmp_path / "mine.yaml")
    for reference in (["mine.yaml"], ["data", "--manifest", "mine.yaml"]):
        scores = evaluate("data/masks", *reference, "--split", "validation")
        assert {case: score.dice for case, score in scores.items()} == {"phantom_0001": 1}


def test_a_bad_reference_does_not_stop_the_rest(save, evaluate):
    for name, reference in (("a", LUNGS), ("b", LUNGS * 0), ("c", b"")):
        save(f"ref/{name}.png", reference)
        save(f"pred/{name}.png", LUNGS)
    scores = evaluate("pred", "ref", status=1).values()
    assert [(score.status, score.dice) for score in scores] == [("ok", 1), *[("bad reference", None)] * 2]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["nowhere", "ref"], 2, "nowhere does not exist"),
        (["text", "ref"], 2, "holds no masks"),
        (["other", "ref"], 1, "b.png and a.png"),
        (["ref", "ref", "--manifest", "jrst"], 1, "Did you mean 'jsrt'"),
        (["ref", "ref", "--split", "test"], 2, "No reference is in the split"),
    ],
)
def test_errors_name_the_cause(save, evaluate, capsys, arguments, status, message):
    save("ref/a.png", LUNGS)
    save("other/b.png", LUNGS)
    save("text/a.txt", b"")
    assert evaluate(*arguments, status=status) is None
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--spacing=0", "--spacing=0,175", "--spacing=nan", "--workers=0"])
def test_impossible_numbers_are_wrong_usage(option):
    with pytest.raises(SystemExit, match="2"):
        main(["evaluate", "a", "b", "-o", "report", option])
