"""What an exported model says about itself: versioned JSON in the ONNX file's metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from lungseg_monai.errors import LungsegError

FORMAT = 1
METADATA_KEY = "lungseg"
INPUT_NAME, OUTPUT_NAME, FINDINGS_NAME = "image", "logits", "findings"


@dataclass(frozen=True)
class ModelInfo:
    """The graph maps `image` (N, 1, size, size) to `logits` (N, outputs, size, size), both float32.

    Each step is `{"step": name, **settings}`. In order, and each but the first and the last optional:
    `load` (`min_size`), `crop_border`, `resize` (`size`, required), `normalise`, `put_right`; then, after the
    network, `keep_lungs` and `restore`. With `put_right`, the graph also gives the logits `findings` (N, 7).
    """

    name: str
    version: str
    outputs: list[str]
    preprocessing: list[dict[str, Any]]
    postprocessing: list[dict[str, Any]]
    trained_on: list[str]
    demo: bool
    format: int = FORMAT

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps(asdict(self))}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> "ModelInfo":
        try:
            fields = json.loads(metadata[METADATA_KEY])
            if fields["format"] > FORMAT:
                raise LungsegError(
                    f"the model has format {fields['format']}, which needs a newer lungseg_monai"
                )
            return cls(**fields)
        except (KeyError, TypeError, ValueError) as error:
            raise LungsegError("the model was not written by `lungseg bundle export`") from error
