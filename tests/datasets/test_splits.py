import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg_monai.datasets.splits import assign_splits
from lungseg_monai.errors import LungsegError


def split(patients, validation=0.1, test=0.0):
    return assign_splits(patients, [""] * len(patients), validation, test)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from("abcdefghij"), max_size=30).filter(lambda films: len(set(films)) > 2),
    st.floats(0.01, 0.49),
    st.floats(0.01, 0.49),
)
def test_every_split_is_filled_and_no_patient_is_in_two(patients, validation, test):
    splits = split(patients, validation, test)
    assert set(splits) == {"train", "validation", "test"}
    assert len(set(zip(patients, splits, strict=True))) == len(set(patients))
    assert split(patients[::-1], validation, test) == splits[::-1]


def test_shares_are_met_and_new_patients_move_no_others():
    patients = [f"p{number}" for number in range(2000)]
    splits = split(patients, 0.1, 0.25)
    assert splits.count("validation") == pytest.approx(200, abs=40)
    assert splits.count("test") == pytest.approx(500, abs=60)
    assert split(patients[:100], 0.1, 0.25) == splits[:100]


def test_given_splits_are_kept():
    given = ["train", "validation", "test", "", "train"]
    assert assign_splits(list("abcbc"), given, 0.5, 0.2) == [
        "train",
        "validation",
        "test",
        "validation",
        "train",
    ]
    assert assign_splits(list("ab"), ["test", "test"], 0.1, 0) == ["test", "test"]


def test_validation_is_drawn_from_training_if_none_is_given():
    splits = assign_splits(list("abc"), ["train", "train", "test"], 0.1, 0)
    assert sorted(splits[:2]) == ["train", "validation"] and splits[2] == "test"


@pytest.mark.parametrize(
    ("patients", "validation"), [("aaa", 0.1), ("abc", 0), ("abc", 10), ("abc", float("nan"))]
)
def test_impossible_splits(patients, validation):
    with pytest.raises(LungsegError):
        split(list(patients), validation)
