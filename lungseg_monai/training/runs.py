"""Run folders: where they go, what is in them, and which one a user means."""

import json
import os
from datetime import datetime
from pathlib import Path
from typing import Any

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.io.atomic import atomic_path
from lungseg_monai.training.weights import Weights, read_weights

FORMAT = 1
RUNS_DIR = Path("runs")
SETTINGS, BEST, LAST = "settings.json", "model.pt", "last.pt"


def new_folder(bundle: str, prefix: str = "") -> Path:
    """Return a folder named by the time, to the millisecond since a sweep starts many runs at once."""
    return RUNS_DIR / bundle / f"{prefix}{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]


def read_settings(run: Path) -> dict[str, Any]:
    try:
        settings = json.loads((run / SETTINGS).read_bytes())
        version = settings["format"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise LungsegError(f"{run} is not a run folder: it has no readable {SETTINGS}.") from error
    if version > FORMAT:
        raise LungsegError(f"{run} has format {version}, which needs a newer lungseg_monai.")
    return settings


def write_settings(run: Path, settings: dict[str, Any]) -> None:
    with atomic_path(run / SETTINGS) as partial:
        partial.write_text(json.dumps({"format": FORMAT, **settings}, indent=2) + "\n")


def list_runs(bundle: str) -> list[Path]:
    """Return the bundle's runs under `runs/`, the one that was last started or finished at the end."""
    found = sorted([*RUNS_DIR.glob(f"*/{SETTINGS}"), *RUNS_DIR.glob(f"*/*/{SETTINGS}")], key=os.path.getmtime)
    return [path.parent for path in found if _is_run_of(bundle, path.parent)]


def unfinished_runs(bundle: str) -> list[Path]:
    return [run for run in list_runs(bundle) if not read_settings(run)["finished"]]


def has_weights(bundle: str, bundle_root: Path) -> bool:
    return any((folder / BEST).is_file() for folder in (bundle_root / "models", *list_runs(bundle)))


def no_weights(bundle: str) -> str:
    return f"{bundle} comes without weights. Train it, or give --weights PATH."


def find_weights(choice: str | None, bundle: str, bundle_root: Path) -> Weights:
    """Read the weights that `--weights` names: by default the bundle's own, unless a run competes."""
    shipped = bundle_root / "models" / BEST
    trained = [run / BEST for run in list_runs(bundle) if (run / BEST).is_file()]
    if choice is None and trained:
        raise UsageError(
            f"Which weights? {RUNS_DIR}/ holds a run of {bundle}. Add one of:\n"
            + "  --weights shipped   the bundle's own\n" * shipped.is_file()
            + f"  --weights latest    {trained[-1].parent}\n"
            + "  --weights PATH      a run folder or a checkpoint"
        )
    if choice in (None, "shipped"):
        path, missing = shipped, no_weights(bundle)
    elif choice == "latest":
        if not trained:
            raise UsageError(f"--weights latest: {RUNS_DIR}/ holds no run of {bundle} with a {BEST}.")
        path, missing = trained[-1], ""
    else:
        given = Path(str(choice))
        path = next((p for p in (given / BEST, given / "models" / BEST) if p.is_file()), given)
        missing = f"--weights {given} is neither a checkpoint nor a folder with a {BEST}."
    if not path.is_file():
        raise UsageError(missing)
    return read_weights(path, bundle)


def _is_run_of(bundle: str, folder: Path) -> bool:
    try:
        return read_settings(folder).get("bundle") == bundle
    except LungsegError:  # another tool's folder
        return False
