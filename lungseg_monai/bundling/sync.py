"""Write the bundles' generated files from `bundles/definitions/`."""

import json
from pathlib import Path

from lungseg_monai.bundling.configs import build_configs
from lungseg_monai.io.atomic import atomic_path
from lungseg_monai.training.weights import read_weights


def generated_files(bundles_dir: Path) -> dict[Path, str]:
    definitions, files = bundles_dir / "definitions", {}
    for recipe in sorted(definitions.glob("recipes/*.yaml")):
        root = bundles_dir / recipe.stem
        weights = root / "models" / "model.pt"
        record = read_weights(weights, recipe.stem).record if weights.is_file() else None
        for name, config in build_configs(definitions, recipe.stem, record).items():
            files[root / "configs" / name] = json.dumps(config, indent=2) + "\n"
        files[root / "configs" / "logging.conf"] = (definitions / "logging.conf").read_text()
    return files


def sync(bundles_dir: Path) -> None:
    for path, text in generated_files(bundles_dir).items():
        with atomic_path(path) as partial:
            partial.write_text(text, encoding="utf-8")
