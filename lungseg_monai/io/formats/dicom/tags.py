"""Optional attributes, which may be missing, empty or malformed."""

import math

from pydicom import Dataset
from pydicom.errors import BytesLengthException
from pydicom.multival import MultiValue


def values(dataset: Dataset, keyword: str) -> list:
    try:
        value = dataset.get(keyword)
    except (ValueError, BytesLengthException):
        return []
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, MultiValue | list) else [value]


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    """Return an attribute's numbers, or none unless all are finite."""
    try:
        found = [float(value) for value in values(dataset, keyword)]
    except (ValueError, TypeError):
        return []
    return found if all(map(math.isfinite, found)) else []


def number(dataset: Dataset, keyword: str, default: float) -> float:
    return next(iter(numbers(dataset, keyword)), default)


def codes(dataset: Dataset, keyword: str) -> list[str]:
    return [str(value).strip().upper() for value in values(dataset, keyword)]


def code(dataset: Dataset, keyword: str) -> str:
    return next(iter(codes(dataset, keyword)), "")
