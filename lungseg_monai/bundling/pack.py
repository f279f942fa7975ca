"""One zip file with all that a collaborator needs, and nothing about patients or this machine."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

import yaml
from monai.bundle import ReferenceResolver

from lungseg_monai.bundling import wheel
from lungseg_monai.bundling.catalogue import read_config
from lungseg_monai.bundling.configs import as_json, fit_to_weights
from lungseg_monai.bundling.export import export_onnx
from lungseg_monai.bundling.model_card import with_weights
from lungseg_monai.bundling.scores import SCORES_FILE, find_scores
from lungseg_monai.datasets.public import public_sets
from lungseg_monai.errors import LungsegError
from lungseg_monai.io.atomic import atomic_path
from lungseg_monai.resources import MANIFESTS_DIR, read_licence
from lungseg_monai.training.weights import Record, Weights

FORMAT = 1
_LOCAL_SETTINGS = (
    "dataset_dir",
    "manifest",
    "output_dir",
    "weights",
    "resume",
    "imagenet",
    "teacher",
    "device",
)
_ABSOLUTE_PATH = re.compile(r"""(^|['"\s(])(~?/[^/\s]+/|[A-Za-z]:[\\/]|\\\\)""")


def pack(bundle_root: Path, weights: Weights | None, path: Path) -> list[str]:
    """Write the zip, and return the names in it. Without weights, the bundle is packed for training only."""
    configs = {file.name: _portable_config(file) for file in sorted(bundle_root.glob("configs/*.json"))}
    record, scores = (weights.record, find_scores(weights)) if weights else (None, None)
    configs = fit_to_weights(configs, record) if record else configs
    card = (bundle_root / "docs" / "README.md").read_text(encoding="utf-8")
    files = {f"configs/{name}": as_json(config).encode() for name, config in configs.items()}
    files["configs/logging.conf"] = (bundle_root / "configs" / "logging.conf").read_bytes()
    files["docs/README.md"] = with_weights(card, record, scores).encode()
    files["LICENSE"] = read_licence()
    files[f"package/{wheel.FILE_NAME}"] = wheel.build_wheel(_read_portably)
    if scores:
        files[SCORES_FILE.as_posix()] = as_json(scores).encode()
    if weights:
        files |= _model_files(bundle_root, weights) | _manifest_files(weights.record)
    folder = configs["train.json"]["bundle"]
    with atomic_path(path) as partial:
        partial.write_bytes(wheel.zipped({f"{folder}/{name}": content for name, content in files.items()}))
    return list(files)


def _model_files(bundle_root: Path, weights: Weights) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        exported = Path(folder, "model.onnx")
        export_onnx(bundle_root, weights, exported)
        return {"models/model.pt": weights.path.read_bytes(), "models/model.onnx": exported.read_bytes()}


def _manifest_files(record: Record) -> dict[str, bytes]:
    """Public sets travel with their splits. A user's own manifest lists patients, so only its name does."""
    public = [name for name in record.trained_on if name in public_sets()]
    summary = {
        "format": FORMAT,
        "masks": record.outputs,
        "training_films": len(record.fingerprints),
        "sets": [{"name": name, "public": name in public} for name in record.trained_on],
    }
    files = {f"data_manifests/{f.name}": f.read_bytes() for n in public for f in MANIFESTS_DIR.glob(f"{n}.*")}
    return {"docs/manifest.yaml": yaml.safe_dump(summary, sort_keys=False).encode(), **files}


def _read_portably(path: Path) -> bytes:
    is_config = path.parent.name == "configs" and path.suffix == ".json"
    return as_json(_portable_config(path)).encode() if is_config else path.read_bytes()


def _portable_config(path: Path) -> dict[str, Any]:
    """Return a config without the paths that a user may have typed into it."""
    config = read_config(path.parents[1], path.name)
    config |= dict.fromkeys(config.keys() & _LOCAL_SETTINGS)
    if "bundle_root" in config:
        config["bundle_root"] = {"_target_": "lungseg_monai.training.find_bundle_root"}
    _refuse_paths(config, "", path)
    return config


def _refuse_paths(value: Any, where: str, path: Path) -> None:
    if isinstance(value, dict | list):
        for _, inner_id, inner in ReferenceResolver.iter_subconfigs(where, value):
            _refuse_paths(inner, inner_id, path)
    elif isinstance(value, str) and _ABSOLUTE_PATH.search(value):
        raise LungsegError(f"{path} holds a local path at '{where}': {json.dumps(value)}. Remove it first.")
