import os
import unicodedata
from pathlib import PurePath

from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg_monai.io.naming import mask_names

PARTS = st.sampled_from(["x", "X", "x.png", "x.PNG", "x~2", "x~2.png", "é", "e\u0301", "胸" * 85, "胸" * 84])


def test_names_keep_the_ending_and_step_aside():
    inputs = map(PurePath, ["x", "x.png", "a/x.dcm", "1.2.3", "old.png"])
    names = mask_names(list(inputs), taken=["OLD.png"])
    assert [name.as_posix() for name in names] == [
        "x~2.png",
        "x.png",
        "a/x.dcm.png",
        "1.2.3.png",
        "old~2.png",
    ]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.lists(PARTS, min_size=1, max_size=2).map(lambda parts: PurePath(*parts)), unique=True))
def test_names_fit_any_file_system_whatever_the_order(inputs):
    names = mask_names(inputs)
    folded = {unicodedata.normalize("NFC", str(name)).lower() for name in names}
    assert len(folded) == len(inputs)
    assert not folded & {str(name.parent).lower() for name in names}
    assert all(len(os.fsencode(name.stem + ".nii.gz")) <= 255 for name in names)
    assert [name.parent for name in names] == [path.parent for path in inputs]
    assert mask_names(inputs[::-1]) == names[::-1]
