"""A training run's settings: what was given, over the weights' own, over the preset's."""

import sys
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import torch

from lungseg_monai.errors import UsageError, did_you_mean
from lungseg_monai.training import hardware, runs, sources
from lungseg_monai.training.invocation import given_overrides, torchrun_command
from lungseg_monai.training.values import parse_given
from lungseg_monai.training.weights import Weights

# All that may change when a run is resumed. The rest would make it another run.
_FREE_ON_RESUME = {"resume", "epochs", "patience", "device", "amp", "compile", "dataset_dir"}
_FINE_TUNING_FACTOR = 0.3  # of the preset's learning rate, which would undo much of what weights know
_NOT_STORED = {"bundle_root", "output_dir", "resumed", "start_from", "teachers", "device", "precision"}


@dataclass(frozen=True)
class TrainingSettings:
    bundle: str
    bundle_root: Path
    output_dir: Path
    preset: str
    epochs: int
    batch_size: int
    learning_rate: float
    image_size: int
    width: int
    kl_weight: float
    device: torch.device
    precision: torch.dtype
    amp: bool = True
    compile: bool = False
    seed: int = 0
    patience: int = 0
    films_per_epoch: int | None = None
    dataset_dir: str | None = None
    manifest: list[str] = field(default_factory=list)
    weights: str | None = None
    imagenet: str | None = None
    teacher: list[str] = field(default_factory=list)
    overrides: dict[str, str] = field(default_factory=dict)
    """Overrides of anything but the top-level settings, which a resumed run must repeat."""
    processes: int = 1
    resumed: bool = False
    start_from: Weights | None = None
    teachers: tuple[Weights, ...] = ()

    @property
    def scale_loss(self) -> bool:
        return self.precision == torch.float16

    @property
    def precision_name(self) -> str:
        return str(self.precision).removeprefix("torch.")

    @property
    def shows_progress(self) -> bool:
        return hardware.rank() == 0 and sys.stderr.isatty()

    def stored(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in _NOT_STORED}


def training_settings(
    bundle: str, bundle_root: str, presets: dict[str, dict[str, Any]], **typed: Any
) -> TrainingSettings:
    if hardware.launched_processes() != hardware.world_size():
        raise UsageError(f"Under torchrun, add multi_gpu_train.json:\n  {torchrun_command(bundle_root)}")
    given = parse_given(typed)
    situation: dict[str, Any] = {
        "processes": hardware.world_size(),
        "overrides": {k: str(v) for k, v in given_overrides().items() if k not in (*typed, "bundle_root")},
    }
    device = hardware.choose_device(given.pop("device", None))
    if "resume" in given:
        values = _resumed(bundle, given, situation)
    else:
        values = _fresh(bundle, Path(str(bundle_root)), presets, given, device)
        if "teacher" in typed and "weights" in given:  # or it would forget the masks that the new films lack
            values.setdefault("teacher", [given["weights"]])
    teachers = tuple(
        runs.find_weights(path, bundle, Path(str(bundle_root))) for path in values.get("teacher", [])
    )
    if len({tuple(teacher.record.outputs) for teacher in teachers}) > 1:
        raise UsageError("The teachers do not all give the same masks.")
    values |= {"teachers": teachers, "teacher": [str(teacher.path.absolute()) for teacher in teachers]}
    return TrainingSettings(
        bundle=bundle,
        bundle_root=Path(str(bundle_root)),
        device=device,
        precision=hardware.choose_precision(device, values.get("amp", True)),
        **values | situation,
    )


def _fresh(
    bundle: str, bundle_root: Path, presets: dict[str, Any], given: dict[str, Any], device: torch.device
) -> dict[str, Any]:
    preset = given.get("preset")
    if preset is not None and preset not in presets:
        raise UsageError(f"There is no preset '{preset}'. {did_you_mean(preset, presets)}")
    if preset == "demo" and given.keys() & {"dataset_dir", "manifest"}:
        raise UsageError(
            "The demo preset trains on phantoms. For real films, leave it out or use --preset cpu."
        )
    dataset_dir = None if preset == "demo" else sources.find_dataset_dir(given.get("dataset_dir"))
    if preset is None:
        has_data = dataset_dir or given.get("manifest")
        preset = "demo" if not has_data else "paper" if device.type == "cuda" else "cpu"
    values = presets[preset]["settings"] | given
    if "weights" in given:
        start = runs.find_weights(given["weights"], bundle, bundle_root)
        values |= {"start_from": start, "weights": str(start.path.absolute())}
        values["learning_rate"] *= 1 if "learning_rate" in given else _FINE_TUNING_FACTOR
        values |= {
            "width": check_width(given, start),
            "image_size": given.get("image_size", start.record.image_size),
        }
    return values | {
        "preset": preset,
        "dataset_dir": dataset_dir and str(dataset_dir.absolute()),
        "manifest": sources.stored_manifests(given.get("manifest", [])),
        "output_dir": hardware.from_first_process(Path(given.get("output_dir") or runs.new_folder(bundle))),
    }


def check_width(given: dict[str, Any], weights: Weights) -> int:
    """Return the weights' width, which `--width` cannot change."""
    width = weights.record.arguments["width"]
    if given.get("width", width) != width:
        raise UsageError(f"{weights.path} has width {width}, and does not fit --width {given['width']}.")
    return width


def _resumed(bundle: str, given: dict[str, Any], situation: dict[str, Any]) -> dict[str, Any]:
    run = Path(given["resume"])
    if given["resume"] == "latest":
        if not (unfinished := runs.unfinished_runs(bundle)):
            raise UsageError(f"{runs.RUNS_DIR}/ holds no unfinished run of {bundle}.")
        run = unfinished[-1]
    run = run.parent if run.is_file() else run
    stored = runs.read_settings(run)
    if Path(given.pop("output_dir", run)).resolve() != run.resolve():
        raise UsageError(f"A resumed run stays in its folder, {run}. Leave --output_dir out.")
    if "manifest" in given:
        given["manifest"] = sources.stored_manifests(given["manifest"])
    for name in ("weights", "teacher"):
        if stored[name]:
            given.pop(name, None)
    for name, value in (given | situation | {"bundle": bundle}).items():
        if name not in _FREE_ON_RESUME and value != stored[name]:
            raise UsageError(f"{run} was started with {name} {stored[name]}, and cannot go on with {value}.")
    if "dataset_dir" in given:
        given["dataset_dir"] = str(Path(str(sources.find_dataset_dir(given["dataset_dir"]))).absolute())
    names = {f.name for f in fields(TrainingSettings)} - _NOT_STORED - {"bundle"}
    values = {name: value for name, value in (stored | given).items() if name in names}
    # Once an epoch is saved, the run no longer needs the weights that it began with.
    start = run / runs.LAST if (run / runs.LAST).is_file() else stored["weights"]
    start_from = runs.find_weights(str(start), bundle, run) if start else None
    return values | {"output_dir": run, "resumed": True, "start_from": start_from}
