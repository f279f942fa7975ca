"""Lung segmentation on chest X-rays."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lungseg_monai.inference.segmenter import Segmenter

__version__ = "0.1.0"
__all__ = ["Segmenter"]

# ONNX Runtime reports home unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> "type[Segmenter]":
    """Import `Segmenter` on first use, so that `lungseg --help` does not wait for NumPy."""
    if name != "Segmenter":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from lungseg_monai.inference.segmenter import Segmenter

    return Segmenter
