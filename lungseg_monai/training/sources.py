"""Which films a workflow uses."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lungseg_monai.datasets import Dataset, default_dataset_dir, find_datasets, load_manifest, write_phantoms
from lungseg_monai.datasets.model import MEANINGS
from lungseg_monai.datasets.public import public_sets
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.io import find_files

PAPERS_TRAINING_SETS = ("montgomery", "shenzhen")
GET_DATA = "Get real films with: lungseg data fetch montgomery"
_PHANTOMS, _PHANTOM_SIZE = 200, 128


def find_dataset_dir(given: str | None) -> Path | None:
    """Return the data folder, or None when none was asked for and `data/` is missing or empty."""
    folder = Path(given) if given else default_dataset_dir()
    if folder.is_dir() and find_files(folder):
        return folder
    if given or os.environ.get("LUNGSEG_DATA"):
        fault = "is empty" if folder.is_dir() else "is not a folder" if folder.exists() else "does not exist"
        raise UsageError(f"{'--dataset_dir' if given else 'LUNGSEG_DATA'} {folder} {fault}.")
    return None


def training_sets(
    dataset_dir: Path | None, manifests: Sequence[str], defaults: Sequence[str] = PAPERS_TRAINING_SETS
) -> list[Dataset]:
    """Return the named sets, or else whichever of the `defaults` are present."""
    if not manifests:
        manifests = _present(dataset_dir, defaults)
    sets = list({d.name: d for d in (_load_for_training(m, dataset_dir) for m in manifests)}.values())
    for dataset in sets:
        if not dataset.trainable or not dataset.split("train"):
            raise LungsegError(f"{dataset.name} is for testing only: it has no films that may be trained on.")
    if not any(dataset.split("validation") for dataset in sets if dataset.meaning in MEANINGS):
        raise LungsegError("The data has no validation films, so no best checkpoint could be chosen.")
    return sets


def _present(dataset_dir: Path | None, defaults: Sequence[str]) -> list[str]:
    if dataset_dir is None:
        raise UsageError(f"This preset needs data. Give --dataset_dir or --manifest. {GET_DATA}")
    found = find_datasets(dataset_dir)
    if not (present := [name for name in defaults if name.partition("/")[0] in found]):
        others = f"To train on {' or '.join(found)}, name it with --manifest. " if found else ""
        raise LungsegError(
            f"{dataset_dir} holds neither Montgomery nor Shenzhen. {others}"
            f"For your own films, make a manifest with `lungseg data add`. {GET_DATA}"
        )
    return present


def _load_for_training(manifest: str, dataset_dir: Path | None) -> Dataset:
    """`jsrt/odd` means a test set's one trainable group. The rest of the set stays for testing."""
    name, _, group = manifest.lower().partition("/")
    if name not in public_sets() or not group or Path(manifest).is_file():
        return load_manifest(manifest, dataset_dir)
    dataset = load_manifest(name, dataset_dir)
    if group != dataset.trainable_group:
        raise LungsegError(f"{name} has no group '{group}' that may be trained on.")
    cases = (replace(case, split="train") if case.group == group else case for case in dataset.cases)
    return replace(dataset, cases=tuple(cases))


def demo_set(folder: Path) -> Dataset:
    return write_phantoms(folder / "phantoms", _PHANTOMS, _PHANTOM_SIZE)


def stored_manifests(manifests: Sequence[str]) -> list[str]:
    """Return manifests as they can be found again from any folder."""
    return [str(Path(m).absolute()) if Path(m).is_file() else m for m in manifests]
