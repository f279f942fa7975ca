"""`model.pt`: a plain state dict that also says what it is.

The record rides in the state dict's `_metadata`, so MONAI and PyTorch load the file strictly as it is.
"""

import hashlib
import pickle
import warnings
from collections import OrderedDict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lungseg_monai import __version__
from lungseg_monai.errors import LungsegError
from lungseg_monai.io.atomic import atomic_path
from lungseg_monai.networks import SegmentationNetwork

FORMAT = 1


@dataclass(frozen=True)
class Record:
    """What a set of weights belongs to and has seen. It holds no paths and no patient details."""

    bundle: str
    arguments: dict[str, Any]
    image_size: int
    preset: str
    demo: bool
    outputs: list[str]
    """The mask of each channel."""
    trained_on: list[str]
    fingerprints: list[int] = field(repr=False)
    """Of the training files, so that evaluation knows them under any name."""
    epoch: int = 0
    val_dice: float = 0.0
    version: str = __version__
    format: int = FORMAT


@dataclass(frozen=True)
class Weights:
    path: Path
    record: Record
    state: dict[str, Tensor] = field(repr=False)

    def describe(self) -> str:
        record = self.record
        return (
            f"{self.path} ({record.bundle}, width {record.arguments['width']}, {record.image_size}², "
            f"trained on {' + '.join(record.trained_on)})"
        )

    def build(self, definition: SegmentationNetwork) -> SegmentationNetwork:
        """Return a network of `definition`'s class with these weights' own arguments, every weight loaded."""
        try:
            network = type(definition)(**self.record.arguments)
            network.load_state_dict(self.state)
        except (RuntimeError, TypeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise LungsegError(f"{self.path} does not fit {type(definition).__name__}: {cause}") from error
        return network.eval()


def fingerprint(path: Path) -> int:
    with path.open("rb") as file:
        return int.from_bytes(hashlib.file_digest(file, "sha256").digest()[:6])


def labelled_state(network: nn.Module, record: Record) -> OrderedDict:
    state: Any = network.state_dict()
    for name, tensor in state.items():
        state[name] = tensor.cpu().contiguous()
    state._metadata["lungseg"] = asdict(record)
    return state


def save(content: Any, path: Path) -> None:
    with atomic_path(path) as partial, partial.open("wb") as file:
        torch.save(content, file)


def load(path: Path) -> Any:
    """Read a checkpoint without running any code in it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, OSError, RuntimeError, EOFError, LookupError, ValueError) as error:
        raise LungsegError(
            f"{path} is damaged or unreadable, or is not a checkpoint of plain tensors."
        ) from error


def read_weights(path: Path, bundle: str | None = None) -> Weights:
    """Read a `model.pt` or a `last.pt`, which must belong to `bundle` if one is named."""
    content = load(path)
    state = content.get("weights", content) if isinstance(content, dict) else None
    fields = getattr(state, "_metadata", {}).get("lungseg")
    if state is None or fields is None:
        raise LungsegError(f"{path} was not written by a lungseg bundle, so its network is unknown.")
    if fields["format"] > FORMAT:
        raise LungsegError(f"{path} has format {fields['format']}, which needs a newer lungseg_monai.")
    if bundle and fields["bundle"] != bundle:
        raise LungsegError(f"{path} holds weights of {fields['bundle']}, which do not fit {bundle}.")
    return Weights(path, Record(**fields), state)
