"""An exported network, found by name and run on ONNX Runtime."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lungseg_monai.devices import CPU
from lungseg_monai.errors import LungsegError, UsageError, did_you_mean
from lungseg_monai.inference.findings import Findings
from lungseg_monai.inference.model_info import FINDINGS_NAME, INPUT_NAME, OUTPUT_NAME, ModelInfo
from lungseg_monai.inference.runtime import Session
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
    if (path / "model.pt").is_file():
        raise UsageError(
            f"{path} is a training run. Export it with `lungseg bundle export NAME --run {path}`."
        )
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
        run: gives the graph's outputs for a batch. Another process may stand in for it.
    """

    def __init__(self, content: bytes, threads: int | None = None, device: str = CPU) -> None:
        session = Session(content, threads, device)
        self.run: Callable[[np.ndarray], dict[str, np.ndarray]] = session
        self.content, self.digest = content, hashlib.sha256(content).hexdigest()
        self.info = ModelInfo.from_metadata(session.metadata)
        try:
            steps = [*self.info.preprocessing, *self.info.postprocessing]
            self.steps = {step["step"]: step for step in steps}
            self.min_size, self.size = self.steps["load"]["min_size"], int(self.steps["resize"]["size"])
            self._check([step["step"] for step in steps], session)
        except (KeyError, TypeError, ValueError) as error:
            raise LungsegError("the model's description of itself is damaged") from error

    def __call__(self, image: np.ndarray) -> tuple[Logits, Findings | None]:
        """Return what the network makes of a float32 image of `size` × `size`."""
        outputs = self.run(image[None, None])
        logits = outputs[OUTPUT_NAME]
        if logits.shape != (1, len(self.info.outputs), *image.shape) or not np.isfinite(logits).all():
            raise LungsegError("the model's output is not a finite map of each of its masks")
        maps = dict(zip(self.info.outputs, logits[0], strict=True))
        return maps, Findings.from_logits(outputs[FINDINGS_NAME][0]) if "put_right" in self.steps else None

    def _check(self, steps: list[str], session: Session) -> None:
        if steps != [name for name in _STEPS if name in steps or name in _REQUIRED_STEPS]:
            raise LungsegError(f"the model has the steps {steps}, which this lungseg_monai cannot repeat")
        outputs = set(self.info.outputs)
        if not outputs <= set(MASKS) or outputs <= {HEART}:
            raise LungsegError(f"the model gives {self.info.outputs}, which this lungseg_monai cannot use")
        has_findings = "put_right" not in steps or session.outputs.get(FINDINGS_NAME) == [len(FINDINGS)]
        has_input = session.inputs == {INPUT_NAME: [1, self.size, self.size]}
        if not (has_input and has_findings and OUTPUT_NAME in session.outputs):
            raise LungsegError("the model's graph does not fit its description of itself")
