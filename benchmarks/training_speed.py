"""Films a second through the real bundle, against the same network under MONAI's stock parts in float32.

    python benchmarks/training_speed.py --dataset_dir DATA [--preset paper --device cuda]

Both sides train and validate on the same films in batches of the same size. Each runs in its own process, and
its first epoch, which warms caches up, is left out.
"""

import argparse
import multiprocessing
import tempfile
import time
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

from lungseg_monai.datasets import read_masks
from lungseg_monai.io import read_radiograph
from lungseg_monai.losses import VariationalLoss
from lungseg_monai.networks import create_network
from lungseg_monai.resources import BUNDLES_DIR
from lungseg_monai.training import AutocastInferer, SeedEachEpoch, messages, sources

CONFIG = BUNDLES_DIR / "fvae_tta" / "configs" / "train.json"
KEYS = ["image", "label"]


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def time_bundle(args: argparse.Namespace) -> tuple[float, float]:
    """Return the seconds of the timed epochs, and the part of them spent in the network's passes."""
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
    with tempfile.TemporaryDirectory() as folder:
        bundle.run("training", config_file=str(CONFIG), output_dir=folder, **vars(args))
    return marks[-1][0] - marks[1][0], marks[-1][1] - marks[1][1]


def time_stock(args: argparse.Namespace) -> float:
    config = bundle.ConfigParser.load_config_file(CONFIG)
    preset = config["presets"][args.preset]["settings"]
    definition = {key: value for key, value in config["network_def"].items() if key != "_target_"}
    network = create_network(**definition | {"width": preset["width"]}).to(args.device)
    sets = sources.training_sets(Path(args.dataset_dir), [])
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
        films = [{"image": case.image, "label": case} for dataset in sets for case in dataset.split(split)]
        return CacheDataset(films, transforms.Compose(chain), progress=False)

    training = cached("train", prepare + augment)
    evaluator = SupervisedEvaluator(
        args.device,
        DataLoader(cached("validation", prepare), batch_size=preset["batch_size"]),
        network,
        postprocessing=transforms.AsDiscreted(["pred", "label"], threshold=[0, 0.5]),
        key_val_metric={"dice": MeanDice(output_transform=from_engine(["pred", "label"]))},
    )
    sampler = RandomSampler(training, num_samples=args.films_per_epoch)
    trainer = SupervisedTrainer(
        args.device,
        args.epochs,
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


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--dataset_dir", required=True)
    parser.add_argument("--preset", choices=("cpu", "paper"), default="cpu")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--epochs", type=int, choices=range(2, 100), default=2, metavar="N")
    parser.add_argument("--films_per_epoch", type=int, default=240, help="a multiple of the batch size")
    args = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        (ours, in_network), stock = pool.apply(time_bundle, [args]), pool.apply(time_stock, [args])
    films = (args.epochs - 1) * args.films_per_epoch
    print(f"\nbundle {films / ours:.1f} films/s, stock {films / stock:.1f} films/s: {stock / ours:.2f} times")
    print(f"{1 - in_network / ours:.1%} of the bundle's time is outside the forward and backward passes")


if __name__ == "__main__":
    main()
