"""A training run's first and last words."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from lungseg_monai.training import runs
from lungseg_monai.training.invocation import bundle_command
from lungseg_monai.training.settings import TrainingSettings
from lungseg_monai.training.sources import GET_DATA


def opening(settings: TrainingSettings, epochs_done: int) -> str:
    s = settings
    length = f"{s.epochs} epoch{'s' * (s.epochs != 1)}"
    where = f"{s.processes} × {s.device.type}" if s.processes > 1 else s.device.type
    lines = [
        f"Width {s.width} at {s.image_size}², {length} in batches of {s.batch_size}, "
        f"on {where} in {s.precision_name}. Writing to {s.output_dir}"
    ]
    if epochs_done:
        lines.append(f"Resuming after epoch {epochs_done}.")
    elif s.start_from:
        lines.append(f"Starting from {s.start_from.describe()}.")
    others = [run for run in runs.unfinished_runs(s.bundle) if run.resolve() != s.output_dir.resolve()]
    if others and not s.resumed:
        other = shlex.quote(str(others[-1]))
        lines.append(f"{other} is unfinished. To continue it instead, add --resume {other}")
    return "\n".join(lines)


def how_to_resume(settings: TrainingSettings) -> str:
    if settings.processes > 1:
        return f"Continue by adding --resume {shlex.quote(str(settings.output_dir))}"
    command = bundle_command(settings.bundle_root, "train", resume=settings.output_dir, **settings.overrides)
    return f"Continue with:\n  {command}"


def closing(settings: TrainingSettings, data: str, best: Mapping[str, float]) -> str:
    s = settings
    bundle = s.bundle if s.bundle_root == Path("bundles", s.bundle) else str(s.bundle_root)
    pack = ["lungseg", "bundle", "pack", bundle, "--run", str(s.output_dir), "-o", f"{s.bundle}.zip"]
    lines = [
        f"\nEvaluate it:\n  {bundle_command(s.bundle_root, 'evaluate', weights=s.output_dir)}",
        f"Pack it for a collaborator:\n  {shlex.join(pack)}\n",
    ]
    if s.preset == "demo":
        lines.append(f"This was a demo: its weights are of no use on real films. {GET_DATA}")
    lines.append(
        f"Trained {s.bundle} with preset {s.preset} on {data}: best validation Dice {best['val_dice']:.4f}, "
        f"at epoch {best['epoch']}, in {s.output_dir / runs.BEST}"
    )
    return "\n".join(lines)
