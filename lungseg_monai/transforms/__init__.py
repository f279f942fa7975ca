"""MONAI dictionary transforms. Bundles name them by these paths only."""

from lungseg_monai.transforms.examining import FillMasksd, PutRightd
from lungseg_monai.transforms.films import (
    CropBorderd,
    LoadRadiographd,
    LoadReferenced,
    NormaliseTonesd,
    ResizeSquared,
    StackMasksd,
    ToChannelTensord,
)
from lungseg_monai.transforms.findings import RandNotChestd, RandPosed
from lungseg_monai.transforms.hospital import RandClutterd, RandDegraded, RandWhiteOutd
from lungseg_monai.transforms.intensity import RandBlockMaskd, RandOpacityd, RandToned
from lungseg_monai.transforms.masks import JudgeMasksd, KeepLungsd, NameChannelsd, RestoreMaskd, SaveMaskd
from lungseg_monai.transforms.spatial import RandHorizontalFlipd, RandStepRotated, RandTiltd, RandWarpd

__all__ = [
    "CropBorderd",
    "FillMasksd",
    "JudgeMasksd",
    "KeepLungsd",
    "LoadRadiographd",
    "LoadReferenced",
    "NameChannelsd",
    "NormaliseTonesd",
    "PutRightd",
    "RandBlockMaskd",
    "RandClutterd",
    "RandDegraded",
    "RandHorizontalFlipd",
    "RandNotChestd",
    "RandOpacityd",
    "RandPosed",
    "RandStepRotated",
    "RandTiltd",
    "RandToned",
    "RandWarpd",
    "RandWhiteOutd",
    "ResizeSquared",
    "RestoreMaskd",
    "SaveMaskd",
    "StackMasksd",
    "ToChannelTensord",
]
