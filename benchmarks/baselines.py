"""What needs PyTorch and MONAI. Each function is run in a process of its own."""

import contextlib
import io
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from monai import bundle, metrics, transforms
from monai.data import CacheDataset
from PIL import Image

from lungseg_monai.networks import VAEUNet
from lungseg_monai.resources import BUNDLES_DIR

warnings.filterwarnings("ignore")


@torch.inference_mode()
def peer_seconds() -> float:
    """lungVAE's network alone, at its published size, in eager float32 on all cores."""
    network, film, times = VAEUNet().eval(), torch.rand(1, 1, 640, 512), []
    for _ in range(8):
        began = time.perf_counter()
        network(film)
        times.append(time.perf_counter() - began)
    return float(np.median(times[1:]))


def bundle_seconds(name: str, folders: list[Path], out: Path) -> list[float]:
    """Return the time of the inference config on each folder. MONAI is imported by then."""
    config, times = str(BUNDLES_DIR / name / "configs" / "inference.json"), []
    for number, folder in enumerate([folders[0], *folders]):
        began = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            bundle.run(
                config_file=config, dataset_dir=str(folder), output_dir=f"{out}/{number}", device="cpu"
            )
        times.append(time.perf_counter() - began)
    return times[1:]


def monai_scores(predicted: Path, reference: Path) -> tuple[float, list[float]]:
    """Return the time to read and score one pair, and its Dice, HD95 and mean surface distance."""
    began = time.perf_counter()
    pair = [torch.from_numpy(np.asarray(Image.open(path)) > 0)[None, None] for path in (predicted, reference)]
    scores = [
        metrics.compute_dice(*pair),
        metrics.compute_hausdorff_distance(*pair, include_background=True, percentile=95),
        metrics.compute_average_surface_distance(*pair, include_background=True, symmetric=True),
    ]
    return time.perf_counter() - began, [float(score) for score in scores]


def preparation_seconds(manifest: Path, pairs: list[tuple[Path, Path]]) -> tuple[float, float]:
    """Return the time to fill the training cache: the bundle's, and that of MONAI's stock transforms."""
    config = bundle.ConfigParser(
        bundle.ConfigParser.load_config_file(BUNDLES_DIR / "fvae_tta/configs/train.json")
    )
    config.update({"manifest": str(manifest), "device": "cpu"})
    with contextlib.redirect_stdout(io.StringIO()):
        config.get_parsed_content("train#preprocessing")
    began = time.perf_counter()
    count = sum(len(config.get_parsed_content(f"{part}#dataset")) for part in ("train", "validate"))
    ours = (time.perf_counter() - began) / count

    keys, began = ["image", "label"], time.perf_counter()
    stock = [
        transforms.LoadImaged(keys, ensure_channel_first=True),
        transforms.Resized(keys, (256, 256)),
        transforms.ScaleIntensityd("image"),
    ]
    items = [dict(zip(keys, pair, strict=True)) for pair in pairs]
    CacheDataset(items, transforms.Compose(stock), num_workers=None, progress=False)
    return ours, (time.perf_counter() - began) / len(pairs)
