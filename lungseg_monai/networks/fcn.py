"""FCN-8s, a baseline of both papers."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from lungseg_monai.errors import LungsegError
from lungseg_monai.networks.base import SegmentationNetwork
from lungseg_monai.networks.blocks.vgg import vgg_stages

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


class FCN(SegmentationNetwork):
    """FCN-8s on VGG16 (Long et al. 2015). Without ImageNet weights it needs `batch_norm` to learn."""

    size_multiple = 32
    mean: Tensor
    deviation: Tensor

    imagenet_model = "timm/vgg16.tv_in1k"

    def __init__(self, *, width: int = 64, batch_norm: bool = False) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(_IMAGENET_MEAN).view(1, 3, 1, 1), persistent=False)
        self.register_buffer(
            "deviation", torch.tensor(_IMAGENET_DEVIATION).view(1, 3, 1, 1), persistent=False
        )
        self.encoder = vgg_stages(width, in_channels=3, batch_norm=batch_norm)
        self.classifier = nn.Sequential(
            *(nn.Conv2d(8 * width, 64 * width, 7, padding=3), nn.ReLU(), nn.Dropout()),
            *(nn.Conv2d(64 * width, 64 * width, 1), nn.ReLU(), nn.Dropout()),
        )
        self.scores = nn.ModuleList(nn.Conv2d(c * width, 1, 1) for c in (64, 8, 4))

    def segment(self, image: Tensor) -> Tensor:
        features, pooled = (image - self.mean) / self.deviation, []
        for stage in self.encoder:
            features = functional.max_pool2d(stage(features), 2)
            pooled.append(features)
        logits = self.scores[0](self.classifier(features))
        logits = _enlarge(logits, 2) + self.scores[1](pooled[3])
        logits = _enlarge(logits, 2) + self.scores[2](pooled[2])
        return _enlarge(logits, 8)

    def load_imagenet(self, vgg16: Mapping[str, Tensor]) -> None:
        """Take the 13 convolutions and the two hidden layers from timm's `vgg16.tv_in1k`."""
        ours = [m for m in (*self.encoder.modules(), *self.classifier) if isinstance(m, nn.Conv2d)]
        names = [f"features.{i}" for i in (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)]
        for layer, name in zip(ours, [*names, "pre_logits.fc1", "pre_logits.fc2"], strict=True):
            weight = vgg16.get(f"{name}.weight")
            if weight is None or weight.shape != layer.weight.shape or layer.bias is None:
                raise LungsegError(f"VGG16's layer {name} does not fit: it needs width 64 and no batch_norm.")
            layer.load_state_dict({"weight": weight, "bias": vgg16[f"{name}.bias"]})


def _enlarge(logits: Tensor, factor: float) -> Tensor:
    return functional.interpolate(logits, scale_factor=float(factor), mode="bilinear")
