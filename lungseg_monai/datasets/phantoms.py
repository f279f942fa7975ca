"""Generated chest-like pictures, to try training without data. They teach nothing about real films."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from lungseg_monai.datasets.labels import parse_labels
from lungseg_monai.datasets.model import Case, Dataset
from lungseg_monai.io import write_mask_png
from lungseg_monai.io.atomic import atomic_path

_VALIDATION_EVERY = 8
_TITLE = "lungseg phantom"


def make_phantom(seed: int, size: int = 128) -> tuple[np.ndarray, np.ndarray]:
    """Return a picture (float32, 0 to 1, bone bright) and its labels (uint8: 1 right lung, 2 left)."""
    rng = np.random.default_rng(seed)
    vary = rng.uniform
    # The patient's own axes: x towards their left (the picture's right), y towards their feet.
    line = (np.arange(size, dtype=np.float32) + 0.5) * (2 / size) - 1
    across, down = line[None, :] - vary(-0.08, 0.08), line[:, None] - vary(-0.08, 0.08)
    tilt = vary(-0.09, 0.09)
    x, y = (across + tilt * down) / vary(0.85, 1.08), (down - tilt * across) / vary(0.85, 1.1)
    out = np.abs(x)

    def ellipse(centre_x: float, centre_y: float, half_width: float, half_height: float) -> np.ndarray:
        return ((x - centre_x) / half_width) ** 2 + ((y - centre_y) / half_height) ** 2

    heart = ellipse(vary(0.08, 0.17), vary(0.3, 0.4), vary(0.26, 0.36), vary(0.26, 0.34)) < 1
    labels = np.zeros((size, size), dtype=np.uint8)
    base = vary(0.35, 0.55)
    for label, side in ((1, -1), (2, 1)):
        apex, width = vary(0.68, 0.78), vary(0.47, 0.55)
        cage = ellipse(side * 0.27, 0.4, width, 0.4 + apex) < 1
        beside_spine = side * x > vary(0.09, 0.13) + 0.35 * np.maximum(-0.35 - y, 0) ** 2
        dome = base + (side > 0) * vary(0.02, 0.1) + vary(0.8, 1.5) * (side * x - 0.36) ** 2
        labels[cage & beside_spine & (y < dome) & ~heart] = label

    trunk = (out < vary(0.86, 0.95)) & (y > -0.95 + 0.3 * out)
    body = trunk | (out < 0.22) | ((y > -0.95 + 0.3 * out) & (y < -0.35))
    image = body * (vary(0.45, 0.55) + 0.12 * y - 0.18 * out**2)
    image += 0.12 * heart
    image -= 0.2 * (ellipse(0.42, base + 0.32, vary(0.06, 0.15), 0.07) < 1)  # gas in the stomach
    image = np.where(labels > 0, vary(0.14, 0.26) + 0.12 * np.exp(-ellipse(0, 0, 0.4, 0.45)), image)
    ribs = np.sin(vary(30, 38) * (y - 0.55 * (out - 0.25) ** 2) + vary(0, 6.3)) > 0.35
    image += vary(0.05, 0.1) * (ribs & (ellipse(0, 0.4, 0.85, 1.25) < 1))
    image += (out < 0.065) * (0.16 + 0.04 * np.sin(50 * y))  # the spine
    image += 0.12 * ((np.abs(y + 0.52 + 0.22 * out) < 0.025) & (out > 0.1) & (out < 0.7))  # collar bones
    image += vary(0, 0.2) * np.exp(-ellipse(vary(-0.6, 0.6), vary(-0.4, 0.4), 0.13, 0.13))  # an opacity

    image = cv2.GaussianBlur(image.astype(np.float32), (0, 0), size / 140)
    image += vary(0.005, 0.025) * rng.standard_normal((size, size), dtype=np.float32)
    return image.clip(0, 1) ** vary(0.75, 1.25), labels


def write_phantoms(folder: Path, count: int, size: int = 128) -> Dataset:
    """Write `count` phantoms as PNG files, always the same ones. Every eighth is for validation."""
    labels = parse_labels("right=1,left=2")
    cases, title = [], PngInfo()
    title.add_text("Title", _TITLE)
    for seed in range(count):
        name = f"phantom_{seed:04d}"
        image, mask = folder / "images" / f"{name}.png", folder / "masks" / f"{name}.png"
        pixels, sides = make_phantom(seed, size)
        with atomic_path(image) as partial:
            Image.fromarray(np.rint(pixels * 255).astype(np.uint8)).save(
                partial, compress_level=1, pnginfo=title
            )
        write_mask_png(mask, sides)
        split = "validation" if seed % _VALIDATION_EVERY == 1 else "train"
        cases.append(Case("phantoms", name, name, split, image, {"mask": mask}, labels))
    return Dataset("phantoms", "Generated phantoms", "lungs", tuple(cases), folder)


def is_phantom(path: Path) -> bool:
    """Whether a file is a film that `write_phantoms` made."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return image.info.get("Title") == _TITLE
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
