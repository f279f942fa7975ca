"""Splits by patient."""

from lungseg_monai.errors import LungsegError

_NAMES = {
    "train": ("train", "training", "tr"),
    "validation": ("validation", "validate", "valid", "val", "dev"),
    "test": ("test", "testing", "ts"),
}


def split_named(word: str) -> str:
    """Return the split that people mean by a word such as "Val"."""
    for split, names in _NAMES.items():
        if word.strip().lower() in names:
            return split
    raise LungsegError(f"the split must be train, validation or test, not '{word}'")
