"""What a data set is, once its files have been found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lungseg_monai.datasets.labels import Labels
from lungseg_monai.errors import LungsegError

SPLITS = ("train", "validation", "test")
MEANINGS = ("lungs", "whole_lungs")
MASK_ROLES = ("mask", "right", "left", "heart")


def check_mask_roles(roles: Iterable[str]) -> None:
    if set(roles) - {"heart"} not in ({"mask"}, {"right", "left"}):
        raise LungsegError("a film needs either one mask, or a right and a left one")


@dataclass(frozen=True)
class Case:
    """One film and its reference masks."""

    dataset: str
    id: str
    """Unique in its set, and safe as a relative path."""
    patient: str
    split: str
    image: Path
    masks: dict[str, Path] = field(hash=False)
    """By role: see `MASK_ROLES`. Sides are the patient's."""
    labels: Labels | None = None
    """What the values in the `mask` file mean."""
    group: str = ""
    field_mm: tuple[float, float] | None = None
    """The two sides of the whole film, in either order, for sets whose files carry no spacing."""
    resized_masks: bool = False
    """Whether the masks may cover the film at another size."""


@dataclass(frozen=True)
class Problem:
    """A reason not to train or score on a set as it stands."""

    dataset: str
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.dataset}: {self.kind}: {self.message}"


@dataclass(frozen=True)
class Dataset:
    name: str
    title: str
    meaning: str
    cases: tuple[Case, ...] = field(repr=False)
    root: Path
    terms: str = ""
    credit: str = ""
    trainable: bool = True
    problems: tuple[Problem, ...] = ()
    """Files that could not be paired. `check_dataset` reports these and more."""

    def split(self, name: str) -> list[Case]:
        if name not in SPLITS:
            raise ValueError(f"split must be one of {SPLITS}, not {name!r}")
        return [case for case in self.cases if case.split == name]
