"""Losses beyond MONAI's: the KL terms of networks with latents, and the default model's."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy


class VariationalLoss(nn.Module):
    """A segmentation loss plus `kl_weight` times the sum of the KL terms (Cao and Zhao 2021, equation 2).

    Takes what any of the networks returns: logits, or `(logits, kl)`.
    """

    def __init__(self, segmentation_loss: nn.Module, kl_weight: float = 1.0) -> None:
        super().__init__()
        self.segmentation_loss = segmentation_loss
        self.kl_weight = kl_weight

    def forward(self, output: Tensor | tuple[Tensor, Tensor], target: Tensor) -> Tensor:
        if isinstance(output, Tensor):
            return self.segmentation_loss(output, target)
        logits, kl = output
        return self.segmentation_loss(logits, target) + self.kl_weight * kl.sum()


class PartialLabelLoss(nn.Module):
    """Cross-entropy and Dice over the masks that each film has, and cross-entropy over its findings.

    Takes logits and masks, or `(logits, findings)` and `(masks, pose)`. A mask of -1 is unknown, and masks
    that are all 0 mark what is no frontal chest. Cross-entropy leads, since it keeps the probabilities
    honest, and `quality` is computed from them.
    """

    def __init__(self, dice_weight: float = 0.5, findings_weight: float = 0.05) -> None:
        super().__init__()
        self.dice_weight, self.findings_weight = dice_weight, findings_weight

    def forward(self, output: Tensor | tuple[Tensor, Tensor], target: Any) -> Tensor:
        if isinstance(output, Tensor):
            return self._of_masks(output, target)
        (logits, findings), (masks, pose) = output, target
        return self._of_masks(logits, masks) + self.findings_weight * _of_findings(findings, masks, pose)

    def _of_masks(self, logits: Tensor, masks: Tensor) -> Tensor:
        known = (masks[:, :, 0, 0] >= 0) & _is_chest(masks)[:, None]
        logits, masks = logits.flatten(2), masks.flatten(2).clamp(min=0)
        chance = logits.sigmoid()
        dice = (2 * (chance * masks).sum(2) + 1) / (chance.sum(2) + masks.sum(2) + 1)
        entropy = binary_cross_entropy_with_logits(logits, masks, reduction="none").mean(2)
        return (known * (entropy + self.dice_weight * (1 - dice))).sum(1).mean()


def _is_chest(masks: Tensor) -> Tensor:
    return masks.sum((2, 3)).any(1)


def _of_findings(findings: Tensor, masks: Tensor, pose: Tensor) -> Tensor:
    chest, (inverted, mirrored, turns) = _is_chest(masks), pose.T
    truth = torch.stack([chest, inverted, mirrored], dim=1).float()
    of_chest, of_tones, of_side = binary_cross_entropy_with_logits(findings[:, :3], truth, reduction="none").T
    of_head = cross_entropy(findings[:, 3:], turns, reduction="none")
    return (of_chest + chest * (of_tones + of_head + (inverted + turns == 0) * of_side)).mean()
