"""The device, its fastest safe number format, and the other processes of a `torchrun`."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
from monai.inferers import Inferer
from torch import Tensor, distributed, nn

from lungseg_monai.devices import gpu_number
from lungseg_monai.errors import UsageError
from lungseg_monai.memory import keep_freed_memory

T = TypeVar("T")


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def launched_processes() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def say(text: str) -> None:
    """Print once, however many processes train."""
    if rank() == 0:
        print(text, flush=True)


def choose_device(name: str | None) -> torch.device:
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    if (number := gpu_number(name, default=int(os.environ.get("LOCAL_RANK", "0")))) is None:
        return torch.device("cpu")
    if number >= torch.cuda.device_count():
        raise UsageError(f"There is no cuda:{number}: PyTorch sees {torch.cuda.device_count()} GPUs here.")
    return torch.device("cuda", number)


def choose_precision(device: torch.device, amp: bool) -> torch.dtype:
    """Return bfloat16 only where the hardware has it: emulated, it is slower than float32."""
    if amp and device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    if amp and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def start_processes(device: str | None) -> None:
    """Join the other processes of a `torchrun`."""
    if "RANK" not in os.environ:
        raise UsageError("multi_gpu_train.json needs torchrun. For one process, use train.json alone.")
    chosen = choose_device(device)
    if chosen.type == "cuda":
        torch.cuda.set_device(chosen)
    distributed.init_process_group("nccl" if chosen.type == "cuda" else "gloo")


def from_first_process(value: T) -> T:
    """Return process 0's `value`, and wait for it."""
    box = [value]
    if world_size() > 1:
        distributed.broadcast_object_list(box)
    return box[0]


def tune_for_training(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    else:
        keep_freed_memory(megabytes=2000)


class AutocastInferer(Inferer):
    """Run the network channels-last in `precision`, on a CPU too, and return float32 logits."""

    def __init__(self, precision: torch.dtype = torch.float32) -> None:
        self.precision = precision

    def __call__(self, inputs: Tensor, network: Callable, *args: Any, **kwargs: Any) -> Any:
        mixed = self.precision != torch.float32
        with torch.autocast(inputs.device.type, self.precision if mixed else None, enabled=mixed):
            output = network(inputs.to(memory_format=torch.channels_last))
        return output.float() if isinstance(output, Tensor) else (output[0].float(), output[1])


def place(network: nn.Module, device: torch.device) -> nn.Module:
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def on_device(batch: Mapping[str, Any], device: torch.device) -> dict[str, Tensor]:
    return {
        key: batch[key].to(device, non_blocking=True).float() for key in ("image", "label") if key in batch
    }
