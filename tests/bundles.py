"""Running the real bundles in tests."""

import contextlib
import sys
import warnings

import pytest

from lungseg_monai.bundling.catalogue import bundles_in
from lungseg_monai.errors import LungsegError
from lungseg_monai.resources import BUNDLES_DIR

BUNDLES = sorted(bundles_in(BUNDLES_DIR))
TINY = {"epochs": 2, "films_per_epoch": 8, "image_size": 32, "width": 4}


def config_path(config, bundle="fvae_tta"):
    return str(BUNDLES_DIR / bundle / "configs" / f"{config}.json")


def run(config, bundle="fvae_tta", **settings):
    from monai import bundle as monai_bundle

    settings = {key: str(value) if hasattr(value, "exists") else value for key, value in settings.items()}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "parsing config_file")
        monai_bundle.run(config_file=config_path(config, bundle), **{"device": "cpu"} | settings)


def command(config, **settings):
    words = [word for name, value in settings.items() for word in (f"--{name}", str(value))]
    return [sys.executable, "-m", "monai.bundle", "run", "--config_file", config_path(config), *words]


@contextlib.contextmanager
def refused(message):
    """Expect a user's error, however MONAI wraps it."""
    with pytest.raises((LungsegError, RuntimeError)) as caught:
        yield
    error = caught.value
    while not isinstance(error, LungsegError):
        assert error.__cause__, f"not a user's error: {error!r}"
        error = error.__cause__
    assert message in str(error)


def own_set(folder, count=12, name="ward", first_seed=1000):
    """Write films that pass for real ones, as a user's set, and return its manifest."""
    import numpy as np
    from PIL import Image

    from lungseg_monai.cli import main
    from lungseg_monai.datasets import make_phantom

    for seed in range(first_seed, first_seed + count):
        film, sides = make_phantom(seed, 96)
        for kind, pixels in (("images", film * 255), ("masks", (sides > 0) * 255)):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / kind / f"doe_jane_{seed}.png")
    manifest = folder / f"{name}.yaml"
    assert main(["data", "add", str(folder), "--name", name, "-o", str(manifest)]) == 0
    return manifest
