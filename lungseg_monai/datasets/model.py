"""What a data set is, once its files have been found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lungseg_monai.datasets.labels import Labels

SPLITS = ("train", "validation", "test")
MEANINGS = ("lungs", "whole_lungs")
# The meanings of sets whose films have no masks.
UNLABELLED, NOT_FRONTAL_CHEST = MASKLESS = ("unlabelled", "not_frontal_chest")
MASK_ROLES = ("mask", "right", "left", "heart")


def has_whole_mask(roles: Iterable[str]) -> bool:
    """A film needs one `mask` file, or a file for each side. A `heart` file may come with either."""
    return set(roles) - {"heart"} in ({"mask"}, {"right", "left"})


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
    case: str = ""
    """The id of the one case at fault, if there is one."""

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
    trainable_group: str = ""
    """The one group of a test set that may be trained on instead, as `SET/GROUP`."""
    unpaired: tuple[Path, ...] = ()
    """Films without their masks, and masks without their film. `check_dataset` reports them."""

    def split(self, name: str) -> list[Case]:
        if name not in SPLITS:
            raise ValueError(f"split must be one of {SPLITS}, not {name!r}")
        return [case for case in self.cases if case.split == name]
