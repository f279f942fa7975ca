"""Muon for convolutional networks."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lungseg_monai.training.hardware import choose_precision

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 5
_ADAMW_UPDATE_SIZE = 0.2  # root mean square, which lets both methods share a learning rate
_MOMENTUM = 0.9
_PRETRAINED, _PRETRAINED_SHARE = ".pretrained.", 0.01


class ConvMuon(torch.optim.AdamW):
    """Muon (Jordan et al. 2024) for convolution kernels, and AdamW for all other parameters.

    Muon orthogonalises each kernel's update, and so learns more from a step. `torch.optim.Muon` takes only
    matrices and treats them one by one, which costs a narrow network a tenth of its time.
    Given named parameters, it leaves a module called `pretrained` to AdamW, at a hundredth of the rate.
    """

    def __init__(
        self, params: Iterable[Tensor | tuple[str, Tensor]], lr: float, weight_decay: float = 0.01
    ) -> None:
        named = [p if isinstance(p, tuple) else ("", p) for p in params]
        fresh = [p for name, p in named if _PRETRAINED not in name]
        kernels = {"params": [p for p in fresh if _is_kernel(p)], "weight_decay": weight_decay}
        others = {"params": [p for p in fresh if not _is_kernel(p)], "weight_decay": 0.0}
        groups: list[dict[str, Any]] = [kernels, others]
        if pretrained := [p for name, p in named if _PRETRAINED in name]:
            share = _PRETRAINED_SHARE
            groups.append({"params": pretrained, "weight_decay": 0.0, "share": share, "lr": share * lr})
        # Fused on a GPU, it would be handed gradients that are still scaled for float16.
        super().__init__(groups, lr, fused=fresh[0].is_cpu)

    def __setstate__(self, state: dict) -> None:
        # AdamW's own would look for a step count in the kernels' state.
        torch.optim.Optimizer.__setstate__(self, state)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group, families = self.param_groups[0], defaultdict(list)
        for kernel in group["params"]:
            if kernel.grad is not None:
                families[min(len(kernel), kernel.numel() // len(kernel))].append(kernel)
        for kernels in families.values():
            updates = orthogonalise([self._look_ahead(kernel).flatten(1) for kernel in kernels])
            for kernel, update in zip(kernels, updates, strict=True):
                size = group["lr"] * _ADAMW_UPDATE_SIZE * max(update.shape) ** 0.5
                kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                    update.reshape(kernel.shape), alpha=size
                )
        super().step()

    def _look_ahead(self, kernel: Tensor) -> Tensor:
        """Return Nesterov's momentum, and take the gradient away so that AdamW skips the kernel."""
        gradient, kernel.grad = kernel.grad, None
        assert gradient is not None
        state = self.state[kernel]
        if not state:
            state["momentum"] = torch.zeros_like(kernel)
        return gradient.lerp(state["momentum"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)


def _is_kernel(parameter: Tensor) -> bool:
    return parameter.ndim == 4 and min(parameter.shape[:2]) >= 4


def orthogonalise(matrices: list[Tensor]) -> list[Tensor]:
    """Push the singular values of matrices with equal shorter sides towards 1, all in one batch."""
    tall = [m if m.shape[0] >= m.shape[1] else m.T for m in matrices]
    batch = pad_sequence(tall, batch_first=True)  # rows of zeros stay zero and change nothing
    batch = batch / batch.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    batch = batch.to(choose_precision(batch.device, amp=True))
    a, b, c = _NEWTON_SCHULZ
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = batch.mT @ batch
        batch = torch.baddbmm(batch, batch, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), beta=a)
    cut = [padded[: len(t)] for padded, t in zip(batch.float(), tall, strict=True)]
    return [r if r.shape == m.shape else r.T for r, m in zip(cut, matrices, strict=True)]
