"""The contract that every network keeps."""

from pydoc import locate
from typing import Any

import torch
from torch import Tensor, nn

from lungseg_monai.errors import LungsegError

Output = Tensor | tuple[Tensor, Tensor]


class SegmentationNetwork(nn.Module):
    """Maps films (N, 1, H, W) to logits of the same shape.

    A subclass takes keyword arguments, `width` among them, sets `size_multiple` and writes `segment`.
    In train mode a network with latents returns `(logits, kl)`, with one KL value for each of its VAEs.
    """

    size_multiple = 16
    arguments: dict[str, Any]

    def __new__(cls, **arguments: Any) -> "SegmentationNetwork":
        # Kept so that a checkpoint can say how to rebuild its network.
        network = super().__new__(cls)
        network.__dict__["arguments"] = arguments
        return network

    def segment(self, image: Tensor) -> Output:
        raise NotImplementedError

    def forward(self, image: Tensor) -> Output:
        if not torch.jit.is_tracing():
            for side in image.shape[-2:]:
                self.check_size(side)
        output = self.segment(image)
        return output[0] if isinstance(output, tuple) and not self.training else output

    def check_size(self, side: int) -> None:
        step = self.size_multiple
        if side % step:
            raise LungsegError(
                f"{type(self).__name__} needs an image size that is a multiple of {step}, not {side}. "
                f"The nearest is {max(step, round(side / step) * step)}."
            )


def create_network(architecture: str, **arguments: Any) -> SegmentationNetwork:
    """Build the network class at a dotted path, in eval mode.

    Bundles define `network_def` with this because `monai.bundle.load` never leaves train mode, where a
    VAE samples.
    """
    network_class = locate(architecture)
    if not (isinstance(network_class, type) and issubclass(network_class, SegmentationNetwork)):
        raise LungsegError(f"'{architecture}' is not a subclass of SegmentationNetwork.")
    return network_class(**arguments).eval()
