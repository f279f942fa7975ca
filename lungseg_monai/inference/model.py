"""An exported network, found by name and run on ONNX Runtime."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from lungseg_monai.errors import LungsegError, UsageError, did_you_mean
from lungseg_monai.inference.findings import Findings
from lungseg_monai.inference.model_info import FINDINGS_NAME, INPUT_NAME, OUTPUT_NAME, ModelInfo
from lungseg_monai.inference.runtime import CPU, start_session
from lungseg_monai.processing.anatomy import FINDINGS, HEART, MASKS, Logits
from lungseg_monai.resources import BUNDLES_DIR

_DEFAULT_BUNDLE = "lungseg"
_IN_BUNDLE = Path("models", "model.onnx")
_STEPS = ("load", "crop_border", "resize", "normalise", "put_right", "keep_lungs", "restore")
_REQUIRED_STEPS = ("load", "resize", "restore")


def find_model(model: str | Path | None) -> Path:
    """Return the ONNX file that a path, a bundle's folder or a bundle's name means. None is the default."""
    if model is None:
        return _model_of(BUNDLES_DIR / _DEFAULT_BUNDLE)
    path = Path(model)
    if path.is_file():
        return path
    # A copy in ./bundles wins over the package's, since that is the one that users train.
    homes = (Path("bundles"), BUNDLES_DIR)
    for folder in (path, *(home / path for home in homes)):
        if (folder / _IN_BUNDLE).is_file() or (folder / "configs" / "metadata.json").is_file():
            return _model_of(folder)
    if path.suffix or len(path.parts) != 1:
        raise UsageError(f"{path} is neither an .onnx file nor a bundle's folder.")
    names = [file.parents[1].name for home in homes for file in home.glob("*/configs/metadata.json")]
    raise UsageError(f"There is no bundle '{model}'. {did_you_mean(path.name, names)}")


def _model_of(bundle: Path) -> Path:
    if not (bundle / _IN_BUNDLE).is_file():
        raise UsageError(
            f"{bundle} has no {_IN_BUNDLE}. Train it, export the run with "
            f"`lungseg bundle export {bundle.name} --run RUN`, and give that file as the model."
        )
    return bundle / _IN_BUNDLE


class Model:
    """The content of an ONNX file from `lungseg bundle export`, checked and ready to run.

    Attributes:
        steps: the settings of each step that the model has, by its name.
        digest: tells this model from any other, whatever its name and version.
    """

    def __init__(self, content: bytes, threads: int | None = None, device: str = CPU) -> None:
        self.content, self._placement = content, (threads, device)
        self._session = start_session(content, threads, device)
        self.digest = hashlib.sha256(content).hexdigest()
        self.info = ModelInfo.from_metadata(self._session.get_modelmeta().custom_metadata_map)
        try:
            steps = [*self.info.preprocessing, *self.info.postprocessing]
            self.steps = {step["step"]: step for step in steps}
            self.min_size, self.size = self.steps["load"]["min_size"], int(self.steps["resize"]["size"])
            self._output_names = [OUTPUT_NAME, *[FINDINGS_NAME] * ("put_right" in self.steps)]
            self._check([step["step"] for step in steps])
        except (KeyError, TypeError, ValueError) as error:
            raise LungsegError("the model's description of itself is damaged") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """Let other processes have the model: a session itself cannot be pickled."""
        return Model, (self.content, *self._placement)

    def __call__(self, image: np.ndarray) -> tuple[Logits, Findings | None]:
        """Return what the network makes of a float32 image of `size` × `size`."""
        logits, *findings = self.run(image[None, None])
        if logits.shape != (1, len(self.info.outputs), *image.shape) or not np.isfinite(logits).all():
            raise LungsegError("the model's output is not a finite map of each of its masks")
        maps = dict(zip(self.info.outputs, logits[0], strict=True))
        return maps, Findings.from_logits(findings[0][0]) if findings else None

    def run(self, images: np.ndarray) -> list[np.ndarray]:
        """Return the graph's outputs for a batch."""
        return self._session.run(self._output_names, {INPUT_NAME: images})

    def _check(self, steps: list[str]) -> None:
        if steps != [name for name in _STEPS if name in steps or name in _REQUIRED_STEPS]:
            raise LungsegError(f"the model has the steps {steps}, which this lungseg_monai cannot repeat")
        outputs = set(self.info.outputs)
        if not outputs <= set(MASKS) or outputs <= {HEART}:
            raise LungsegError(f"the model gives {self.info.outputs}, which this lungseg_monai cannot use")
        inputs = {node.name: node.shape[1:] for node in self._session.get_inputs()}
        given = {node.name: node.shape[1:] for node in self._session.get_outputs()}
        has_findings = FINDINGS_NAME not in self._output_names or given.get(FINDINGS_NAME) == [len(FINDINGS)]
        if inputs != {INPUT_NAME: [1, self.size, self.size]} or OUTPUT_NAME not in given or not has_findings:
            raise LungsegError("the model's graph does not fit its description of itself")
