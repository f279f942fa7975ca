#!/bin/sh
# All that needs a GPU, most urgent first. Each step can be stopped, and the long ones resume.
# Usage, from the repository's root, with onnxruntime-gpu installed: benchmarks/on_gpu.sh DATA OUT [IMAGENET]
set -eux
python -m pytest -k cuda
python benchmarks/gpu_network.py
python benchmarks/speed.py --device cuda --only train predict
python -m lungseg_monai reproduce --dataset_dir "$1" --preset paper --imagenet "${3:-cached}" -o "$2"
