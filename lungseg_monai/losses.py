"""Losses. Dice and focal loss are MONAI's; this adds the KL terms of the networks that have latents."""

from torch import Tensor, nn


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
