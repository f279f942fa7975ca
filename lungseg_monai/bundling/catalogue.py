"""The bundles at hand: those in `./bundles`, and those that came with the package."""

import json
import shutil
from pathlib import Path
from typing import Any

from lungseg_monai.errors import LungsegError, UsageError, did_you_mean
from lungseg_monai.resources import BUNDLES_DIR

LOCAL_DIR = Path("bundles")


def bundles_in(folder: Path) -> dict[str, Path]:
    return {path.parents[1].name: path.parents[1] for path in sorted(folder.glob("*/configs/train.json"))}


def list_bundles() -> dict[str, Path]:
    """Return the bundles by name. A copy in `./bundles` wins, since that is the one that users train."""
    return bundles_in(BUNDLES_DIR) | bundles_in(LOCAL_DIR)


def find_bundle(name: str) -> Path:
    """Return a bundle's folder, given its name or the folder itself."""
    if (Path(name) / "configs" / "train.json").is_file():
        return Path(name)
    bundles = list_bundles()
    if name not in bundles:
        raise UsageError(f"There is no bundle '{name}'. {did_you_mean(name, bundles)}")
    return bundles[name]


def read_config(bundle_root: Path, file_name: str) -> dict[str, Any]:
    path = bundle_root / "configs" / file_name
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise LungsegError(f"{path} is not valid JSON: {error}") from error


def copy_bundles(names: list[str], destination: Path) -> list[Path]:
    """Copy the package's bundles (all, if none is named) into a folder. Nothing is overwritten."""
    own = bundles_in(BUNDLES_DIR)
    for name in names:
        if name not in own:
            raise UsageError(f"There is no bundle '{name}'. {did_you_mean(name, own)}")
        if (destination / name).exists():
            raise LungsegError(f"{destination / name} already exists.")
    missing = [name for name in dict.fromkeys(names or own) if not (destination / name).exists()]
    return [shutil.copytree(own[name], destination / name, copy_function=shutil.copyfile) for name in missing]
