"""Settings as they arrive from a command line, where `false` is true and a folder may be a number."""

import math
from pathlib import Path
from typing import Any

from lungseg_monai.errors import UsageError

_SWITCHES = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
# Lowest and highest value of each number. The limits lie far above any use.
_WHOLE_NUMBERS = {
    "epochs": (1, 100_000),
    "films_per_epoch": (1, 10_000_000),
    "batch_size": (1, 4096),
    "image_size": (16, 4096),
    "width": (2, 256),
    "seed": (0, 2**32 - 1),
    "patience": (0, 100_000),
}
_NUMBERS = {"learning_rate": (1e-12, 10), "kl_weight": (0, 1e6)}


def parse_given(given: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that were given, checked and in their proper types."""
    return {name: _parse(name, value) for name, value in given.items() if value is not None}


def _parse(name: str, value: Any) -> Any:
    if name in ("amp", "compile"):
        if str(value).lower() not in _SWITCHES:
            raise UsageError(f"--{name} must be true or false, not '{value}'.")
        return _SWITCHES[str(value).lower()]
    if name in _WHOLE_NUMBERS | _NUMBERS:
        return _number(name, value)
    if name == "resume" and value is True:
        return "latest"
    if isinstance(value, bool) or value == "":
        raise UsageError(f"--{name} needs a value.")
    if name in ("manifest", "teacher"):
        parts = [_text(part) for part in value] if isinstance(value, list | tuple) else [_text(value)]
        return [p.strip() for part in parts for p in ([part] if Path(part).exists() else part.split(","))]
    return _text(value).lower() if name in ("preset", "device") else _text(value)


def _text(value: Any) -> str:
    # MONAI rewrites every "#" in a config to "::".
    text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value).replace("::", "#")
    return str(Path(text).expanduser()) if text.startswith("~/") else text


def _number(name: str, value: Any) -> float:
    low, high = (_WHOLE_NUMBERS | _NUMBERS)[name]
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    whole = name in _WHOLE_NUMBERS
    if not low <= number <= high or (whole and not number.is_integer()):
        raise UsageError(f"--{name} must be a {'whole ' * whole}number from {low} to {high}, not '{value}'.")
    return int(number) if whole else number
