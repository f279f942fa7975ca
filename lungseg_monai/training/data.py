"""A run's films: checked, decoded once, and drawn in an order that depends only on the seed and the epoch."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from monai.data import CacheDataset
from torch import Tensor

from lungseg_monai.datasets import Case, read_masks, require_sound
from lungseg_monai.datasets.model import UNLABELLED
from lungseg_monai.errors import LungsegError
from lungseg_monai.processing.anatomy import HEART, MASKS
from lungseg_monai.training import hardware, sources
from lungseg_monai.training.settings import TrainingSettings
from lungseg_monai.training.weights import fingerprint


class TrainingData:
    """The sets of a run. Making one stops on any problem that `lungseg data check` would name.

    Only a network with `several_masks` can pool lungs, whole lungs and films without masks.
    """

    def __init__(
        self,
        settings: TrainingSettings,
        default_sets: Sequence[str] = sources.PAPERS_TRAINING_SETS,
        several_masks: bool = False,
    ) -> None:
        if settings.preset == "demo":
            self.sets = [sources.demo_set(settings.output_dir)]
        else:
            folder = sources.find_dataset_dir(settings.dataset_dir) if settings.dataset_dir else None
            self.sets = sources.training_sets(folder, settings.manifest, default_sets)
        if several_masks and not settings.teachers:  # nothing could label them
            self.sets = [dataset for dataset in self.sets if dataset.meaning != UNLABELLED]
        self.names = [dataset.name for dataset in self.sets]
        self.meanings = {dataset.name: dataset.meaning for dataset in self.sets}
        if not several_masks and len(set(self.meanings.values())) > 1:
            meanings = ", ".join(f"{name}: {meaning}" for name, meaning in self.meanings.items())
            raise LungsegError(
                f"Sets of different meanings cannot be pooled in {settings.bundle} ({meanings})."
            )
        self.train = [case for dataset in self.sets for case in dataset.split("train")]
        self.validation = [
            case for dataset in self.sets for case in dataset.split("validation") if case.masks
        ]
        hardware.say(f"Training {settings.bundle} with preset {settings.preset} on {self.describe()}.")
        require_sound(self.sets)
        self.outputs = self._masks_to_learn(settings) if several_masks else [self.sets[0].meaning]
        with ThreadPoolExecutor() as pool:
            self.fingerprints = sorted(pool.map(fingerprint, [case.image for case in self.train]))

    def _masks_to_learn(self, settings: TrainingSettings) -> list[str]:
        """A network gets no output that nothing would teach it."""
        labelled = set(self.meanings.values()) & set(MASKS)
        given = {
            tuple(source.record.outputs) for source in (settings.start_from, *settings.teachers) if source
        }
        if not given:
            firsts = [dataset.cases[0] for dataset in self.sets if dataset.meaning in labelled]
            labelled |= {HEART for case in firsts if read_masks(case).heart is not None}
            return [name for name in MASKS if name in labelled]
        outputs = given.pop()
        if given or not labelled <= set(outputs):
            raise LungsegError(
                "The weights and the teachers must give the same masks, and all that the sets mark."
            )
        return list(outputs)

    def describe(self) -> str:
        return f"{' + '.join(self.names)} ({len(self.train)} films, and {len(self.validation)} to validate)"

    def train_items(self) -> list[dict[str, Any]]:
        return self._items(self.train)

    def validation_items(self) -> list[dict[str, Any]]:
        """Return this process's share, or all if there are too few to go round."""
        count, films = hardware.world_size(), self.validation
        return self._items(films[hardware.rank() :: count] if len(films) >= count else films)

    def _items(self, cases: Sequence[Case]) -> list[dict[str, Any]]:
        return [
            {"image": case.image, "label": case, "meaning": self.meanings[case.dataset]}
            | {"dataset": case.dataset, "split": case.split, "group": case.group}
            for case in cases
        ]


class Batches:
    """Stacks cached films into batches, in this process: there is nothing left for workers to do."""

    def __init__(self, dataset: CacheDataset, batch_size: int) -> None:
        self.dataset: Any = dataset
        self.batch_size = batch_size
        self.order = np.arange(len(self.dataset))

    def __len__(self) -> int:
        return math.ceil(len(self.order) / self.batch_size)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        for start in range(0, len(self.order), self.batch_size):
            films = [self.dataset[int(index)] for index in self.order[start : start + self.batch_size]]
            yield {key: torch.stack([film[key] for film in films]) for key in ("image", "label")}


class ShuffledBatches(Batches):
    """An epoch of `films` films, or one of each, shared among the processes in whole batches.

    A set, or a `set/group`, that is named in `repeats` is drawn that many times as often as the others.
    """

    def __init__(
        self,
        dataset: CacheDataset,
        batch_size: int,
        films: int | None = None,
        repeats: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(dataset, batch_size)
        times = repeats or {}
        counts = [
            times.get(f"{item['dataset']}/{item.get('group')}", times.get(item["dataset"], 1))
            for item in self.dataset.data
        ]
        self.pool = np.repeat(self.order, counts)
        step = batch_size * hardware.world_size()
        self.films = math.ceil((films or len(self.order)) / step) * step
        self.shuffle(seed=0, epoch=1)

    def shuffle(self, seed: int, epoch: int) -> None:
        # Epochs are slices of one endless series of shuffles, so that every film has its turn.
        first, offset = divmod((epoch - 1) * self.films, len(self.pool))
        rounds = range(first, first + math.ceil((offset + self.films) / len(self.pool)))
        series = np.concatenate([np.random.default_rng([seed, n]).permutation(self.pool) for n in rounds])
        self.order = series[offset : offset + self.films][hardware.rank() :: hardware.world_size()]


class PrepareBatch:
    """Moves a batch to the device, and augments it there."""

    def __init__(self, augmentation: Callable | None = None) -> None:
        self.augmentation = augmentation

    def __call__(self, batch: Mapping[str, Tensor], device: torch.device, *_: Any) -> tuple[Tensor, Any]:
        films = hardware.on_device(batch, device)
        if self.augmentation is not None:  # taking a Compose's truth value would reseed it
            films = self.augmentation(films)
        return films["image"], (films["label"], films["pose"]) if "pose" in films else films["label"]
