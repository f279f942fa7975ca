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
    """Build `definition` at the run's width with the preset's `arguments`, or from the given weights.

    A teacher may start from a small network's weights, and adds DINOv2 to them.
    """
    torch.manual_seed(settings.seed)
    start, arguments = settings.start_from, arguments or {}
    adds_dinov2 = start and arguments.get("dinov2") and not start.record.arguments.get("dinov2")
    if start and not adds_dinov2:
        network = start.build(definition)
    else:
        network = type(definition)(**definition.arguments | arguments | {"width": settings.width})
        if start:
            network.grow_from(start.state)  # type: ignore[operator]
        if settings.imagenet not in (None, "none"):
            if not hasattr(network, "load_imagenet"):
                raise UsageError(f"{settings.bundle} takes no ImageNet weights.")
            pretrained = read_imagenet(str(network.imagenet_model), str(settings.imagenet))
            network.load_imagenet(pretrained)  # type: ignore[operator]
    network.check_size(settings.image_size)
    if settings.compile:
        network.compile()  # in place, which keeps the names of its weights
    return place(network, settings.device)


def teacher_networks(
    definition: SegmentationNetwork, settings: TrainingSettings, restyled: bool
) -> list[nn.Module]:
    """Return the teachers that come from the `restyle` preset, or the others; all, if there are none such."""
    chosen = [teacher for teacher in settings.teachers if (teacher.record.preset == "restyle") == restyled]
    return [place(teacher.build(definition), settings.device) for teacher in chosen or settings.teachers]


def read_imagenet(model: str, source: str) -> dict[str, Tensor]:
    """Read pretrained weights from a file, Hugging Face's cache (`cached`) or its hub (`download`)."""
    from huggingface_hub import hf_hub_download
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        if source in ("cached", "download"):
            source = hf_hub_download(model, "model.safetensors", local_files_only=source == "cached")
        return load_file(Path(source))
    except (OSError, SafetensorError) as error:
        raise LungsegError(
            f"The pretrained weights could not be read (--imagenet {source}). Give `--imagenet download` "
            f"to fetch {model} from huggingface.co, `--imagenet FILE`, or `--imagenet none`."
        ) from error
