"""Write the bundles' generated files from `bundles/definitions/`."""

from pathlib import Path

from lungseg_monai.bundling.configs import as_json, build_configs, read_recipe
from lungseg_monai.bundling.export import export_onnx
from lungseg_monai.bundling.model_card import describe_network, with_weights
from lungseg_monai.bundling.scores import SCORES_FILE, find_scores
from lungseg_monai.errors import UsageError
from lungseg_monai.io.atomic import write_bytes
from lungseg_monai.training.weights import fingerprint, read_weights, save


def generated_files(bundles_dir: Path) -> dict[Path, str]:
    definitions = bundles_dir / "definitions"
    files: dict[Path, str] = {}
    if not definitions.is_dir():
        raise UsageError(f"There is no {definitions}. Run this in a checkout of lungseg.")
    for name in sorted(path.stem for path in definitions.glob("recipes/*.yaml")):
        root = bundles_dir / name
        weights = read_weights(path, name) if (path := root / "models" / "model.pt").is_file() else None
        record = weights.record if weights else None
        configs = build_configs(definitions, name, record)
        files |= {root / "configs" / file_name: as_json(config) for file_name, config in configs.items()}
        files[root / "configs" / "logging.conf"] = (definitions / "logging.conf").read_text()
        recipe = read_recipe(definitions, name)
        template = (definitions / recipe.get("card", "model_card.md")).read_text(encoding="utf-8")
        card = describe_network(name, recipe, configs["train.json"]["presets"], template)
        files[root / "docs" / "README.md"] = with_weights(
            card, record, find_scores(weights) if weights else None
        )
    return files


def sync(bundles_dir: Path) -> list[Path]:
    """Rewrite the files that are stale, and return them."""
    files = generated_files(bundles_dir)
    stale = [path for path, text in files.items() if not path.is_file() or path.read_bytes() != text.encode()]
    for path in stale:
        write_bytes(path, files[path].encode())
    return stale


def ship(bundles_dir: Path, run: Path) -> None:
    """Make an evaluated run's weights its bundle's own: the best, or those of a named checkpoint."""
    weights = read_weights(run if run.is_file() else run / "model.pt")
    root, scores = bundles_dir / weights.record.bundle, find_scores(weights)
    if scores is None or weights.record.demo:
        raise UsageError(f"{run} is a demo or has not been evaluated, so it cannot be shipped.")
    export_onnx(root, weights, root / "models" / "model.onnx")
    save(weights.state, shipped := root / "models" / "model.pt")  # without a last.pt's optimiser
    scores["context"]["weights_fingerprint"] = fingerprint(shipped)
    write_bytes(root / SCORES_FILE, as_json(scores).encode())
