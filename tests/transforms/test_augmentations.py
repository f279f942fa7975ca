import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg_monai import transforms as t

KEYS = ["image", "label"]
ALL = [t.RandHorizontalFlipd, t.RandStepRotated, t.RandWarpd, t.RandBlockMaskd, t.RandToned, t.RandOpacityd]
ON_THE_FILM_ALONE = [t.RandWhiteOutd, t.RandClutterd, t.RandDegraded]


def batch(count=6, size=48):
    label = torch.zeros(count, 1, size, size)
    label[..., size // 4 : size // 2, size // 8 : size // 3] = 1
    return {"image": label * 0.5, "label": label, "name": "kept"}


@pytest.mark.parametrize("kind", ALL)
def test_a_seed_fixes_the_result_and_the_input_is_left_alone(kind):
    data = batch()
    first, second, other = (kind(KEYS, prob=1).set_random_state(seed)(data) for seed in (1, 1, 2))
    assert torch.equal(first["image"], second["image"])
    assert not torch.equal(first["image"], data["image"])
    assert kind is t.RandHorizontalFlipd or not torch.equal(first["image"], other["image"])
    assert torch.equal(data["image"], batch()["image"])
    assert first["name"] == "kept"
    assert torch.equal(kind(KEYS, prob=0)(data)["image"], data["image"])


@pytest.mark.parametrize("kind", ALL)
def test_a_single_film_is_treated_like_a_batch_of_one(kind):
    one = batch(1)
    alone = kind(KEYS, prob=1).set_random_state(3)({key: one[key][0] for key in KEYS})
    assert torch.equal(alone["image"], kind(KEYS, prob=1).set_random_state(3)(one)["image"][0])


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.sampled_from(ALL[:3]), st.integers(0, 1000))
def test_film_and_mask_move_together(kind, seed):
    moved = kind(KEYS, prob=0.7).set_random_state(seed)(batch())
    torch.testing.assert_close(moved["image"], moved["label"] * 0.5)


def test_each_film_is_flipped_on_its_own():
    data = batch(200)
    flipped = t.RandHorizontalFlipd(KEYS).set_random_state(0)(data)["label"]
    mirrored = (flipped == data["label"].flip(-1)).flatten(1).all(1)
    assert (mirrored | (flipped == data["label"]).flatten(1).all(1)).all()
    assert 80 < mirrored.sum() < 120


def test_rotations_are_the_papers_nine_angles():
    spot = torch.zeros(120, 1, 101, 101)
    spot[..., 49:52, 89:92] = 1
    turned = t.RandStepRotated("image").set_random_state(0)({"image": spot})["image"][:, 0]
    place = torch.arange(101.0) - 50
    angles = torch.atan2((turned.sum(2) * place).sum(1), (turned.sum(1) * place).sum(1)) * 180 / math.pi
    assert set(angles.round().tolist()) == set(range(-20, 21, 5))


def test_a_tilt_moves_known_masks_with_the_film_and_leaves_unknown_ones():
    data = batch(20)
    data["label"] = torch.cat([data["label"], -torch.ones_like(data["label"])], dim=1)
    tilted = t.RandTiltd(KEYS, prob=1).set_random_state(0)(data)
    lungs, unknown = tilted["label"].split(1, dim=1)
    assert (unknown == -1).all()
    assert not torch.equal(tilted["label"], data["label"])
    torch.testing.assert_close(tilted["image"][lungs > 0], lungs[lungs > 0] * 0.5)


def test_blocks_span_one_side_and_a_half_or_third_of_the_other():
    data = {"image": torch.zeros(60, 1, 12, 18), "label": torch.ones(60, 1, 12, 18)}
    masked = t.RandBlockMaskd("image", prob=1).set_random_state(0)(data)
    blocks = masked["image"][:, 0] > 0
    shapes = [(int(block.any(1).sum()), int(block.any(0).sum())) for block in blocks]
    assert set(shapes) == {(6, 18), (4, 18), (12, 9), (12, 6)}
    assert [rows * columns for rows, columns in shapes] == blocks.sum((1, 2)).tolist()
    assert masked["label"].all()


def test_opacities_only_brighten_and_only_near_the_lungs():
    data = batch(size=96)
    changed = t.RandOpacityd(KEYS, prob=1).set_random_state(0)(data)
    added = changed["image"] - data["image"]
    assert added.min() == 0
    assert added.max() > 0.1
    assert not added[..., 64:, :].any()
    assert torch.equal(changed["label"], data["label"])


@pytest.mark.parametrize("kind", ON_THE_FILM_ALONE)
def test_a_wards_faults_are_seeded_and_keep_tones_and_masks_in_range(kind):
    data = batch(20, 64)
    first, second = (kind("image", prob=1).set_random_state(1)(data) for _ in range(2))
    assert torch.equal(first["image"], second["image"])
    assert (first["image"] != data["image"]).flatten(1).any(1).sum() > 15
    assert 0 <= first["image"].min() < first["image"].max() <= 1.1
    assert torch.equal(first["label"], data["label"])
