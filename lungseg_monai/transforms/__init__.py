"""MONAI dictionary transforms. Bundles name them by these paths only."""

from lungseg_monai.transforms.films import (
    CropBorderd,
    LoadRadiographd,
    LoadReferenced,
    NormaliseTonesd,
    ResizeSquared,
    ToChannelTensord,
)
from lungseg_monai.transforms.intensity import RandBlockMaskd, RandOpacityd, RandToned
from lungseg_monai.transforms.masks import KeepLungsd, RestoreMaskd, SaveMaskd
from lungseg_monai.transforms.spatial import RandHorizontalFlipd, RandStepRotated, RandWarpd

__all__ = [
    "CropBorderd",
    "KeepLungsd",
    "LoadRadiographd",
    "LoadReferenced",
    "NormaliseTonesd",
    "RandBlockMaskd",
    "RandHorizontalFlipd",
    "RandOpacityd",
    "RandStepRotated",
    "RandToned",
    "RandWarpd",
    "ResizeSquared",
    "RestoreMaskd",
    "SaveMaskd",
    "ToChannelTensord",
]
