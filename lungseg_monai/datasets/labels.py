"""What the values in a mask mean, as typed after `--labels` or in a manifest."""

import re
from dataclasses import dataclass

from PIL import ImageColor

from lungseg_monai.errors import UsageError

Value = int | tuple[int, int, int]

PARTS = ("background", "right", "left", "lungs", "heart")
_OTHER_NAMES = {"lung": "lungs", "whole lungs": "lungs", "other": "background", "ignore": "background"}
_EXAMPLE = "Write for example right=1,left=2,heart=3 or lungs=1+2 or right=red,left=#0000ff"


@dataclass(frozen=True)
class Labels:
    """Grey values or colours, each with its part. Zero is background unless it is named."""

    parts: tuple[tuple[str, Value], ...]

    def names(self, part: str) -> bool:
        return any(name == part for name, _ in self.parts)

    def __str__(self) -> str:
        return ",".join(f"{part}={format_value(value)}" for part, value in self.parts)


def format_value(value: Value) -> str:
    return str(value) if isinstance(value, int) else "#{:02x}{:02x}{:02x}".format(*value)


def part_named(name: str) -> str | None:
    """Return the part that people mean by a name such as "Left_Lung", or None."""
    words = " ".join(re.findall(r"[^\W_]+", name.lower()))
    words = re.sub(r"^lung (right|left)$|^(right|left) ?lung$", r"\1\2", words)
    return words if words in PARTS else _OTHER_NAMES.get(words)


def parse_labels(text: str) -> Labels:
    """Parse `right=1,left=2,heart=3`. Sides are the patient's; values are numbers or colours."""
    parts: dict[Value, str] = {}
    for item in filter(str.strip, re.split(r"[,;]", text)):
        name, equals, values = item.partition("=")
        part = part_named(name)
        if not equals or part is None:
            raise UsageError(
                f"cannot read the label '{item.strip()}': the parts are {', '.join(PARTS)}. {_EXAMPLE}"
            )
        for value in (value for word in values.split("+") for value in _parse_value(word.strip())):
            if parts.setdefault(value, part) != part:
                raise UsageError(f"the labels give {format_value(value)} to both {parts[value]} and {part}")
    labels = Labels(tuple((part, value) for value, part in parts.items()))
    if labels.names("right") != labels.names("left") or not (labels.names("right") or labels.names("lungs")):
        raise UsageError(f"the labels must name either both right and left, or lungs. {_EXAMPLE}")
    return labels


def _parse_value(word: str) -> list[Value]:
    if re.fullmatch(r"-?[0-9]{1,9}", word):
        return [int(word)]
    if word.lower() == "green":  # CSS means the dark one; labelling tools use both
        return [(0, 255, 0), (0, 128, 0)]
    try:
        red, green, blue = ImageColor.getrgb(word)[:3]
    except ValueError:
        raise UsageError(f"the label value '{word}' is no whole number and no colour. {_EXAMPLE}") from None
    # Grey masks are read as one channel, however they were saved.
    return [red] if red == green == blue else [(red, green, blue)]
