import pytest

from lungseg_monai.datasets import default_dataset_dir, find_datasets, load_manifest
from lungseg_monai.errors import LungsegError

MANIFEST = """\
lungseg_manifest: 1
name: ward
meaning: lungs
cases:
- {id: a, patient: 007, split: Val, image: films/a.png, mask: masks/a.png}
- {id: b, patient: NO, split: train, image: b.png, right: r.png, left: l.png}
"""


def test_a_typed_manifest(tmp_path):
    (tmp_path / "ward.yaml").write_text(MANIFEST)
    (tmp_path / "other.yaml").write_text("not: [ours")
    first, second = find_datasets(tmp_path)["ward"].cases
    assert (first.patient, first.split, first.image) == ("007", "validation", tmp_path / "films/a.png")
    assert (second.patient, second.masks) == ("NO", {"right": tmp_path / "r.png", "left": tmp_path / "l.png"})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("manifest: 1", "manifest: 2", "version 2.*Upgrade"),
        ("lungseg_manifest: 1", "", "not a manifest"),
        ("cases:", "cases: [", "not valid YAML"),
        ("meaning: lungs", "meaning: ribs", "lungs or whole_lungs"),
        ("meaning:", "meanign:", "Did you mean 'meaning'"),
        ("id: a", "id: ../a", "case 1.*relative path"),
        ("id: a", "id: /a", "relative path"),
        ("id: b", "id: A", "case 2.*used twice"),
        ("id: a", "id: [a]", "plain text"),
        ("split: Val", "split: fold1", "train, validation or test"),
        ("split: Val", "split: Val, split: train", "'split' twice"),
        ("patient: 007, ", "", "'patient' is missing"),
        (", left: l.png", "", "'right' and 'left'"),
    ],
)
def test_a_bad_manifest(tmp_path, old, new, cause):
    (tmp_path / "ward.yaml").write_text(MANIFEST.replace(old, new))
    with pytest.raises(LungsegError, match=f"ward.yaml.*{cause}"):
        load_manifest(tmp_path / "ward.yaml", None)


def test_two_sets_of_one_name(tmp_path):
    for name in ("ward.yaml", "copy.yaml"):
        (tmp_path / name).write_text(MANIFEST)
    with pytest.raises(LungsegError, match="also named 'ward'"):
        find_datasets(tmp_path)


def test_the_default_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("LUNGSEG_DATA", str(tmp_path))
    assert default_dataset_dir() == tmp_path
    monkeypatch.setenv("LUNGSEG_DATA", "")
    assert str(default_dataset_dir()) == "data"
