"""Lung segmentation on chest X-rays."""

import importlib
import os
from typing import Any

__version__ = "0.1.0"
__all__ = ["Segmenter"]

# ONNX Runtime reports home unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> Any:
    """Import `Segmenter` on first use, so that `lungseg --help` does not wait for NumPy."""
    if name != "Segmenter":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module("lungseg_monai.inference.segmenter").Segmenter
