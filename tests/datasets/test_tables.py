import pytest

from lungseg_monai.datasets.tables import read_table, resolve_path
from lungseg_monai.errors import LungsegError

COLUMNS = {"image": ("image", "file"), "patient": ("patientid", "patient")}


def read(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row.cells for row in read_table(path, COLUMNS)]


@pytest.mark.parametrize(
    "text",
    [
        'image,patient\n"a, é.png",007\n',
        "\ufeffImage Path;Patient_ID\r\na, é.png;007\r\n",
        "PATIENT\tnotes\timage_file_name\r007\tx;y\ta, é.png",
        "sep=;\nFilms, 2024;;\n;;\nimage;patient;\n\n a, é.png ; 007 ;\n;;\nimage;patient;\n",
        'Image\npatient name, patient id, file, image\nDoe, 007, other, "a, é.png"\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == [{"image": "a, é.png", "patient": "007"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "called 'image'"),
        ("a.png,007\n", "called 'image'"),
        ("image,Image\na,b\n", "two columns"),
        ("image,patient\na, b.png,007\n", "line 2 has more cells"),
        ('image,patient\n"a.png,1\nb.png,2\n', "open quote"),
        ("image\né.png".encode("cp1252"), "CSV UTF-8"),
        ("image\na.png".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, content, cause):
    with pytest.raises(LungsegError, match=cause):
        read(tmp_path, content)


def test_paths_are_beside_the_list_or_from_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("lists/films/a.png", "films/a.png", "films/b.png", "lists/\u00e9.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    table = tmp_path / "lists" / "table.csv"
    assert resolve_path("films\\a.png", table) == tmp_path / "lists/films/a.png"
    assert resolve_path("films/b.png", table).absolute() == tmp_path / "films/b.png"
    assert resolve_path("e\u0301.png", table).is_file()
    assert resolve_path("films/c.png", table) == tmp_path / "lists/films/c.png"
