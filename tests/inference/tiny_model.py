"""A model made by hand that finds the lungs of phantoms: whatever is dark inside the chest."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from lungseg_monai.inference.model_info import INPUT_NAME, OUTPUT_NAME, ModelInfo

SIZE = 96
HEART_COLUMNS = (40, 64)


def write_model(path, outputs=("lungs",), threshold=0.37, gain=120.0, **fields):
    """Whole lungs are a little larger than lungs, and the heart is a fixed box."""
    y, x = np.meshgrid(*[np.linspace(-1, 1, SIZE)] * 2, indexing="ij")
    inside = ((x / 0.84) ** 2 + (np.minimum(y, 0) / 0.84) ** 2 < 1) & (y < 0.72)
    heart = np.full((SIZE, SIZE), -50.0)
    heart[84:94, slice(*HEART_COLUMNS)] = 50
    bias = {"lungs": np.where(inside, gain * threshold, -50), "heart": heart}
    bias["whole_lungs"] = bias["lungs"] + 0.05 * gain * inside
    weights = {
        "blur": np.stack([np.full((1, 3, 3), 0 if name == "heart" else -gain / 9) for name in outputs]),
        "bias": np.stack([bias.get(name, heart) for name in outputs]),
    }
    graph = helper.make_graph(
        [
            helper.make_node("Conv", [INPUT_NAME, "blur"], ["dark"], pads=[1] * 4),
            helper.make_node("Add", ["dark", "bias"], [OUTPUT_NAME]),
        ],
        "tiny",
        [helper.make_tensor_value_info(INPUT_NAME, onnx.TensorProto.FLOAT, ["batch", 1, SIZE, SIZE])],
        [helper.make_tensor_value_info(OUTPUT_NAME, onnx.TensorProto.FLOAT, ["batch", None, SIZE, SIZE])],
        [numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    described = {
        "name": "tiny",
        "version": "1",
        "outputs": list(outputs),
        "preprocessing": [
            {"step": "load", "min_size": 2 * SIZE},
            {"step": "crop_border"},
            {"step": "resize", "size": SIZE},
            {"step": "normalise"},
        ],
        "postprocessing": [{"step": "keep_lungs"}, {"step": "restore"}],
        "trained_on": [],
        "demo": False,
    }
    helper.set_model_props(model, ModelInfo(**described | fields).to_metadata())
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path
