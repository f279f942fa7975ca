"""Run folders: finding them, reading them, and grouping the seeds of one network."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.evaluation.comparison.published import BUNDLES
from lungseg_monai.evaluation.history import History, read_history
from lungseg_monai.evaluation.report import SUMMARY_FILE, read_scores, read_summary, read_versioned_json
from lungseg_monai.evaluation.scores import FilmScore

_SETTINGS_FORMAT = 1
# Runs of a bundle are seeds of one network only when they agree on these.
_RECIPE = (
    *("preset", "trained_on", "width", "image_size", "epochs", "batch_size", "learning_rate"),
    *("films_per_epoch", "overrides", "parameters", "kl_weight", "weights"),
)


@dataclass(frozen=True, eq=False)
class Run:
    name: str  # relative, so that a report holds no local paths
    folder: Path
    settings: dict[str, Any]
    history: History
    context: dict[str, Any]  # like `scores`, empty until the run is evaluated
    scores: list[FilmScore]

    @property
    def films_seen(self) -> int:
        return int(self.history["films_seen"][-1])

    def mask_path(self, dataset: str, case: str) -> Path:
        return self.folder / "evaluation" / "masks" / dataset / f"{case}.png"


@dataclass(frozen=True, eq=False)
class Network:
    """A bundle and a recipe, with a run for each seed."""

    name: str
    bundle: str
    runs: list[Run]


def read_runs(paths: Sequence[Path]) -> tuple[list[Run], list[str]]:
    """Return the runs at or below `paths`, and the names of those that have finished no epoch."""
    folders = sorted({folder.resolve() for path in paths for folder in _find_runs(path)})
    common = Path(os.path.commonpath([folder.parent for folder in folders]))
    names = {folder: folder.relative_to(common).as_posix() for folder in folders}
    started = [folder for folder in folders if (folder / "metrics.csv").is_file()]
    if not started:
        raise LungsegError("None of the runs has finished an epoch: they have no metrics.csv.")
    runs = [_read_run(folder, names[folder]) for folder in started]
    return runs, [names[folder] for folder in folders if folder not in started]


def _find_runs(path: Path) -> list[Path]:
    if not path.is_dir():
        raise UsageError(f"{path} is not a folder. Give run folders, or folders that hold runs.")
    found, visited = [], set()
    for folder, subfolders, files in os.walk(path, followlinks=True):
        real = Path(folder).resolve()
        is_run = "settings.json" in files
        if is_run:
            found.append(real)
        subfolders[:] = [] if is_run or real in visited else [name for name in subfolders if name[0] != "."]
        visited.add(real)
    if not found:
        raise UsageError(f"{path} holds no run: no folder in it has a settings.json.")
    return found


def _read_run(folder: Path, name: str) -> Run:
    settings = read_versioned_json(folder / "settings.json", _SETTINGS_FORMAT)
    history = read_history(folder / "metrics.csv")
    if "bundle" not in settings or "films_seen" not in history:
        raise LungsegError(f"{folder} is not a run of lungseg: it records no bundle or no films seen.")
    evaluation = folder / "evaluation"
    if not (evaluation / SUMMARY_FILE).is_file():
        return Run(name, folder, settings, history, {}, [])
    return Run(name, folder, settings, history, read_summary(evaluation)["context"], read_scores(evaluation))


def group_seeds(runs: Iterable[Run]) -> list[Network]:
    """Return the networks in the papers' order. Recipes of one bundle are named by how they differ."""
    recipes: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(runs, key=lambda run: run.settings.get("seed") or 0):
        recipes[run.settings["bundle"]][json.dumps([run.settings.get(key) for key in _RECIPE])].append(run)

    networks = []
    for bundle in [name for name in BUNDLES if name in recipes] + sorted(recipes.keys() - set(BUNDLES)):
        variants = list(recipes[bundle].values())
        for seeds in variants:
            name = bundle if len(variants) == 1 else f"{bundle} ({_distinction(seeds, variants)})"
            networks.append(Network(name, bundle, seeds))
    return networks


def _distinction(seeds: list[Run], variants: list[list[Run]]) -> str:
    """Name the first setting that no other variant shares, or else the run."""
    for key in _RECIPE[:-1]:  # weights are a local path
        value = seeds[0].settings.get(key)
        if sum(other[0].settings.get(key) == value for other in variants) == 1:
            return f"{key} {setting_text(value)}"
    return seeds[0].name


def setting_text(value: object) -> str:
    if isinstance(value, list):
        return " + ".join(sorted(map(str, value)))
    return "unset" if value is None else str(value)


def describe_differences(networks: Sequence[Network]) -> list[str]:
    """Return a sentence for each thing that makes the runs' comparison unfair or incomplete."""
    runs = [run for network in networks for run in network.runs]
    values = {
        "preset": [setting_text(run.settings.get("preset")) for run in runs],
        "training data": [setting_text(run.settings.get("trained_on")) for run in runs],
        "image size": [setting_text(run.settings.get("image_size")) for run in runs],
        "films seen": [f"{run.films_seen:,}" for run in runs],
    }
    notes = []
    for what, of_each_run in values.items():
        names = defaultdict(list)
        for run, value in zip(runs, of_each_run, strict=True):
            names[value].append(run.name)
        if len(names) > 1:
            parts = "; ".join(f"{value} ({_some(names[value])})" for value in names)
            notes.append(f"The runs differ in {what}: {parts}.")
    if "demo" in values["preset"]:
        notes.append("Demo runs learn generated phantoms, and their figures say nothing about real films.")
    if names_without := [run.name for run in runs if not run.scores]:
        notes.append(f"Not evaluated, so only in the training tables: {', '.join(names_without)}.")
    for network in networks:
        if len({run.settings.get("seed") for run in network.runs}) < len(network.runs):
            notes.append(f"Runs of {network.name} repeat a seed, so their spread is not that between seeds.")
    return notes


def _some(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{len(names)} runs"
