import os

import pytest

from lungseg_monai.errors import LungsegError
from lungseg_monai.io import find_files
from lungseg_monai.io.atomic import PARTIAL_PREFIX


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listed(root, **options):
    return [path.relative_to(root).as_posix() for path in find_files(root, **options)]


def test_every_visible_file_in_a_stable_order(tmp_path):
    names = ["IM1", "a/b/x.DCM", "a/view1.jpg", "a b, c.png", "b/view1.jpg", "胸部.png"]
    make(tmp_path, *names[::-1], ".DS_Store", "a/._view1.jpg", ".git/config", f"b/{PARTIAL_PREFIX}1-2.png")
    os.mkfifo(tmp_path / "pipe")
    assert listed(tmp_path) == names


def test_links_are_followed_once_and_loops_end(tmp_path):
    make(tmp_path, "root/real/1.png", "elsewhere/2.png", "neighbour.png")
    links = {"alias": "real", "real/up": "..", "top": "..", "far": "../elsewhere", "3.png": "real/1.png"}
    for link, target in (links | {"far/back": "../root", "self": "self", "broken": "gone"}).items():
        (tmp_path / "root" / link).symlink_to(target)
    assert listed(tmp_path / "root") == ["3.png", "far/2.png", "real/1.png"]

    failed = []
    find_files(tmp_path / "root", on_error=lambda path, error: failed.append(path.name))
    assert failed == ["broken", "self"]


def test_excluded_folders_are_not_reached_by_any_path(tmp_path, monkeypatch):
    make(tmp_path, "1.png", "out/lungs/1.png", "outer/2.png")
    (tmp_path / "masks").symlink_to("out/lungs")
    (tmp_path / "mask.png").symlink_to("out/lungs/1.png")
    monkeypatch.chdir(tmp_path)
    assert listed(tmp_path, exclude=["out", "not yet made"]) == ["1.png", "outer/2.png"]
    assert listed(tmp_path / "outer", exclude=[tmp_path]) == ["2.png"]


def test_a_folder_that_cannot_be_listed_is_not_passed_over(tmp_path):
    with pytest.raises(LungsegError, match="Cannot list"):
        find_files(tmp_path / "missing")
