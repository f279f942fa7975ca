"""What evaluation and inference share: their settings, and reading films ahead of the network."""

from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.networks import SegmentationNetwork
from lungseg_monai.training import hardware, runs
from lungseg_monai.training.settings import check_width
from lungseg_monai.training.sources import GET_DATA
from lungseg_monai.training.values import parse_given
from lungseg_monai.training.weights import Record, Weights

_GPU_BATCH = 8
_ANY_SIZE = 256


@dataclass(frozen=True)
class ApplyingSettings:
    weights: Weights
    dataset_dir: str | None
    manifest: list[str]
    output_dir: Path | None
    image_size: int
    batch_size: int
    device: torch.device
    precision: torch.dtype

    def network(self, definition: SegmentationNetwork) -> nn.Module:
        network = self.weights.build(definition) if self.weights.state else definition
        network.check_size(self.image_size)
        return hardware.place(network, self.device)

    def announce(self) -> None:
        """Say which weights are in use, or stop if there are none."""
        if not self.weights.state:
            raise UsageError(runs.no_weights(self.weights.record.bundle))
        print(f"Weights: {self.weights.describe()}", flush=True)

    def refuse_demo(self) -> LungsegError:
        return LungsegError(
            f"{self.weights.path} holds demo weights, which are of no use on real films. {GET_DATA}"
        )


def applying_settings(bundle: str, bundle_root: str, **typed: Any) -> ApplyingSettings:
    given = parse_given(typed)
    device = hardware.choose_device(given.get("device"))
    root = Path(str(bundle_root))
    if "weights" in given or runs.has_weights(bundle, root):
        weights = runs.find_weights(given.get("weights"), bundle, root)
        check_width(given, weights)
    else:  # MONAI's `check_properties` builds the whole workflow, so only running it may fail
        weights = Weights(root, Record(bundle, {}, _ANY_SIZE, "", False, ["lungs"], [], []), state={})
    return ApplyingSettings(
        weights=weights,
        dataset_dir=given.get("dataset_dir"),
        manifest=given.get("manifest", []),
        output_dir=Path(given["output_dir"]) if "output_dir" in given else None,
        image_size=given.get("image_size", weights.record.image_size),
        batch_size=given.get("batch_size", _GPU_BATCH if device.type == "cuda" else 1),
        device=device,
        # Float32 unless asked, so that every machine and the ONNX export give the same masks.
        precision=hardware.choose_precision(device, given.get("amp", False)),
    )


class FilmLoader:
    """Yields lists of films, decoded a little ahead. A bad film goes to `failures`; the rest go on."""

    def __init__(self, dataset: Any, batch_size: int) -> None:
        self.dataset, self.batch_size = dataset, batch_size
        self.failures: list[tuple[dict[str, Any], LungsegError]] = []

    def __iter__(self) -> Iterator[list[dict[str, Any]]]:
        films = self._films()
        while batch := list(islice(films, self.batch_size)):
            yield batch

    def _films(self) -> Iterator[dict[str, Any]]:
        self.failures.clear()
        count, threads = len(self.dataset), torch.get_num_threads()
        ahead: deque[Future] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for index in tqdm(range(count), unit="film", leave=False, disable=None):
                wanted = range(index + len(ahead), min(index + 2 * threads, count))
                ahead.extend(pool.submit(self.dataset.__getitem__, later) for later in wanted)
                try:
                    yield ahead.popleft().result()
                except RuntimeError as error:  # MONAI wraps what a transform raises
                    cause: BaseException | None = error
                    while cause and not isinstance(cause, LungsegError):
                        cause = cause.__cause__
                    if not isinstance(cause, LungsegError):
                        raise
                    self.failures.append((self.dataset.data[index], cause))


def stack_films(
    batch: list[Mapping[str, Any]], device: torch.device, *_: Any
) -> tuple[Tensor, Tensor | None]:
    """The evaluators' `prepare_batch`."""
    stacked = {
        key: torch.stack([film[key] for film in batch]) for key in ("image", "label") if key in batch[0]
    }
    films = hardware.on_device(stacked, device)
    return films["image"], films.get("label")
