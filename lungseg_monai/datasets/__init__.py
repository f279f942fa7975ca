"""Data sets: the public ones, users' own, and generated phantoms."""

from lungseg_monai.datasets.checks import check_dataset, require_sound
from lungseg_monai.datasets.discovery import default_dataset_dir, find_datasets, load_manifest, read_meaning
from lungseg_monai.datasets.labels import Labels, parse_labels
from lungseg_monai.datasets.masks import Reference, read_mask
from lungseg_monai.datasets.model import Case, Dataset, Problem
from lungseg_monai.datasets.phantoms import is_phantom, make_phantom, write_phantoms
from lungseg_monai.datasets.reference import read_masks, read_reference

__all__ = [
    "Case",
    "Dataset",
    "Labels",
    "Problem",
    "Reference",
    "check_dataset",
    "default_dataset_dir",
    "find_datasets",
    "is_phantom",
    "load_manifest",
    "make_phantom",
    "parse_labels",
    "read_mask",
    "read_masks",
    "read_meaning",
    "read_reference",
    "require_sound",
    "write_phantoms",
]
