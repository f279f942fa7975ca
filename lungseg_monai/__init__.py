"""Lung segmentation on chest X-rays."""

import os

__version__ = "0.1.0"

# ONNX Runtime reports home unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
