import pytest

from lungseg_monai.datasets.pairing import name_files, pair_files
from lungseg_monai.errors import LungsegError


def pair(folder, names, *mask_folders):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    entries, unpaired = pair_files(name_files(folder, [folder / name for name in mask_folders]))

    def short(path):
        return path.relative_to(folder).as_posix()

    pairs = {short(e.image): {role: short(path) for role, path in e.masks.items()} for e in entries}
    return pairs, list(map(short, unpaired))


@pytest.mark.parametrize(
    ("film", "mask"),
    [
        ("images/a.jpg", "masks/a.png"),
        ("CXR_png/A.PNG", "Ground Truth/a_mask.png"),
        ("a.dcm", "a_lung_mask.png"),
        ("a.dcm", "a.dcm_seg.nii.gz"),
        ("image001.png", "mask001.png"),
        ("p1/image.png", "p1/mask.png"),
        ("train_images/p1/a.png", "train_labels/p1/a.png"),
        ("imagesTr/lung_01_0000.nii.gz", "labelsTr/lung_01.nii.gz"),
        ("images/cxr_1.png", "masks/cxr_1.png"),
        ("images/lung_1.png", "lungs/lung_1.png"),
        ("Lung Segmentation/a.png", "Lung Segmentation/masks/a.png"),
        ("images/effusion-left.png", "masks/effusion-left.png"),
        ("images/1.2.3.4.dcm", "masks/1.2.3.4.png"),
        ("images/e\u0301.png", "masks/\u00e9.png"),
    ],
)
def test_a_film_and_its_mask(tmp_path, film, mask):
    assert pair(tmp_path, [film, mask, "notes.txt", ".hidden.png"]) == ({film: {"mask": mask}}, [])


@pytest.mark.parametrize(
    "pattern",
    ["masks/a_{}.png", "masks/{} lung/a.gif", "ManualMask/{}Mask/a.png", "{}/a.png", "masks/a/{}.png"],
)
def test_a_file_for_each_side(tmp_path, pattern):
    masks = {role: pattern.format(role) for role in ("right", "left", "heart")}
    assert pair(tmp_path, ["images/a.png", *masks.values()]) == ({"images/a.png": masks}, [])


def test_the_same_name_in_two_folders(tmp_path):
    names = [f"{kind}/{patient}/view.png" for kind in ("images", "masks") for patient in "ab"]
    assert pair(tmp_path, names)[0] == {names[0]: {"mask": names[2]}, names[1]: {"mask": names[3]}}


def test_folders_of_any_name_can_be_given(tmp_path):
    pairs, _ = pair(tmp_path, ["Bilder/a.png", "Umrisse/a.png"], "Umrisse")
    assert pairs == {"Bilder/a.png": {"mask": "Umrisse/a.png"}}


def test_what_is_left_over(tmp_path):
    names = ["images/a.png", "images/b.png", "masks/b_left.png", "masks/c.png"]
    assert pair(tmp_path, names) == ({}, names)


@pytest.mark.parametrize(
    "names",
    [["images/a.png", "masks/a.png", "labels/a.png"], ["images/a.png", "images/a.dcm", "masks/a.png"]],
)
def test_no_guess_between_two(tmp_path, names):
    with pytest.raises(LungsegError, match="both fit"):
        pair(tmp_path, names)
