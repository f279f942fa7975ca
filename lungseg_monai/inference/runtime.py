"""ONNX Runtime sessions, on the CPU or a CUDA GPU."""

import io
import warnings
from contextlib import redirect_stdout
from typing import Any

import cv2
import numpy as np
import onnxruntime

from lungseg_monai.devices import gpu_number
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.model_info import INPUT_NAME

_CUDA = "CUDAExecutionProvider"
_FATAL_ONLY = 4  # ONNX Runtime would also print each error that it raises


class Session:
    """Runs a model's graph on batches. It can be pickled, which ONNX Runtime's own session cannot."""

    def __init__(self, content: bytes, threads: int | None, device: str) -> None:
        self._arguments, self._session = (content, threads, device), _start(content, threads, device)
        self.metadata = self._session.get_modelmeta().custom_metadata_map
        self.inputs = {node.name: node.shape[1:] for node in self._session.get_inputs()}
        self.outputs = {node.name: node.shape[1:] for node in self._session.get_outputs()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Session, self._arguments

    def __call__(self, images: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.outputs, self._session.run(None, {INPUT_NAME: images}), strict=True))


def _start(content: bytes, threads: int | None, device: str) -> onnxruntime.InferenceSession:
    gpu = find_gpu(device)
    onnxruntime.disable_telemetry_events()  # on Windows, where the environment variable does nothing
    options = onnxruntime.SessionOptions()
    # OpenCV's count respects affinity and container limits.
    options.intra_op_num_threads = threads or cv2.getNumberOfCPUs()
    # Idle threads would otherwise spin on the cores that decode the next film.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = _FATAL_ONLY
    if gpu is not None:
        return _start_on_gpu(content, options, gpu)
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"], enable_fallback=0)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise LungsegError("not a model that ONNX Runtime can load; see `lungseg bundle export`") from error


def find_gpu(device: str) -> int | None:
    """Return the number of the GPU that a device's name means, or None for the CPU."""
    if (number := gpu_number(device)) is not None and _CUDA not in onnxruntime.get_available_providers():
        raise UsageError(
            f"The device {device} needs an NVIDIA GPU and ONNX Runtime's GPU build: "
            "pip uninstall onnxruntime, then pip install 'onnxruntime-gpu[cuda,cudnn]'."
        )
    return number


def _start_on_gpu(
    content: bytes, options: onnxruntime.SessionOptions, gpu: int
) -> onnxruntime.InferenceSession:
    """Left to itself, ONNX Runtime prints a warning and goes on with the CPU."""
    refusal = f"There is no cuda:{gpu} that ONNX Runtime can use. It needs a GPU, its driver, CUDA and cuDNN."
    # Batches come in every size, and a search would time all convolutions again for each.
    # Without TensorFloat-32, the masks are the CPU's.
    settings = {"device_id": gpu, "cudnn_conv_algo_search": "HEURISTIC", "use_tf32": 0}
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            onnxruntime.preload_dlls()
            session = onnxruntime.InferenceSession(content, options, [(_CUDA, settings)], enable_fallback=0)
    except Exception as error:
        raise UsageError(f"{refusal} ONNX Runtime says: {str(error).strip()[-300:]}") from error
    if _CUDA not in session.get_providers():
        raise UsageError(refusal)
    return session
