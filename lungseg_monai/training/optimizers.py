"""Muon for convolutional networks."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class ConvMuon(torch.optim.Optimizer):
    """Muon (Jordan et al. 2024) for convolution kernels, with AdamW for all other parameters.

    Muon orthogonalises each kernel's update, and reaches a given Dice in far fewer steps than AdamW.
    `torch.optim.Muon` takes only matrices, so it is given views of the kernels, one row a filter.
    """

    def __init__(self, params: Iterable[Tensor], lr: float, weight_decay: float = 0.01) -> None:
        params = list(params)
        super().__init__(params, {"lr": lr})
        self.kernels = [p for p in params if p.ndim == 4 and min(p.shape[:2]) >= 4]
        others = [p for p in params if not any(p is kernel for kernel in self.kernels)]
        self.matrices = [_as_matrix(kernel.detach()).clone() for kernel in self.kernels]
        self.parts = {
            "muon": torch.optim.Muon(self.matrices, lr, weight_decay, 0.9, adjust_lr_fn="match_rms_adamw"),
            "adamw": torch.optim.AdamW(others, lr, weight_decay=0, fused=True),
        }

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for kernel, matrix in zip(self.kernels, self.matrices, strict=True):
            matrix.copy_(_as_matrix(kernel))
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        for part in self.parts.values():
            part.param_groups[0]["lr"] = self.param_groups[0]["lr"]
            part.step()
        for kernel, matrix in zip(self.kernels, self.matrices, strict=True):
            kernel.copy_(matrix.view(kernel.shape))

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self.parts.items()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for name, part in self.parts.items():
            part.load_state_dict(state_dict[name])


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.flatten(1)
