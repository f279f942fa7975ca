import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg_monai.errors import LungsegError
from lungseg_monai.io.spreadsheet import read_csv, write_csv


def cells(path, delimiter=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.mark.parametrize("name", ["=1+1.jpg", "+1", "-1.png", "@SUM(1)", " =1", Path("=a/b.png")])
def test_a_formula_stays_text(tmp_path, name):
    write_csv(tmp_path / "a.csv", ["name"], [{"name": name}])
    assert cells(tmp_path / "a.csv")[1] == [f"'{name}"]
    assert list(read_csv(tmp_path / "a.csv")) == [{"name": str(name)}]


def test_numbers_and_plain_names_are_untouched(tmp_path):
    row = {"a": -1.5, "b": np.float64(0.25), "c": None, "d": "胸部, x-1.png"}
    write_csv(tmp_path / "a.csv", list(row), [row])
    assert cells(tmp_path / "a.csv")[1] == ["-1.5", "0.25", "", "胸部, x-1.png"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("=+-@' \";,\t\r\na"))
def test_any_text_reads_back_and_is_no_formula_with_any_separator(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_csv(path, ["first", "second"], [{"first": "x", "second": text}])
    assert list(read_csv(path)) == [{"first": "x", "second": text}]
    for delimiter in ",;\t":
        assert not any(
            cell.lstrip().startswith(tuple("=+-@")) for row in cells(path, delimiter) for cell in row
        )


def test_a_file_name_that_is_not_utf8_reads_back(tmp_path):
    write_csv(tmp_path / "a.csv", ["name"], [{"name": "caf\udce9.png"}])
    assert list(read_csv(tmp_path / "a.csv")) == [{"name": "caf\udce9.png"}]


def test_a_cut_row_is_an_error(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n3")
    with pytest.raises(LungsegError, match="row 2 has 1 cells"):
        list(read_csv(tmp_path / "a.csv"))
