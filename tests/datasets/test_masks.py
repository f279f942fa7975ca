import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg_monai.datasets import make_phantom, parse_labels, read_mask
from lungseg_monai.datasets.masks import MaskError, UnnamedLabels, decode_mask
from lungseg_monai.errors import UsageError
from tests.datasets.files import HEART, LUNGS, SIDES, save

PICTURE, TRUTH = make_phantom(0, 256)
COLOURS = np.array([(0, 0, 0), (255, 0, 0), (0, 0, 255)], np.uint8)


def soften(pixels):
    return cv2.GaussianBlur(pixels, (0, 0), 1)


@pytest.mark.parametrize(
    "pixels",
    [
        LUNGS,
        LUNGS.astype(np.uint8),
        LUNGS * np.uint8(255),
        LUNGS * np.uint16(65535),
        LUNGS.astype(np.float32),
        np.where(LUNGS, 0.98, 0.01),
        np.where(LUNGS, 235, 16).astype(np.uint8),
        COLOURS[LUNGS.astype(int)],
    ],
)
def test_one_label_is_the_lungs(pixels):
    mask = decode_mask(pixels)
    assert np.array_equal(mask.lungs, LUNGS)
    assert mask.sides is None and mask.heart is None


@pytest.mark.parametrize("top", [255, 1.0])
def test_soft_edges_are_cut_halfway(top):
    soft = soften((TRUTH > 0) * np.uint8(255))
    assert np.array_equal(decode_mask(soft if top == 255 else soft / 255).lungs, soft > 127)


@pytest.mark.parametrize("quality", [30, 75, 95])
@pytest.mark.parametrize("size", [64, 256])
@pytest.mark.parametrize("colour", [255, (255, 0, 0)])
def test_jpeg_noise_is_no_label(tmp_path, quality, size, colour):
    lungs = make_phantom(1, size)[1] > 0
    path = save(tmp_path / "mask.jpg", np.multiply.outer(lungs, np.uint8(colour)), quality=quality)
    assert (read_mask(path).lungs != lungs).mean() < (0.001 if colour == 255 else 0.02)


@pytest.mark.parametrize(
    "values", [(0, 1, 2), (0, 128, 255), (0, 254, 255), (0, 1, 255), (255, 1, 2), (-1, 0, 1), COLOURS]
)
def test_several_labels_need_a_meaning(values):
    with pytest.raises(UnnamedLabels, match=r"several labels.*--labels"):
        decode_mask(np.array(values)[TRUTH])


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(0, 255), min_size=4, max_size=4, unique=True))
def test_any_four_values_can_be_named(values):
    labels = parse_labels("background={},right={},left={},heart={}".format(*values))
    mask = decode_mask(np.uint8(values)[SIDES + 3 * HEART], labels)
    assert np.array_equal(mask.sides, SIDES) and mask.sides.dtype == np.uint8
    assert np.array_equal(mask.lungs, LUNGS) and np.array_equal(mask.heart, HEART)
    assert parse_labels(str(labels)) == labels


@pytest.mark.parametrize(
    ("values", "labels"), [(np.uint8([0, 128, 255]), "right=128,left=255"), (COLOURS, "right=red,left=#00f")]
)
def test_soft_and_noisy_edges_do_not_become_the_other_lung(tmp_path, values, labels):
    for name, pixels in (("soft.png", soften(values[TRUTH])), ("noisy.jpg", values[TRUTH])):
        sides = read_mask(save(tmp_path / name, pixels), parse_labels(labels)).sides
        assert (sides != TRUTH).mean() < 0.003
        assert not (sides[:, :120] == 2).any() and not (sides[:, 140:] == 1).any()


@pytest.mark.parametrize(
    ("pixels", "labels"),
    [(SIDES, "lungs=1"), (SIDES + 3 * HEART, "right=1,left=2"), (LUNGS * 255, "right=1,left=2")],
)
def test_a_label_left_unnamed_is_refused(pixels, labels):
    with pytest.raises(UnnamedLabels, match=f"label {pixels.max()},"):
        decode_mask(pixels, parse_labels(labels))


def test_black_lungs_on_white():
    assert np.array_equal(
        decode_mask(~LUNGS * 255, parse_labels("lungs=black,background=white")).lungs, LUNGS
    )


def test_an_empty_mask_and_a_single_pixel():
    pixels = np.zeros((64, 64, 3), np.uint8)
    assert not decode_mask(pixels).lungs.any()
    pixels[3, 4] = (255, 0, 0)
    assert np.argwhere(decode_mask(pixels).lungs).tolist() == [[3, 4]]


def test_a_film_is_not_a_mask():
    with pytest.raises(MaskError, match="not a mask"):
        decode_mask((PICTURE * 255).astype(np.uint8))


def test_labels_as_people_type_them():
    assert (
        str(parse_labels(" Right Lung = 1+4; lung_left=2, HEART=Red,"))
        == "right=1,right=4,left=2,heart=#ff0000"
    )


@pytest.mark.parametrize(
    "text", ["", "right=1", "heart=3", "rihgt=1,left=2", "right=1,left=1", "lungs=x", "1,2"]
)
def test_bad_labels(text):
    with pytest.raises(UsageError):
        parse_labels(text)
