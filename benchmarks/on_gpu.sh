#!/bin/sh
# All that needs a GPU, most urgent first. Each step can be stopped, and the long ones resume.
# Usage, from the repository's root: benchmarks/on_gpu.sh DATA OUT [IMAGENET]
set -eux
python -m pytest -k cuda
python benchmarks/training_speed.py --dataset_dir "$1" --preset paper --device cuda --epochs 4 --films_per_epoch 633
python -m lungseg_monai reproduce --dataset_dir "$1" --preset paper --imagenet "${3:-cached}" -o "$2"
