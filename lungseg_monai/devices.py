"""The names of devices, as every command and bundle takes them."""

import re

from lungseg_monai.errors import UsageError

CPU = "cpu"


def gpu_number(device: str, default: int = 0) -> int | None:
    """Return the GPU that a name means, or None for the CPU. Plain `cuda` means `default`."""
    if not (match := re.fullmatch(r"cpu|(cuda)(?::(\d{1,4}))?", str(device).strip().lower())):
        raise UsageError(f"The device must be cpu, cuda or cuda:N, not '{device}'.")
    return int(match[2] or default) if match[1] else None
