"""The evaluation workflow: which films are scored, and their report."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Events
from monai.engines.utils import IterationEvents
from torch import nn

from lungseg_monai.datasets import (
    Case,
    Dataset,
    Reference,
    find_datasets,
    load_manifest,
    read_reference,
    require_sound,
)
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.evaluation import SEEN_IN_TRAINING, FilmScore, format_summary, score_film, write_report
from lungseg_monai.processing.anatomy import HEART
from lungseg_monai.training import runs, sources
from lungseg_monai.training.applying import ApplyingSettings, FilmLoader
from lungseg_monai.training.weights import fingerprint


class Evaluation:
    """Scores the validation split of what the weights were trained on, and every test set that is present."""

    def __init__(self, settings: ApplyingSettings, loss: nn.Module) -> None:
        self.settings, self.loss, self.record = settings, loss, settings.weights.record
        run = settings.weights.path.parent
        self.trained_with = runs.read_settings(run) if (run / runs.SETTINGS).is_file() else {}
        # A run's own folder gets only its standard evaluation, which `compare` and `pack` read.
        standard = self.trained_with and settings.weights.path.name == runs.BEST and not settings.manifest
        default = run / "evaluation" if standard else runs.new_folder(self.record.bundle, "evaluation-")
        self.output_dir = settings.output_dir or default
        self.masks_dir = self.output_dir / "masks"
        self.dataset_dir: Path | None = None
        self.manifests = settings.manifest or self._run_manifests()
        self.meanings: dict[str, str] = {}
        self.cases = self._choose_cases()
        self.scores: list[FilmScore] = []

    def items(self) -> list[dict[str, Any]]:
        return [
            {"image": case.image, "label": case, "case": case, "meaning": meaning}
            | {"mask_names": {meaning: f"{case.dataset}/{case.id}.png"}}
            for case in self.cases
            for meaning in [self.meanings[case.dataset]]
        ]

    def _run_manifests(self) -> list[str]:
        """Return the manifest files that the run was trained on. Sets that it named are found anyway."""
        files = [name for name in self.trained_with.get("manifest", []) if Path(name).is_absolute()]
        for missing in (name for name in files if not Path(name).is_file()):
            print(f"{missing} is gone, so its validation split is left out. Give --manifest if it has moved.")
        return [name for name in files if Path(name).is_file()]

    def _choose_cases(self) -> list[Case]:
        if self.record.demo:
            if self.settings.dataset_dir or self.settings.manifest:
                raise self.settings.refuse_demo()
            phantoms = sources.demo_set(self.output_dir)
            self.meanings[phantoms.name] = phantoms.meaning
            return phantoms.split("validation")
        sets = [replace(dataset, cases=tuple(self._held_out(dataset))) for dataset in self._find_sets()]
        if not any(dataset.cases for dataset in sets):
            raise UsageError(
                f"There are no films to score. Give --dataset_dir or --manifest. {sources.GET_DATA}"
            )
        for dataset in sets:
            self.meanings[dataset.name] = dataset.meaning
            if dataset.cases:
                require_sound([dataset])
        seen = set(self.record.fingerprints)
        return [
            replace(case, group=SEEN_IN_TRAINING) if fingerprint(case.image) in seen else case
            for dataset in sets
            for case in dataset.cases
        ]

    def _find_sets(self) -> list[Dataset]:
        self.dataset_dir = sources.find_dataset_dir(
            self.settings.dataset_dir or self.trained_with.get("dataset_dir")
        )
        named = [load_manifest(manifest, self.dataset_dir) for manifest in self.manifests]
        outputs = self.record.outputs
        for dataset in named if self.settings.manifest else ():
            if dataset.meaning not in outputs:
                raise LungsegError(
                    f"{dataset.name} marks {dataset.meaning}, and the weights {', '.join(outputs)}."
                )
        found = find_datasets(self.dataset_dir) if self.dataset_dir and not self.settings.manifest else {}
        sets = found | {dataset.name: dataset for dataset in named}
        return [dataset for dataset in sets.values() if dataset.meaning in outputs]

    def _held_out(self, dataset: Dataset) -> list[Case]:
        if dataset.name in self.record.trained_on:
            return [case for case in dataset.cases if case.split != "train"]
        if self.settings.manifest:  # asked for by name, and new to the weights: all of it is a test
            return [replace(case, split="test") for case in dataset.cases]
        return dataset.split("test")

    def run(self, engine: Any) -> None:
        engine.add_event_handler(Events.ITERATION_STARTED, self._start_clock)
        engine.add_event_handler(IterationEvents.FORWARD_COMPLETED, self._measure)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._score)
        engine.run()
        self._report(engine.data_loader)

    def _start_clock(self) -> None:
        self.began = time.perf_counter()

    def _measure(self, engine: Any) -> None:
        logits, labels = engine.state.output["pred"], engine.state.output["label"]
        if logits.is_cuda:
            torch.cuda.synchronize(logits.device)
        self.milliseconds = 1000 * (time.perf_counter() - self.began) / len(logits)
        self.losses = [float(self.loss(*pair)) for pair in zip(logits.split(1), labels.split(1), strict=True)]

    def _score(self, engine: Any) -> None:
        for film, output, loss in zip(engine.state.batch, engine.state.output, self.losses, strict=True):
            case, masks = film["case"], output["pred"]
            self._add(case, masks, film["reference"], loss=loss, milliseconds=self.milliseconds)

    def _add(self, case: Case, masks: dict[str, Any], reference: Reference, **measured: Any) -> None:
        names: dict[str, Any] = {key: getattr(case, key) for key in ("dataset", "split", "group", "patient")}
        lungs = masks.get(self.meanings[case.dataset])
        self.scores.append(
            score_film(lungs, reference.lungs, reference.spacing, case=case.id, **names, **measured)
        )
        # In the row of all validation films, hearts would be pooled with lungs.
        if reference.heart is not None and HEART in self.record.outputs and case.split != "validation":
            names["dataset"] += " (heart)"
            self.scores.append(
                score_film(masks.get(HEART), reference.heart, reference.spacing, case=case.id, **names)
            )

    def _report(self, loader: FilmLoader) -> None:
        for item, error in loader.failures:
            print(f"Counted as a failure: {error}")
            self._add(item["case"], {}, read_reference(item["case"]))
        context = {
            "bundle": self.record.bundle,
            "weights": str(self.settings.weights.path.absolute()),
            "weights_fingerprint": fingerprint(self.settings.weights.path),
            "trained_on": self.record.trained_on,
            "dataset_dir": self.dataset_dir and str(self.dataset_dir.absolute()),
            "manifest": next(iter(sources.stored_manifests(self.manifests)), None),
        }
        print(format_summary(write_report(self.scores, self.output_dir, context)))
        if seen := sum(case.group == SEEN_IN_TRAINING for case in self.cases):
            print(f"The weights were trained on {seen} of these films, which are scored apart.")
        print(
            f"The weights saw {' + '.join(self.record.trained_on)}. Scores and masks are in {self.output_dir}"
        )
