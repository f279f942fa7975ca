from pathlib import Path

import pytest

from lungseg_monai.errors import LungsegError
from lungseg_monai.inference.batch.path_lists import read_path_list
from tests.inference.films import save_film

NAMES = ["p1/a.png", "b, é.png", "missing.png", "image"]


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "p1").mkdir()
    for name in NAMES:
        if name != "missing.png":
            (tmp_path / name).touch()
    return tmp_path / "list.csv"


@pytest.mark.parametrize(
    "text",
    [
        "p1/a.png\nb, é.png\nmissing.png\nimage",
        '\ufeff"p1\\a.png"\r\n\r\n"b, é.png" \r\nmissing.png\r\nimage\r\n',
        'path\np1/a.png\n"b, é.png"\nmissing.png\nimage\n',
        "Films of March\n\nAge;File Name\n3;p1/a.png\n;\n4;b, é.png\n5;missing.png\n6;\n7;image\n",
        "mask_path\tImage_Path\nimage\tp1/a.png\nx\tb, é.png\ny\tmissing.png\nz\timage\n",
        'p1/a.png,1\n"b, é.png",0\nmissing.png,1\nimage,0\n',
    ],
)
def test_lists_as_people_save_them(listed, text):
    listed.write_bytes(text.encode())
    assert read_path_list(listed) == [listed.parent / name for name in NAMES]


def test_titles_comments_and_labels_are_no_paths(listed):
    listed.write_text("My scans\n# from 2020\nmissing.png 0 1\np1/a.png 1 0\n")
    assert read_path_list(listed) == [listed.parent / "missing.png", listed.parent / "p1/a.png"]


def test_a_column_of_any_name_is_found_by_its_files(listed):
    listed.write_text("class;scan\np1;p1/a.png\np1;missing.png\n")
    assert read_path_list(listed) == [listed.parent / "p1/a.png", listed.parent / "missing.png"]


def test_a_list_in_another_encoding_says_so(listed):
    listed.write_text("p1/a.png", encoding="utf-16")
    with pytest.raises(LungsegError, match="UTF-8"):
        read_path_list(listed)


def test_a_list_keeps_its_order_and_reports_what_is_missing(predict):
    for name in ("in/b.png", "in/a.png", "in/more/c.png", "in/unlisted.png"):
        save_film(Path(name))
    Path("in/list.txt").write_text("b.png\n/lost/x.png\nin/a.png\nmore\nb.png\n")
    rows = predict("in/list.txt", status=1)
    assert [(path, row["lungs_mask"]) for path, row in rows.items()] == [
        ("in/b.png", "lungs/b.png"),
        ("/lost/x.png", ""),
        ("in/a.png", "lungs/a.png"),
        ("in/more/c.png", "lungs/more/c.png"),
    ]
    assert "no such file" in rows["/lost/x.png"]["message"]


def test_files_that_are_only_named_like_lists(predict):
    Path("README.txt").write_text("These films are from 2020.\nSee the paper.")
    rows = predict("README.txt", save_film(Path("film.txt")))
    assert [row["status"] for row in rows.values()] == ["skipped", "ok"]
