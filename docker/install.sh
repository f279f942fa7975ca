#!/bin/sh
# The image's install steps, apart from the Dockerfile so that CI can run them without a Docker engine.
# Usage: install.sh SOURCE WORKSPACE
set -eu
python -m pip install --no-cache-dir --quiet --constraint "$1/constraints.txt" "$1[itk,serve]"
# The two builds of ONNX Runtime hold the same module. The GPU's uses PyTorch's CUDA libraries.
python -m pip uninstall --quiet --yes onnxruntime
python -m pip install --no-cache-dir --quiet onnxruntime-gpu
mkdir -p "$2/data" "$2/runs"
lungseg bundle copy --out "$2/bundles"
