import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lungseg_monai.datasets import make_phantom
from lungseg_monai.processing.enlarging import restore
from lungseg_monai.processing.geometry import Box
from lungseg_monai.processing.sides import find_sides

PLACES = {
    "middle": (0, 1, 0),
    "to the left": (-0.24, 0.55, 0),
    "to the right": (0.24, 0.55, 0),
    "tilted": (0, 0.8, 12),
}


def chest(seed, shift, scale, degrees):
    move = cv2.getRotationMatrix2D((64, 64), degrees, scale)
    move[0, 2] += shift * 128
    return cv2.warpAffine(make_phantom(seed)[1], move, (128, 128), flags=cv2.INTER_NEAREST)


def logits_of(mask):
    return np.where(mask, 5, -5).astype(np.float32)


def joined(labels, share):
    mask = labels > 0
    rows = np.flatnonzero((labels == 1).any(axis=1) & (labels == 2).any(axis=1))
    for row in rows[len(rows) // 5 :][: max(1, int(share * len(rows)))]:
        mask[row, np.flatnonzero(labels[row] == 1)[-1] : np.flatnonzero(labels[row] == 2)[0]] = True
    return mask


def cut_across(mask):
    row = int(np.nonzero(mask)[0].mean())
    return mask & (np.abs(np.arange(len(mask)) - row) > 1)[:, None]


BOTH_LUNGS = {
    "apart": lambda labels: labels > 0,
    "touching": lambda labels: joined(labels, 0),
    "merged": lambda labels: joined(labels, 0.5),
    "in four pieces": lambda labels: cut_across(labels > 0),
    "one in two pieces": lambda labels: cut_across(labels == 1) | (labels == 2),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("state", BOTH_LUNGS)
def test_two_lungs_wherever_the_chest_lies(state, place):
    for seed in range(4):
        labels = chest(seed, *PLACES[place])
        mask = BOTH_LUNGS[state](labels)
        known = mask & (labels > 0)
        agreement = (find_sides(logits_of(mask))[known] == labels[known]).mean()
        assert agreement >= {"merged": 0.98, "touching": 0.999}.get(state, 1)


@pytest.mark.parametrize("shift", [-0.15, 0, 0.15])
@pytest.mark.parametrize("side", [1, 2])
def test_a_lone_lung_keeps_its_side(side, shift):
    for seed in range(4):
        lung = chest(seed, shift, 0.9, 0) == side
        for mask in (lung, cut_across(lung)):
            assert np.array_equal(find_sides(logits_of(mask)), side * mask)


def test_a_remnant_is_the_other_lung_and_a_patch_on_the_arm_is_not():
    labels = chest(0, 0, 0.8, 0)
    remnant = np.where(np.arange(128)[:, None] < 45, labels, 2 * (labels == 2))
    assert np.array_equal(find_sides(logits_of(remnant > 0)), remnant)
    with_patch = labels == 2
    with_patch[55:65, 120:] = True
    assert np.array_equal(find_sides(logits_of(with_patch)), 2 * with_patch)


def test_enlarged_lungs_keep_their_sides_to_the_last_pixel():
    logits = np.full((16, 16), -0.1, dtype=np.float32)
    logits[2:14, 2:7], logits[2:14, 8:13] = 30, 2  # one pixel apart, and swelling into the gap
    labels = restore(logits, (160, 1600), Box(), find_sides(logits)).pixels()
    assert np.unique(labels[:, :750]).tolist() == [0, 1]
    assert np.unique(labels[:, 750:]).tolist() == [0, 2]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    arrays(np.float32, st.tuples(st.integers(1, 12), st.integers(1, 12)), elements=st.integers(-9, 9)),
    st.tuples(st.integers(2, 40), st.integers(2, 40)),
    st.sampled_from([Box(), Box(0.1, 0.3, 0.8, 0.9)]),
)
def test_any_logits_are_labelled_exactly_where_restore_finds_lung(logits, shape, box):
    labels = restore(logits, shape, box, find_sides(logits)).pixels()
    assert labels.dtype == np.uint8 and labels.max() <= 2
    assert np.array_equal(labels > 0, restore(logits, shape, box).pixels())


@pytest.mark.parametrize("side", [1, 2])
def test_a_lung_that_fills_half_a_film_is_not_split(side):
    for seed in range(6):
        half = np.hsplit(make_phantom(seed)[1] == side, 2)[side - 1].repeat(2, axis=1)
        assert len(np.unique(find_sides(logits_of(half), aspect=0.5)[half])) == 1
