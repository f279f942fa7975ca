"""An epoch through the real bundle, and through MONAI's stock trainer and transforms in float32.

Both train and validate the same network on the same films, in batches of the same size. The first epoch,
which warms caches up, is left out. Each function is run in a process of its own.
"""

import contextlib
import io
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Events
from monai import bundle, transforms
from monai.data import CacheDataset, DataLoader
from monai.engines import SupervisedEvaluator, SupervisedTrainer
from monai.handlers import MeanDice, ValidationHandler, from_engine
from monai.losses import DiceFocalLoss
from torch.utils.data import RandomSampler

from lungseg_monai.cli import main
from lungseg_monai.datasets import read_masks, write_phantoms
from lungseg_monai.io import read_radiograph
from lungseg_monai.losses import VariationalLoss
from lungseg_monai.networks import create_network
from lungseg_monai.resources import BUNDLES_DIR
from lungseg_monai.training import AutocastInferer, SeedEachEpoch, messages, sources

CONFIG = BUNDLES_DIR / "fvae_tta" / "configs" / "train.json"
KEYS = ["image", "label"]
warnings.filterwarnings("ignore")


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def write_set(folder: Path, films: int) -> Path:
    """Return the manifest of about `films` phantoms. A tenth is for validation, as in the public sets."""
    write_phantoms(folder, max(films, 20), 256)
    manifest = folder / "timed.yaml"
    with contextlib.redirect_stdout(io.StringIO()):
        main(
            ["data", "add", str(folder), "--name", "timed", "--labels", "right=1,left=2", "-o", str(manifest)]
        )
    return manifest


def time_bundle(manifest: Path, preset: str, device: str, films: int) -> tuple[float, float]:
    """Return the seconds of the timed epoch, and the part of them spent in the network's passes."""
    marks, in_network = [], [0.0]

    def timed(function: Callable) -> Callable:
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            began = now()
            result = function(*arguments, **keywords)
            in_network[0] += now() - began
            return result

        return wrapper

    def marked(function: Callable) -> Callable:
        def wrapper(self: Any, *arguments: Any) -> Any:
            marks.append((now(), in_network[0]))
            return function(self, *arguments)

        return wrapper

    AutocastInferer.__call__ = timed(AutocastInferer.__call__)
    torch.Tensor.backward = timed(torch.Tensor.backward)
    # From the start of the second epoch to the run's last words, with checkpoints and pictures.
    SeedEachEpoch.__call__ = marked(lambda self, engine, call=SeedEachEpoch.__call__: call(self, engine))
    messages.closing = marked(messages.closing)
    settings = {"manifest": str(manifest), "preset": preset, "device": device, "films_per_epoch": films}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        bundle.run("training", config_file=str(CONFIG), output_dir=folder, epochs=2, **settings)
    return marks[-1][0] - marks[1][0], marks[-1][1] - marks[1][1]


def time_stock(manifest: Path, name: str, device: str, films: int) -> float:
    config = bundle.ConfigParser.load_config_file(CONFIG)
    preset = config["presets"][name]["settings"]
    definition = {key: value for key, value in config["network_def"].items() if key != "_target_"}
    network = create_network(**definition | {"width": preset["width"]}).to(device)
    sets = sources.training_sets(None, [str(manifest)])
    prepare = [
        transforms.Lambdad("image", lambda path: read_radiograph(path).pixels.astype("float32")),
        transforms.Lambdad("label", lambda case: read_masks(case).lungs.astype("float32")),
        transforms.EnsureChannelFirstd(KEYS, channel_dim="no_channel"),
        transforms.Resized(KEYS, [preset["image_size"]] * 2, mode="area"),
        transforms.ScaleIntensityd("image"),
    ]
    augment = [
        transforms.RandFlipd(KEYS, prob=0.5, spatial_axis=1),
        transforms.RandAffined(KEYS, prob=1, rotate_range=0.2, scale_range=0.2, translate_range=15),
        transforms.RandAdjustContrastd("image", prob=0.9),
    ]

    def cached(split: str, chain: list) -> CacheDataset:
        items = [{"image": case.image, "label": case} for dataset in sets for case in dataset.split(split)]
        return CacheDataset(items, transforms.Compose(chain), progress=False)

    training = cached("train", prepare + augment)
    evaluator = SupervisedEvaluator(
        device,
        DataLoader(cached("validation", prepare), batch_size=preset["batch_size"]),
        network,
        postprocessing=transforms.AsDiscreted(["pred", "label"], threshold=[0, 0.5]),
        key_val_metric={"dice": MeanDice(output_transform=from_engine(["pred", "label"]))},
    )
    sampler = RandomSampler(training, num_samples=films)
    trainer = SupervisedTrainer(
        device,
        2,
        DataLoader(training, batch_size=preset["batch_size"], sampler=sampler),
        network,
        torch.optim.Adam(network.parameters()),
        VariationalLoss(DiceFocalLoss(sigmoid=True), preset["kl_weight"]),
        train_handlers=[ValidationHandler(1, evaluator)],
        decollate=False,
    )
    marks = []
    trainer.add_event_handler(Events.EPOCH_COMPLETED, lambda: marks.append(now()))
    trainer.run()
    return marks[-1] - marks[0]
