"""One check for every bundle, through MONAI's own tools."""

import contextlib
import io
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch
from monai.bundle import ConfigParser, ConfigWorkflow, ckpt_export, verify_net_in_out
from torch.optim.swa_utils import update_bn

from lungseg_monai.bundling.catalogue import read_config
from lungseg_monai.bundling.configs import as_json, fit_to_weights
from lungseg_monai.bundling.export import export_onnx, phantom_batch
from lungseg_monai.errors import LungsegError
from lungseg_monai.training import weights as weights_file

_TRIAL_SIZE = 64


def verify(bundle_root: Path) -> Iterator[str]:
    """Run each check, and yield its name once it has passed.

    A bundle without weights is checked with random ones, at its demo width.
    """
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        own = bundle_root / "models" / "model.pt"
        root = bundle_root if own.is_file() else _with_random_weights(bundle_root, scratch / "bundle")
        weights = weights_file.read_weights(root / "models" / "model.pt")
        checks = {
            "check_properties": lambda: _check_properties(root, scratch),
            "verify_net_in_out": lambda: verify_net_in_out("network_def", **_files(root), device="cpu"),
            "ckpt_export": lambda: _check_torchscript(root, weights, scratch / "model.ts"),
            "ONNX export": lambda: export_onnx(root, weights, scratch / "model.onnx"),
        }
        for name, check in checks.items():
            with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
                check()
            yield name


def _files(root: Path) -> dict:
    return {
        "config_file": str(root / "configs/inference.json"),
        "meta_file": str(root / "configs/metadata.json"),
    }


def _with_random_weights(bundle_root: Path, copy: Path) -> Path:
    configs = {path.name: read_config(bundle_root, path.name) for path in bundle_root.glob("configs/*.json")}
    train = ConfigParser(read_config(bundle_root, "train.json"))
    arguments = train.get_parsed_content("presets#demo#network") | {
        "width": train["presets#demo#settings#width"]
    }
    train.update({f"network_def#{key}": value for key, value in arguments.items()})
    network = train.get_parsed_content("network_def")
    # With BatchNorm's first statistics, a deep network's output would be constant, and equal any export's.
    update_bn([phantom_batch(_TRIAL_SIZE)], network)
    outputs = network.arguments.get("masks", ["lungs"])
    record = weights_file.Record(
        train["bundle"], network.arguments, _TRIAL_SIZE, "demo", True, outputs, [], []
    )
    weights_file.save(weights_file.labelled_state(network, record), copy / "models" / "model.pt")
    (copy / "configs").mkdir()
    for name, config in fit_to_weights(configs, record).items():
        (copy / "configs" / name).write_text(as_json(config))
    (copy / "configs" / "logging.conf").write_bytes((bundle_root / "configs" / "logging.conf").read_bytes())
    return copy


def _check_properties(root: Path, scratch: Path) -> None:
    for name, kind, settings in (("train", "train", {"preset": "demo"}), ("inference", "infer", {})):
        workflow = ConfigWorkflow(
            str(root / "configs" / f"{name}.json"),
            workflow_type=kind,
            weights="shipped",
            output_dir=str(scratch / name),
            **settings,
        )
        workflow.initialize()
        if missing := workflow.check_properties():
            raise LungsegError(f"{name}.json lacks the properties {missing}.")


def _check_torchscript(root: Path, weights: weights_file.Weights, path: Path) -> None:
    ckpt_export("network_def", path, str(weights.path), use_trace=True, **_files(root))
    network = weights.build(
        ConfigParser(read_config(root, "inference.json")).get_parsed_content("network_def")
    )
    film = torch.rand(1, 1, weights.record.image_size, weights.record.image_size)
    with torch.no_grad():
        if not torch.allclose(torch.jit.load(path)(film), network(film), atol=1e-4):
            raise LungsegError("The TorchScript export differs from the network.")
