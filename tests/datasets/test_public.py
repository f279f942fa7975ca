import os
import pickle
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest

from lungseg_monai.datasets import check_dataset, find_datasets, load_manifest, read_reference, require_sound
from lungseg_monai.datasets.public import public_sets
from lungseg_monai.errors import LungsegError
from lungseg_monai.resources import MANIFESTS_DIR
from tests.datasets.files import HEART, LUNGS, SIDES, save, save_film, save_pairs

MONTGOMERY = ["MCUCXR_0001_0", "MCUCXR_0002_0"]
SHENZHEN = ["CHNCXR_0001_0", "CHNCXR_0002_0"]
WITHOUT_MASK = "CHNCXR_0025_0"
SPLIT_SIZES = {
    "montgomery": {"train": 124, "validation": 14},
    "shenzhen": {"train": 509, "validation": 57},
    "jsrt": {"test": 247},
    "covid_v7": {"train": 225, "validation": 35, "test": 87},
    "covid_radiologist": {"test": 36},
    "paediatric_v7": {"train": 73, "validation": 11, "test": 28},
}


def rows(*names):
    return [row for name in names for row in public_sets()[name].splits.values()]


def ids(dataset):
    return [case.id for case in dataset.cases]


@pytest.mark.parametrize("name", SPLIT_SIZES)
def test_split_sizes(name):
    assert Counter(row["split"] for row in rows(name)) == SPLIT_SIZES[name]


@pytest.mark.parametrize("names", [["montgomery"], ["paediatric_v7"], ["covid_v7", "covid_radiologist"]])
def test_no_patient_is_in_two_splits(names):
    splits = defaultdict(set)
    for row in rows(*names):
        splits[row["patient"]].add(row["split"])
    assert {len(found) for found in splits.values()} == {1}


def test_repeated_patients_and_folds():
    patients = {row["id"][7:11]: row["patient"] for row in rows("montgomery")}
    assert patients["0113"] == patients["0117"] and patients["0162"] == patients["0166"] == patients["0170"]
    assert all((row["group"] == "odd") == int(row["id"][-1]) % 2 for row in rows("jsrt"))


def test_montgomerys_left_mask_is_the_right_lung(tmp_path):
    root = tmp_path / "NLM-MontgomeryCXRSet" / "MontgomerySet"
    for name in MONTGOMERY:
        save_film(root / "CXR_png" / f"{name}.png")
        save(root / "ManualMask" / "leftMask" / f"{name}.png", SIDES == 1)
    save(root / "ManualMask" / "rightMask" / f"{MONTGOMERY[0]}.png", SIDES == 2)
    for folder in (tmp_path, root):
        dataset = find_datasets(folder)["montgomery"]
        assert ids(dataset) == MONTGOMERY[:1] and dataset.root == root
    assert np.array_equal(read_reference(pickle.loads(pickle.dumps(dataset.cases[0]))).sides, SIDES)
    with pytest.raises(LungsegError, match=f"missing pair.*{MONTGOMERY[1]}"):
        require_sound([dataset])


@pytest.mark.parametrize(
    ("shape", "spacing"), [((1223, 1005), (0.35, 0.35)), ((1005, 1223), (0.35, 0.35)), ((512, 512), None)]
)
def test_montgomerys_spacing_is_known_unless_stretched(tmp_path, shape, spacing):
    save_pairs(tmp_path, MONTGOMERY[:1], np.ones(shape, bool))
    assert read_reference(load_manifest("montgomery", tmp_path).cases[0]).spacing == pytest.approx(spacing)


def test_shenzhen_as_published(tmp_path):
    for name in (*SHENZHEN, WITHOUT_MASK):
        save_film(tmp_path / "ChinaSet_AllFiles" / "CXR_png" / f"{name}.png")
        save(tmp_path / "Annotations" / "masks" / f"{name}_Cavity_1.png", HEART)
    assert find_datasets(tmp_path) == {}
    for name in SHENZHEN:
        save(tmp_path / "download" / "mask" / "mask" / f"{name}_mask.png", LUNGS)
    dataset = find_datasets(tmp_path)["shenzhen"]
    assert ids(dataset) == SHENZHEN and check_dataset(dataset) == []


def test_kaggles_archive_holds_each_set_twice(tmp_path):
    for root in (tmp_path / "Lung Segmentation", tmp_path / "data" / "Lung Segmentation"):
        for name in MONTGOMERY + SHENZHEN:
            save_film(root / "CXR_png" / f"{name}.png")
            save(root / "masks" / f"{name}{'_mask' * (name in SHENZHEN)}.png", LUNGS)
        save_film(root / "CXR_png" / f"{WITHOUT_MASK}.png")
        save_film(root / "test" / f"{WITHOUT_MASK}.png")
    found = find_datasets(tmp_path)
    assert {name: ids(dataset) for name, dataset in found.items()} == {
        "montgomery": MONTGOMERY,
        "shenzhen": SHENZHEN,
    }
    assert {dataset.root for dataset in found.values()} == {tmp_path / "Lung Segmentation"}
    require_sound(found.values())


def test_the_fullest_copy_is_used(tmp_path):
    save_pairs(tmp_path / "a_sample", MONTGOMERY[:1])
    save_pairs(tmp_path / "deep" / "whole", MONTGOMERY)
    save_film(tmp_path / "out" / "lungs" / "images" / f"{MONTGOMERY[0]}.png")
    assert find_datasets(tmp_path)["montgomery"].root == tmp_path / "deep" / "whole"


@pytest.mark.parametrize("masks", ["folds", "zenodo"])
def test_jsrt_as_published(tmp_path, masks):
    parts = {"right lung": SIDES == 1, "left lung": SIDES == 2, "heart": HEART}
    parts = {part: np.kron(mask[:, 4:36], np.ones((32, 32), bool)) for part, mask in parts.items()}
    lungs = parts["right lung"] | parts["left lung"]
    (tmp_path / "All247images").mkdir()
    for fold, name in enumerate(["JPCLN001", "JPCNN002"], 1):
        (np.arange(2048**2) % 2048).astype(">u2").tofile(tmp_path / "All247images" / f"{name}.IMG")
        for part, mask in parts.items() if masks == "folds" else ():
            save(tmp_path / "scratch" / f"fold{fold}" / "masks" / part / f"{name}.gif", mask)
        save(tmp_path / "masks" / f"{name}.tif", lungs.astype(np.uint8))
    dataset = find_datasets(tmp_path)["jsrt"]
    assert [(case.split, case.group) for case in dataset.cases] == [("test", "odd"), ("test", "even")]
    assert check_dataset(dataset) == []
    reference = read_reference(dataset.cases[1])
    assert np.array_equal(reference.lungs, lungs) and reference.spacing == pytest.approx((0.35, 0.35))
    if masks == "folds":
        assert np.array_equal(reference.sides == 1, parts["right lung"])
        assert np.array_equal(reference.heart, parts["heart"])


def test_copies_of_jsrt(tmp_path):
    save_pairs(tmp_path, ["JPCLN001"], np.uint8([0, 2, 1, 3])[SIDES + 3 * HEART])
    save_pairs(tmp_path, ["JPCLN002"], LUNGS)
    labelled, white = map(read_reference, load_manifest("jsrt", tmp_path).cases)
    assert np.array_equal(labelled.sides, SIDES) and np.array_equal(labelled.heart, HEART)
    assert np.array_equal(white.lungs, LUNGS) and white.sides is None and white.heart is None


def test_nih100_without_its_synthetic_films(tmp_path):
    for folder, name in (("NIH", "NIH_0001"), ("Augmentation", "NIH_0002"), ("Augmentation", "NIH_0003")):
        save_film(tmp_path / folder / "images" / f"{name}.png")
        save(tmp_path / folder / "masks" / f"{name}_mask.png", LUNGS)
    assert [case.id for case in find_datasets(tmp_path)["nih100"].split("test")] == ["NIH_0001"]


def test_openist_as_published(tmp_path):
    for name in ("1-10-500-500-100", "2-11-500-500-100"):
        save_film(tmp_path / "Chest_x-ray" / f"{name}.jpg")
    save(tmp_path / "Chest_x-ray" / "1-10-500-500-100@.png", LUNGS)
    dataset = find_datasets(tmp_path)["openist"]
    assert ids(dataset) == ["1-10-500-500-100"] and not dataset.trainable and not dataset.unpaired


def test_other_masks_of_the_covid_films_are_not_taken_for_v7s(tmp_path):
    save_pairs(tmp_path / "mine", ["00870a9c"])
    assert find_datasets(tmp_path) == {}
    save_pairs(tmp_path / "covid_v7", ["00870a9c"])
    assert load_manifest(MANIFESTS_DIR / "covid_v7.yaml", tmp_path / "covid_v7").meaning == "whole_lungs"


def test_absent_and_mistyped_sets(tmp_path):
    assert find_datasets(tmp_path / "nowhere") == {}
    with pytest.raises(LungsegError, match="lungseg data fetch montgomery"):
        load_manifest("montgomery", tmp_path)
    with pytest.raises(LungsegError, match="Did you mean 'shenzhen'"):
        load_manifest("shenzen", tmp_path)


@pytest.mark.skipif("LUNGSEG_TEST_DATA" not in os.environ, reason="LUNGSEG_TEST_DATA names no real films")
def test_the_real_sets_are_whole_and_sound():
    found = find_datasets(Path(os.environ["LUNGSEG_TEST_DATA"]))
    assert found
    for name in found.keys() & SPLIT_SIZES.keys():
        assert Counter(case.split for case in found[name].cases) == SPLIT_SIZES[name]
    require_sound(found.values())
