"""A bundle's network and processing as one ONNX file."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from monai.bundle import ConfigParser

from lungseg_monai import transforms
from lungseg_monai.datasets import make_phantom
from lungseg_monai.errors import LungsegError
from lungseg_monai.inference.model_info import FINDINGS_NAME, INPUT_NAME, OUTPUT_NAME, ModelInfo
from lungseg_monai.io.atomic import write_bytes
from lungseg_monai.training.weights import Weights, fingerprint

_Steps = dict[Any, tuple[str, list[str]]]

# The transforms that can be repeated without torch: each one's step, and the settings that go with it.
_PREPROCESSING: _Steps = {
    transforms.LoadRadiographd: ("load", ["min_size"]),
    transforms.CropBorderd: ("crop_border", []),
    transforms.ResizeSquared: ("resize", ["size"]),
    transforms.NormaliseTonesd: ("normalise", []),
    transforms.PutRightd: ("put_right", []),
}
_POSTPROCESSING: _Steps = {
    transforms.KeepLungsd: ("keep_lungs", []),
    transforms.RestoreMaskd: ("restore", []),
}
_PLUMBING = (
    transforms.ToChannelTensord,
    transforms.NameChannelsd,
    transforms.JudgeMasksd,
    transforms.SaveMaskd,
)
_REQUIRED_STEPS = {"load", "resize", "restore"}
# Rounding may tip a tie in max-pooling the other way, which changes a few pixels around it.
_TOLERANCE, _SHARE_WITHIN_TOLERANCE = 1e-3, 0.99


class _Outputs(torch.nn.Module):
    """Gives a network's findings too, if it has any."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self.names = [OUTPUT_NAME, *[FINDINGS_NAME] * hasattr(network, "examine")]

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.network.examine(image) if FINDINGS_NAME in self.names else (self.network(image),)


def export_onnx(bundle_root: Path, weights: Weights, path: Path) -> None:
    """Write the model, having checked that ONNX Runtime gives PyTorch's logits."""
    config = ConfigParser(ConfigParser.load_config_file(bundle_root / "configs" / "inference.json"))
    config.update({"weights": str(weights.path), "device": "cpu"})
    record = weights.record
    info = ModelInfo(
        name=record.bundle,
        version=f"{record.version}+{fingerprint(weights.path):012x}",
        outputs=record.outputs,
        preprocessing=_read_steps(config.get_parsed_content("preprocessing"), _PREPROCESSING),
        postprocessing=_read_steps(config.get_parsed_content("postprocessing"), _POSTPROCESSING),
        trained_on=record.trained_on,
        demo=record.demo,
    )
    network = _Outputs(weights.build(config.get_parsed_content("network_def"))).eval()
    size = next(step["size"] for step in info.preprocessing if step["step"] == "resize")
    films = phantom_batch(size)
    model = _convert(network, films[:2])
    onnx.helper.set_model_props(model, info.to_metadata())
    content = model.SerializeToString()
    _check_equal(network, content, films)
    write_bytes(path, content)


def phantom_batch(size: int) -> torch.Tensor:
    return torch.from_numpy(np.stack([make_phantom(seed, size)[0] for seed in range(3)]))[:, None]


def _read_steps(chain: Any, known: _Steps) -> list[dict[str, Any]]:
    steps = []
    for transform in chain.transforms:
        if type(transform) in known:
            name, settings = known[type(transform)]
            steps.append({"step": name, **{key: getattr(transform, key) for key in settings}})
        elif type(transform) not in _PLUMBING:
            raise LungsegError(
                f"{type(transform).__name__} in inference.json cannot be repeated without torch."
            )
    found = [step["step"] for step in steps]
    expected = [name for name, _ in known.values() if name in found or name in _REQUIRED_STEPS]
    if found != expected:
        raise LungsegError(f"inference.json has the steps {found}, and an exported model needs {expected}.")
    return steps


def _convert(network: _Outputs, films: torch.Tensor) -> onnx.ModelProto:
    for talker in ("torch.onnx", "onnxscript", "onnx_ir"):  # about torchvision and their own passes
        logging.getLogger(talker).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        # Only the dynamo exporter can write max-unpooling.
        program = torch.onnx.export(
            network,
            (films,),
            input_names=[INPUT_NAME],
            output_names=network.names,
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, and so paths of this machine.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model


def _check_equal(network: _Outputs, model: bytes, films: torch.Tensor) -> None:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    with torch.no_grad():
        outputs = zip(session.run(None, {INPUT_NAME: films.numpy()}), network(films), strict=True)
    for exported, expected in outputs:
        close = np.isclose(exported, expected.numpy(), rtol=_TOLERANCE, atol=_TOLERANCE).mean()
        if close < _SHARE_WITHIN_TOLERANCE:
            raise LungsegError(f"The exported model differs from PyTorch's in {1 - close:.1%} of its values.")
