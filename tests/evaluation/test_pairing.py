from pathlib import PurePath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg_monai.errors import LungsegError
from lungseg_monai.evaluation.pairing import pair_names


def pair(references, predictions):
    found = pair_names([[PurePath(name)] for name in references], [PurePath(name) for name in predictions])
    return [predictions[found[index]] if index in found else None for index in range(len(references))]


@pytest.mark.parametrize(
    ("reference", "prediction"),
    [
        ("x_mask.png", "x.png"),
        ("X_Mask.PNG", "x-pred.tif"),
        ("mask_x.gif", "x.dcm.png"),
        ("x.nii.gz", "x.jpg_lung_mask.png"),
        ("masks/x.png", "images/x.png"),
        ("x.png", "site/day/x.png"),
        ("fold1/x.png", "test/x.png"),
        ("p1/mask.png", "p1/image.dcm.png"),
        ("caf\u00e9.png", "cafe\u0301.png"),
    ],
)
def test_names_that_fit(reference, prediction):
    assert pair([reference, "other.png"], ["another.png", prediction]) == [prediction, None]


@pytest.mark.parametrize(
    ("references", "predictions", "expected"),
    [
        (["a/v.png", "b/v.png"], ["b/v.png"], [None, "b/v.png"]),
        (["a/s/v.png", "b/s/v.png"], ["top/b/s/v.png", "top/c/s/v.png"], [None, "top/b/s/v.png"]),
        (["a/x.png", "b/y.png"], ["a/y.png"], [None, None]),
        (["v.png", "a/v.png"], ["a/v.png"], [None, "a/v.png"]),
        (["1.2.3.4.png", "1.2.3.5.png"], ["1.2.3.5.png"], [None, "1.2.3.5.png"]),
        (["x.dcm.png", "x.png"], ["x.png", "x.dcm.png"], ["x.dcm.png", "x.png"]),
        (["X.png", "x.png"], ["x.png", "X.png"], ["X.png", "x.png"]),
        (["case_1.png"], ["case_10.png", "case_1_left.png"], [None]),
    ],
)
def test_a_film_never_gets_anothers_mask(references, predictions, expected):
    assert pair(references, predictions) == expected


@pytest.mark.parametrize(
    ("references", "predictions"),
    [
        (["x.png"], ["x.png", "x_mask.png"]),
        (["x.png"], ["a/x.png", "b/x.png"]),
        (["x.png", "x_mask.png"], ["x.png"]),
        (["left/x.png", "right/x.png"], ["x.png"]),
        (["x.png"], ["x.dcm.png", "x.jpg.png"]),
    ],
)
def test_ambiguity_is_an_error_that_names_the_files(references, predictions):
    with pytest.raises(LungsegError, match="both fit") as error:
        pair(references, predictions)
    assert all(name in str(error.value) for name in references + predictions)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map("/".join), st.booleans()))
def test_a_mirrored_tree_pairs_exactly_whatever_is_missing(is_predicted):
    expected = [f"{name}.dcm.png" if present else None for name, present in is_predicted.items()]
    assert pair([f"{name}_mask.png" for name in is_predicted], list(filter(None, expected))) == expected
