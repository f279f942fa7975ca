"""What teaches the default model its findings and the masks that a film lacks."""

import math

import numpy as np
import pytest
import torch

from lungseg_monai import transforms as t
from lungseg_monai.losses import PartialLabelLoss
from lungseg_monai.processing.anatomy import FINDINGS, MASKS, UNKNOWN

KEYS = ["image", "label"]


def test_each_pose_is_labelled_as_it_was_made():
    films = torch.rand(200, 1, 8, 8, generator=torch.Generator().manual_seed(0))
    data = {"image": films, "label": (films > 0.5).float()}
    posed = t.RandPosed(KEYS, misplace=0.7).set_random_state(0)(data)
    assert len(posed["pose"].unique(dim=0)) == 16
    for original, film, mask, pose in zip(films, *posed.values(), strict=True):
        inverted, mirrored, turns = pose.tolist()
        upright = original.flip(-1) if mirrored else original
        assert film.numpy() == pytest.approx(np.rot90(1 - upright if inverted else upright, turns, (1, 2)))
        assert (mask == (UNKNOWN if inverted or turns else upright > 0.5)).all()


def test_what_is_no_chest_has_empty_masks_in_any_pose():
    data = {"image": torch.rand(30, 1, 64, 64), "label": torch.ones(30, 3, 64, 64)}
    replaced = t.RandNotChestd(KEYS, prob=1).set_random_state(0)(data)
    assert 0 <= replaced["image"].min() < replaced["image"].max() <= 1
    assert not t.RandPosed(KEYS).set_random_state(0)(replaced)["label"].any()


def test_the_loss_leaves_unknown_masks_out():
    masks = torch.tensor([1.0, UNKNOWN]).view(1, 2, 1, 1).expand(1, 2, 4, 4)
    logits = torch.zeros(1, 2, 4, 4, requires_grad=True)
    loss = PartialLabelLoss(dice_weight=0.5)(logits, masks)
    loss.backward()
    assert loss.item() == pytest.approx(math.log(2) + 0.5 * (1 - 17 / 25))
    assert (logits.grad[0, 0] < 0).all() and not logits.grad[0, 1].any()


@pytest.mark.parametrize(
    ("mask", "pose", "raised", "lowered"),
    [
        (1, (0, 1, 0), {"frontal_chest", "mirrored", "head_up"}, {"inverted"}),
        (UNKNOWN, (1, 1, 2), {"frontal_chest", "inverted", "head_down"}, {"head_up"}),
        (0, (1, 0, 3), set(), {"frontal_chest"}),
    ],
)
def test_the_loss_teaches_the_findings_that_a_picture_has(mask, pose, raised, lowered):
    found = torch.zeros(1, len(FINDINGS), requires_grad=True)
    target = torch.full((1, 1, 4, 4), float(mask)), torch.tensor([pose])
    PartialLabelLoss()((torch.zeros(1, 1, 4, 4), found), target).backward()
    slopes = dict(zip(FINDINGS, found.grad[0].tolist(), strict=True))
    assert {name for name, slope in slopes.items() if slope < 0} == raised
    assert all(slopes[name] > 0 for name in lowered)


class Teacher(torch.nn.Linear):
    """Sees the lungs in bright pixels, the whole lungs in grey ones too, and the heart in the grey alone."""

    masks = MASKS

    def forward(self, image):
        return 100 * torch.cat([image - 0.75, image - 0.25, 0.25 - (image - 0.5).abs()], 1)


def test_a_teacher_fills_in_only_what_is_missing_and_only_for_training():
    film, masks = np.zeros((16, 16), np.float32), np.full((3, 16, 16), UNKNOWN, np.float32)
    film[2:10, 2:6], film[10:13, 2:6] = 1, 0.5
    masks[0] = 0
    masks[0, 1:11, 2:6] = 1  # a row more at each end than the teacher sees
    data = {"image": film, "label": masks, "dataset": "ward", "group": "", "split": "train"}
    fill = t.FillMasksd(KEYS, [Teacher(1, 1)])
    lungs, whole, heart = fill(data)["label"].round()
    assert np.array_equal(lungs, masks[0])
    assert [np.flatnonzero(mask[:, 3]).tolist() for mask in (whole, heart)] == [[*range(1, 13)], [11, 12]]
    assert fill(data | {"split": "validation"})["label"] is masks
    assert not fill(data | {"label": 0 * masks})["label"].any()
    redrawn = t.FillMasksd(KEYS, [Teacher(1, 1)], redraw=["ward"])(data)["label"]
    assert np.array_equal(redrawn[0].round(), film == 1)


def test_children_go_to_their_own_teachers():
    class Generous(Teacher):
        def forward(self, image):
            return super().forward(2 * image)

    film, masks = np.zeros((16, 16), np.float32), np.full((3, 16, 16), UNKNOWN, np.float32)
    film[2:10, 2:6], film[10:13, 2:6] = 1, 0.5
    data = {"image": film, "label": masks, "dataset": "ward", "split": "train"}
    fill = t.FillMasksd(KEYS, [Generous(1, 1)], children=["ward/young"], childrens_teachers=[Teacher(1, 1)])
    assert [fill(data | {"group": group})["label"][0].round().sum() for group in ("old", "young")] == [44, 32]
