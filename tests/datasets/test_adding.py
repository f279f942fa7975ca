import json
import shlex
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest

from lungseg_monai.datasets import find_datasets, load_manifest, read_reference, require_sound
from lungseg_monai.errors import LungsegError
from tests.datasets.files import HEART, LUNGS, SIDES, film_pixels, save, save_dicom, save_film, save_pairs

WARD = Path("ward")


def table(dataset, *fields):
    return [tuple(getattr(case, field) for field in fields) for case in dataset.cases]


def test_a_folder_becomes_a_set_that_moves_with_its_data(data, tmp_path):
    save_pairs(tmp_path / "my project" / "ward", ["007", "no", "=1+1", "é, ü"])
    status, printed = data("add", "my project/ward", "--dataset_dir", "my project/data")
    manifest = tmp_path / "my project" / "data" / "ward.yaml"
    assert status == 0
    assert shlex.split(printed.splitlines()[-1]) == [
        *("python", "-m", "monai.bundle", "run", "training"),
        *("--config_file", "bundles/fvae_tta/configs/train.json", "--manifest", str(manifest)),
    ]
    (tmp_path / "my project").rename("moved")
    dataset = find_datasets(Path("moved/data"))["ward"]
    assert [case.id for case in dataset.cases] == ["007", "=1+1", "no", "é, ü"]
    assert dataset.split("train") and dataset.split("validation")
    assert np.array_equal(read_reference(dataset.cases[0]).lungs, LUNGS)
    assert data("check", "moved/data/ward.yaml")[0] == data("check", "moved/data")[0] == 0


def test_the_printed_command_suits_the_folder(data):
    save_pairs(WARD, "abcd")
    assert data("add", WARD)[1].splitlines()[-2] == "  lungseg bundle copy"
    for file in (Path("configs/train.json"), Path("models/model.pt")):
        file.parent.mkdir()
        file.touch()
    printed = data("add", WARD, "--overwrite")[1]
    assert " configs/train.json " in printed and "--weights shipped" in printed and "copy" not in printed


def test_several_labels_are_refused_without_a_meaning(data):
    save_pairs(WARD, "ab", np.uint8([0, 2, 1, 3])[SIDES + 3 * HEART])
    status, printed = data("add", WARD)
    assert status == 1 and "--labels" in printed and not Path("data/ward.yaml").exists()
    for option in (["--labels", "left=1,right=2,heart=3"], ["--manifest", "jsrt"], ["--manifest", "ward"]):
        assert data("add", WARD, "--overwrite", *option)[0] == 0
        reference = read_reference(load_manifest("ward").cases[0])
        assert np.array_equal(reference.sides, SIDES) and np.array_equal(reference.heart, HEART)


def test_files_named_for_the_side_of_the_picture(data):
    for name in "ab":
        save_film(WARD / "films" / f"{name}.png")
        save(WARD / "leftMask" / f"{name}.png", SIDES == 1)
        save(WARD / "rightMask" / f"{name}.png", SIDES == 2)
    status, printed = data("add", WARD)
    assert status == 1 and "--swap-sides" in printed
    folders = [WARD / name for name in ("films", "leftMask", "rightMask")]
    assert data("add", *folders, "--swap-sides", "--name", "ward", "--overwrite")[0] == 0
    assert np.array_equal(read_reference(load_manifest("ward").cases[0]).sides, SIDES)


def test_problems_stop_training_until_they_are_left_out(data):
    save_pairs(WARD, "abcde")
    (WARD / "masks/c.png").unlink()
    save(WARD / "masks/d.png", LUNGS & False)
    save(WARD / "masks/e.png", LUNGS[1:])
    for status, printed in (data("add", WARD), data("check", "ward")):
        assert status == 1 and "3 problems" in printed and "monai.bundle" not in printed
        assert all(word in printed for word in ("missing pair", "c.png", "empty mask", "size mismatch"))
    with pytest.raises(LungsegError, match="3 problems"):
        require_sound([load_manifest("ward")])
    assert data("add", WARD, "--skip-bad", "--overwrite")[0] == data("check")[0] == 0
    assert table(load_manifest("ward"), "id") == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("name", "options"), [("{}_{}", ["--patient-pattern", r"^(\d+)_"]), ("patient{}/view{}", [])]
)
def test_patients_by_name(data, name, options):
    save_pairs(WARD, [name.format(patient, view) for patient in range(5) for view in range(3)])
    assert data("add", WARD, *options)[0] == 0
    assert len(set(table(load_manifest("ward"), "patient", "split"))) == 5


def test_dicom_gives_patients_and_spacing_and_keeps_its_ids(data):
    for name, patient in (("1.2.1", "MRN-1"), ("1.2.2", "MRN-1"), ("1.2.3", "MRN-2")):
        save_dicom(WARD / "dicom" / name, PatientID=patient, PixelSpacing=[0.2, 0.3])
        save(WARD / "masks" / f"{name}.png", LUNGS[::2, ::2])
    status, printed = data("add", WARD, "--resized-masks")
    assert status == 0 and "mrn" not in (printed + Path("data/ward.yaml").read_text()).lower()
    first, second, third = load_manifest("ward").cases
    assert first.patient == second.patient != third.patient and first.split == second.split != third.split
    assert read_reference(first).spacing == pytest.approx((0.4, 0.6))


def test_folders_named_for_splits(data):
    for folder, names in (("Train", "ab"), ("val", "c"), ("test", "d")):
        save_pairs(WARD / folder, names)
    assert data("add", WARD)[0] == 0
    assert [case.split for case in load_manifest("ward").cases] == ["train", "train", "test", "validation"]


@pytest.mark.parametrize("source", ["ward/cases.csv", "ward"])
@pytest.mark.parametrize(
    "columns",
    [
        ("image;mask", r"images\{0}.png;masks/{0}.png"),
        ("File;Mask", "{0}.png;{0}.png"),
        ("image;label", "{0};1"),
    ],
)
def test_a_table(data, source, columns):
    save_pairs(WARD, "abc")
    rows = [
        f"{columns[1].format(n)};{rest}" for n, rest in zip("abc", ["P1;Train", "p1;", "P2;val"], strict=True)
    ]
    (WARD / "cases.csv").write_text("\n".join([f"{columns[0]};Patient ID;Split", *rows]))
    assert data("add", source, "--meaning", "whole-lungs")[0] == 0
    dataset = load_manifest("ward")
    assert dataset.meaning == "whole_lungs"
    assert dataset.cases[0].masks == {"mask": (WARD / "masks/a.png").resolve()}
    assert table(dataset, "id", "patient", "split") == [
        ("a", "p1", "train"),
        ("b", "p1", "train"),
        ("c", "p2", "validation"),
    ]


def test_a_table_that_puts_a_patient_in_two_splits(data):
    save_pairs(WARD, "ab")
    (WARD / "cases.csv").write_text("image,patient,split\na.png,1,train\nb.png,1,val\n")
    status, printed = data("add", WARD / "cases.csv")
    assert status == 1 and "patient in two splits" in printed


def test_alike_names_get_their_own_ids(data):
    for name in ("x.png", "x.jpg"):
        save_film(WARD / name)
    save(WARD / "m.png", LUNGS)
    (WARD / "cases.csv").write_text("image,mask\nx.png,m.png\nx.jpg,m.png\nx.png,m.png\n")
    assert data("add", WARD / "cases.csv")[0] == 0
    assert [case.id for case in load_manifest("ward").cases] == ["x.jpg", "x.png", "x.png-2"]


@pytest.mark.parametrize("source", ["ward/dataset.json", "ward"])
def test_decathlon(data, source):
    WARD.mkdir()
    for name in "abc":
        for file, pixels in ((f"{name}.nii.gz", film_pixels(name)), (f"{name}_seg.nii.gz", SIDES)):
            nibabel.save(nibabel.Nifti1Image(pixels.T, np.diag([-0.5, -0.25, 1, 1])), WARD / file)
    a, b, c = ({"image": f"./{name}.nii.gz", "label": f"./{name}_seg.nii.gz"} for name in "abc")
    labels = {"0": "background", "1": "Right Lung", "2": "left_lung"}
    document = {"labels": labels, "training": [a, b], "validation": [c], "test": ["./withheld.nii.gz"]}
    (WARD / "dataset.json").write_text(json.dumps(document))
    assert data("add", source)[0] == 0
    dataset = load_manifest("ward")
    assert table(dataset, "id", "split") == [("a", "train"), ("b", "train"), ("c", "validation")]
    reference = read_reference(dataset.cases[0])
    assert np.bincount(reference.sides.ravel()).tolist() == np.bincount(SIDES.ravel()).tolist()
    assert sorted(reference.spacing) == [0.25, 0.5]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_unpacked_beside_its_manifest(data, kind):
    save_pairs(WARD, "ab", SIDES)
    archive = shutil.make_archive("ward", kind, ".", "ward")
    shutil.rmtree(WARD)
    assert data("add", archive)[0] == 1
    assert data("add", archive, "--labels", "right=1,left=2")[0] == 0
    assert load_manifest("ward").cases[0].image == Path("data/ward/ward/images/a.png").resolve()


def test_openist_stays_for_measuring_under_any_name(data):
    save_pairs(WARD, ["1-10-500-500-100", "2-11-500-500-100"])
    assert data("add", WARD)[0] == 0
    assert not load_manifest("ward").trainable and len(load_manifest("ward").split("test")) == 2


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["nowhere"], 2, "does not exist"),
        (["ward/images"], 1, "found no mask"),
        (["ward/images/a.png"], 2, "not a folder"),
        (["ward", "--name", "jsrt"], 2, "public set"),
        (["ward", "--name", "../x"], 1, "letters"),
        (["ward", "--patient-pattern", "("], 2, "regular expression"),
        (["ward", "--patient-pattern", r"\d"], 1, "finds nothing in a.png"),
        (["ward", "-o", "ward/images/a.png", "--overwrite"], 2, "not a manifest"),
        (["ward", "--name", "taken"], 2, "--overwrite"),
    ],
)
def test_errors_name_the_cause(data, arguments, status, cause):
    data("add", save_pairs(WARD, "ab"), "--name", "taken")
    result = data("add", *arguments)
    assert result[0] == status and cause in result[1]


def test_checking_a_folder_without_sets(data):
    save_film(Path("data/CXR_png/CHNCXR_0001_0.png"))
    status, printed = data("check")
    assert status == 1 and "shenzhen: not usable" in printed and "Kaggle" in printed
