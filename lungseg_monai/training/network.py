"""The network that a run trains."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.networks import SegmentationNetwork
from lungseg_monai.training.hardware import place
from lungseg_monai.training.settings import TrainingSettings


def training_network(
    definition: SegmentationNetwork, settings: TrainingSettings, arguments: dict[str, Any] | None = None
) -> nn.Module:
    """Build `definition` at the run's width with the preset's `arguments`, or from the given weights."""
    torch.manual_seed(settings.seed)
    if settings.start_from:
        network = settings.start_from.build(definition)
    else:
        network = type(definition)(**definition.arguments | (arguments or {}) | {"width": settings.width})
        if settings.imagenet not in (None, "none"):
            if not hasattr(network, "load_imagenet"):
                raise UsageError(f"{settings.bundle} takes no ImageNet weights.")
            start = read_imagenet(str(network.imagenet_model), str(settings.imagenet))
            network.load_imagenet(start)  # type: ignore[operator]
    network.check_size(settings.image_size)
    if settings.compile:
        network.compile()  # in place, which keeps the names of its weights
    return place(network, settings.device)


def teacher_networks(definition: SegmentationNetwork, settings: TrainingSettings) -> list[nn.Module]:
    return [place(teacher.build(definition), settings.device) for teacher in settings.teachers]


def read_imagenet(model: str, source: str) -> dict[str, Tensor]:
    """Read ImageNet weights from a file, Hugging Face's cache (`cached`) or its hub (`download`)."""
    from huggingface_hub import hf_hub_download
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        if source in ("cached", "download"):
            source = hf_hub_download(model, "model.safetensors", local_files_only=source == "cached")
        return load_file(Path(source))
    except (OSError, SafetensorError) as error:
        raise LungsegError(
            f"The ImageNet weights could not be read (--imagenet {source}). Give `--imagenet download` "
            f"to fetch {model} from huggingface.co, `--imagenet FILE`, or `--imagenet none`."
        ) from error
